"""Compute the feature matrices of the two forests. Any change here requires retraining the model."""

from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from pagegate.extraction.selection.arrays import Array, build_matrix, shift_rows, stack_columns, sum_ranges
from pagegate.extraction.selection.measurements import LANDMARKS, CountColumn, PageMeasurements, PropertyColumn

_ANCESTOR_GROUP_COUNT = 4


@dataclass(frozen=True)
class Vocabulary:
    """The log odds of main content for each name word (tag, class, id, role) and each word of text."""

    name_weights: dict[str, float]
    word_weights: dict[str, float]


def _get_enclosing_groups(measurements: PageMeasurements) -> list[Array]:
    """Return, for each block, the smallest group that has another block too, then its parent, and so on."""
    own_groups = measurements.group_by_block
    has_one_block = measurements.ends[own_groups] - measurements.starts[own_groups] == 1
    groups = [np.where(has_one_block, measurements.parents[own_groups], own_groups)]
    while len(groups) < _ANCESTOR_GROUP_COUNT:
        groups.append(measurements.parents[groups[-1]])
    return groups


def _measure_prose(measurements: PageMeasurements) -> Array:
    """Return the length of the prose in each block."""
    non_link_lengths = measurements.sizes - measurements.counts[:, CountColumn.LINK_LENGTH]
    return np.where(
        (non_link_lengths > 70) & (measurements.properties[:, PropertyColumn.IS_DUPLICATE] == 0), non_link_lengths, 0
    )


def _find_headline_index(measurements: PageMeasurements) -> int:
    level = measurements.properties[:, PropertyColumn.HEADING_LEVEL]
    position_bonus = np.arange(len(level))[::-1] * (0.05 / max(len(level) - 1, 1))
    title_overlap = measurements.properties[:, PropertyColumn.TITLE_OVERLAP]
    return int(np.argmax(title_overlap + 0.5 * (level == 1) + 0.15 * (level > 0) + position_bonus))


def compute_block_features(measurements: PageMeasurements, vocabulary: Vocabulary) -> Array:
    """Return the input of the first forest: features of each block, its neighbors, its groups and the page."""
    word_weights = _compute_word_weights(measurements.words, vocabulary.word_weights)
    name_weights = _compute_repeated_word_weights(measurements.names, vocabulary.name_weights)
    prose_lengths = _measure_prose(measurements)
    headline_index = _find_headline_index(measurements)
    own_groups = measurements.group_by_block
    group_features = _compute_group_features(measurements, prose_lengths, name_weights, word_weights, headline_index)
    page_features = np.concatenate(
        [
            measurements.page_types,
            group_features[0],
            [prose_lengths.sum(), prose_lengths.sum() / measurements.sizes.sum()],
        ]
    )
    columns = [
        *_compute_text_features(measurements),
        word_weights,
        _compute_repeated_word_weights(measurements.inline_names, vocabulary.name_weights)[:, :2],
        name_weights[own_groups],
        _compute_path_weights(measurements, prose_lengths, name_weights)[own_groups],
        *_compute_position_features(measurements, prose_lengths, headline_index),
        *_compute_neighbor_features(measurements, prose_lengths, word_weights),
        *_compute_heading_features(measurements, word_weights, headline_index),
        *[group_features[group] for group in _get_enclosing_groups(measurements)],
        np.broadcast_to(page_features, (len(own_groups), len(page_features))),
    ]
    return stack_columns(columns)


def _compute_text_features(measurements: PageMeasurements) -> list[Array]:
    shares = measurements.counts[:, CountColumn.LINK_LENGTH : CountColumn.CURRENCY_COUNT] / measurements.sizes[:, None]
    return [
        measurements.sizes,
        shares,
        measurements.counts[:, CountColumn.CURRENCY_COUNT :],
        measurements.counts[:, CountColumn.SENTENCE_COUNT],
        measurements.properties,
    ]


def _compute_position_features(
    measurements: PageMeasurements, prose_lengths: Array, headline_index: int
) -> list[Array]:
    own_groups, index = measurements.group_by_block, np.arange(len(prose_lengths))
    prose_before, total_prose = np.cumsum(prose_lengths) - prose_lengths, prose_lengths.sum() + 1
    signature = measurements.signatures[own_groups]
    same_signature_counts = np.bincount(signature)[signature]
    return [
        (measurements.landmarks[own_groups][:, None] >> np.arange(len(LANDMARKS))) & 1,
        measurements.depths[own_groups],
        index / len(index),
        index - headline_index,
        prose_before / total_prose,
        prose_before - prose_before[headline_index],
        np.cumsum(measurements.sizes) - measurements.sizes[:headline_index].sum(),
        same_signature_counts,
        np.bincount(signature, measurements.sizes)[signature] / same_signature_counts,
        np.bincount(signature, prose_lengths)[signature] / total_prose,
    ]


def _compute_neighbor_features(
    measurements: PageMeasurements, prose_lengths: Array, word_weights: Array
) -> list[Array]:
    link_lengths, index = measurements.counts[:, CountColumn.LINK_LENGTH], np.arange(len(prose_lengths))
    depths = measurements.depths[measurements.group_by_block]
    summary = np.column_stack(
        [
            measurements.sizes,
            link_lengths / measurements.sizes,
            measurements.properties[:, PropertyColumn.HEADING_LEVEL],
            word_weights[:, 0],
            depths,
        ]
    )
    summands = np.column_stack([measurements.sizes, link_lengths, prose_lengths, word_weights[:, 0]])
    window_sums = sum_ranges(summands, np.maximum(index - 5, 0), np.minimum(index + 6, len(index)))
    window_sums[:, 1] /= window_sums[:, 0]
    return [
        shift_rows(summary, -1),
        shift_rows(summary, 1),
        shift_rows(summary[:, :2], -2),
        shift_rows(summary[:, :2], 2),
        window_sums,
    ]


def _compute_heading_features(measurements: PageMeasurements, word_weights: Array, headline_index: int) -> list[Array]:
    """Compute features of earlier headings: content seldom resumes after "Related products" or "Leave a reply"."""
    level, index = measurements.properties[:, PropertyColumn.HEADING_LEVEL], np.arange(len(word_weights))
    last_heading = np.maximum.accumulate(np.where(level > 0, index, 0))
    last_section = np.maximum.accumulate(np.where((level == 1) | (level == 2), index, 0))
    is_after_headline = (level > 0) & (index > headline_index)
    min_heading_weight = np.minimum.accumulate(np.where(is_after_headline, word_weights[:, 0], 1))
    nearest_heading_features = [
        index - last_heading,
        level[last_heading],
        word_weights[last_heading, :2],
        word_weights[last_section, :2],
    ]
    return [*nearest_heading_features, min_heading_weight, np.cumsum(is_after_headline)]


def _compute_word_weights(word_lists: list[list[str]] | list[tuple[str, ...]], weights: dict[str, float]) -> Array:
    """Return the mean, minimum and maximum weight of each word list. An unknown word has weight 0."""
    lengths = np.fromiter(map(len, word_lists), np.intp, len(word_lists))
    [flat_weights] = build_matrix([[*map(weights.get, chain.from_iterable(word_lists), repeat(0.0))]], "d")
    is_non_empty = lengths > 0
    starts = (lengths.cumsum() - lengths)[is_non_empty]
    result = np.zeros((len(word_lists), 3))
    for column_index, operation in enumerate((np.add, np.minimum, np.maximum)):
        result[is_non_empty, column_index] = operation.reduceat(flat_weights, starts)
    result[:, 0] /= np.maximum(lengths, 1)
    return result


def _compute_repeated_word_weights(word_lists: list[tuple[str, ...]], weights: dict[str, float]) -> Array:
    """Like `_compute_word_weights`, but faster when most word lists are duplicates."""
    row_by_words: dict[tuple[str, ...], int] = {}
    rows = [row_by_words.setdefault(word_list, len(row_by_words)) for word_list in word_lists]
    return _compute_word_weights(list(row_by_words), weights).take(rows, axis=0)


def _compute_path_weights(measurements: PageMeasurements, prose_lengths: Array, name_weights: Array) -> Array:
    """Return, for each group, the sum, minimum and maximum of the name weights on its path from the root.

    The last column ignores groups with most of the page's prose, which can have a class such as `has-sidebar`.
    """
    group_prose_lengths = sum_ranges(prose_lengths, measurements.starts, measurements.ends)
    path = np.column_stack(
        [name_weights, np.where(group_prose_lengths < 0.5 * group_prose_lengths[0], name_weights[:, 1], 0)]
    )
    path[0] = 0
    ancestors = measurements.parents
    while ancestors.any():  # Pointer jumping: each iteration doubles the path length that a row covers.
        ancestor_path = path[ancestors]
        path[:, 0] += ancestor_path[:, 0]
        path[:, 1::2] = np.minimum(path[:, 1::2], ancestor_path[:, 1::2])
        path[:, 2] = np.maximum(path[:, 2], ancestor_path[:, 2])
        ancestors = ancestors[ancestors]
    return path


def _compute_group_features(
    measurements: PageMeasurements, prose_lengths: Array, name_weights: Array, word_weights: Array, headline_index: int
) -> Array:
    counts, properties = measurements.counts, measurements.properties
    totaled = [
        measurements.sizes,
        counts[:, CountColumn.LINK_LENGTH],
        prose_lengths,
        properties[:, PropertyColumn.HEADING_LEVEL] > 0,
        counts[:, CountColumn.FIELD_COUNT],
    ]
    averaged = [
        measurements.sizes,
        word_weights[:, 0],
        counts[:, CountColumn.IMAGE_COUNT],
        counts[:, CountColumn.CURRENCY_COUNT] > 0,
        properties[:, PropertyColumn.IS_IN_JSON_LD],
        properties[:, PropertyColumn.TOPIC_WORD_COUNT] > 0,
        properties[:, PropertyColumn.OCCURRENCE_COUNT] > 1,
    ]
    sums = sum_ranges(np.column_stack(totaled + averaged), measurements.starts, measurements.ends)
    size, link_lengths, group_prose_lengths, heading_counts, field_counts = sums[:, : len(totaled)].T
    block_counts = measurements.ends - measurements.starts
    sibling_keys = measurements.parents * len(block_counts) + measurements.signatures
    sorted_keys = np.sort(sibling_keys)
    similar_sibling_counts = sorted_keys.searchsorted(sibling_keys, "right") - sorted_keys.searchsorted(sibling_keys)
    has_headline = (measurements.starts <= headline_index) & (headline_index < measurements.ends)
    columns = [
        block_counts,
        link_lengths / size,
        group_prose_lengths / (group_prose_lengths[0] + 1),
        heading_counts,
        field_counts,
        sums[:, len(totaled) :] / block_counts[:, None],
    ]
    return stack_columns(
        [*columns, name_weights[:, :2], word_weights[measurements.starts, 0], similar_sibling_counts, has_headline]
    )


def _find_core_group(measurements: PageMeasurements, mass: Array, share: float) -> int:
    """Return the smallest group with `share` of `mass`. For a share over 0.5 such groups nest, so it is the last."""
    masses = sum_ranges(mass, measurements.starts, measurements.ends)
    return int(np.flatnonzero(masses >= share * masses[0])[-1])


def compute_context_features(measurements: PageMeasurements, scores: Array) -> Array:
    """Return the additional input of the second forest: the first forest's `scores` around each block."""
    size, index, own_groups = measurements.sizes, np.arange(len(scores)), measurements.group_by_block
    block_count = len(index)
    mass = scores * size
    total_mass = mass.sum() + 1e-6
    summands = np.column_stack([mass, size, scores, np.ones(block_count)])
    features = [
        scores,
        scores / scores.max(),
        np.full(block_count, total_mass),
        np.full(block_count, total_mass / size.sum()),
    ]
    features += [(np.cumsum(mass) - mass) / total_mass, np.full(block_count, (mass * scores).sum() / total_mass)]
    features += [shift_rows(scores, offset) for offset in (-2, -1, 1, 2)]

    for window_size in (4, 15):
        for starts, ends in (
            (np.maximum(index - window_size, 0), index),
            (index + 1, np.minimum(index + 1 + window_size, block_count)),
        ):
            sums = sum_ranges(summands[:, :2], starts, ends)
            features.append(sums[:, 0] / (sums[:, 1] + 1))

    group_sums = sum_ranges(summands, measurements.starts, measurements.ends)
    for group in _get_enclosing_groups(measurements):
        other_block_sums = group_sums[group] - summands
        features += [
            other_block_sums[:, 0] / (other_block_sums[:, 1] + 1),
            other_block_sums[:, 2] / (other_block_sums[:, 3] + 0.1),
            group_sums[group, 0] / total_mass,
        ]

    for share in (0.6, 0.9):
        core_group = _find_core_group(measurements, mass * scores, share)
        features.append(
            np.where(
                index < measurements.starts[core_group],
                index - measurements.starts[core_group],
                np.maximum(index + 1 - measurements.ends[core_group], 0),
            )
        )
        features.append(measurements.depths[own_groups] - measurements.depths[core_group])

    signature = measurements.signatures[own_groups]
    signature_mass = np.bincount(signature, mass)[signature]
    features += [signature_mass / np.bincount(signature, size)[signature], signature_mass / total_mass]

    is_confident = (scores > 0.7 * scores.max()) & (size > 60)
    features.append(index - np.maximum.accumulate(np.where(is_confident, index, -block_count - 1000)).clip(index - 100))
    features.append(
        np.minimum.accumulate(np.where(is_confident, index, 2 * block_count + 1000)[::-1])[::-1].clip(None, index + 100)
        - index
    )

    is_heading = measurements.properties[:, PropertyColumn.HEADING_LEVEL] > 0
    section = np.cumsum(is_heading)
    features.append((np.bincount(section, mass) / (np.bincount(section, size) + 1))[section])
    features.append(scores[np.maximum.accumulate(np.where(is_heading, index, 0))])
    features.append((np.cumsum(mass) - mass[: _find_headline_index(measurements)].sum()) / total_mass)
    return stack_columns(features)
