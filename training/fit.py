"""Fit the vocabulary and the two forests."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import lightgbm
import numpy as np

from pagegate.extraction.selection.features import compute_block_features, compute_context_features
from pagegate.extraction.selection.model import MIN_CANDIDATE_SCORE, Forest, Model
from training.examples import Example
from training.vocabulary import compute_votes, learn_vocabulary

SEED = 0
_INNER_FOLD_COUNT = 4
MAX_ROWS_PER_PAGE = 300
MAX_CLOSING_WORD_COUNT = 300  # Less unlabeled text than this at the end was omitted on purpose, not truncated.
_COMMON_PARAMETERS = frozendict({
    "objective": "cross_entropy", "max_depth": 6, "num_leaves": 40, "min_data_in_leaf": 100, "lambda_l2": 30,
    "feature_fraction": 0.3, "max_bin": 63, "seed": SEED, "deterministic": True, "force_col_wise": True,
    "num_threads": 1, "verbose": -1,
})  # fmt: skip
_FIRST_FOREST_PARAMETERS = frozendict({"num_iterations": 80, "learning_rate": 0.12})
_SECOND_FOREST_PARAMETERS = frozendict({"num_iterations": 130, "learning_rate": 0.07, "extra_trees": True})


def assign_fold(hostname: str, fold_count: int, salt: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{SEED} {salt} {hostname}".encode()).digest()) % fold_count


def fit_model(examples: Sequence[Example]) -> Model:
    """Fit each stage on out-of-fold predictions of the previous stage, since in use it sees unknown hostnames."""
    folds = [assign_fold(example.hostname, _INNER_FOLD_COUNT, "inner") for example in examples]
    votes = [(example.hostname, compute_votes(example)) for example in examples]

    def exclude_fold[Item](fold: int, items: Sequence[Item]) -> list[Item]:
        return [item for item, item_fold in zip(items, folds, strict=True) if item_fold != fold]

    vocabularies = [learn_vocabulary(exclude_fold(fold, votes)) for fold in range(_INNER_FOLD_COUNT)]
    rows = [
        compute_block_features(example.measurements, vocabularies[fold])
        for example, fold in zip(examples, folds, strict=True)
    ]
    forests = [
        fit_forest(exclude_fold(fold, examples), exclude_fold(fold, rows), _FIRST_FOREST_PARAMETERS)
        for fold in range(_INNER_FOLD_COUNT)
    ]
    scores = [forests[fold].predict(page_rows) for page_rows, fold in zip(rows, folds, strict=True)]
    extended_rows = [
        np.hstack([page_rows, compute_context_features(example.measurements, score)])
        for example, page_rows, score in zip(examples, rows, scores, strict=True)
    ]
    second_forest = fit_forest(
        examples, extended_rows, _SECOND_FOREST_PARAMETERS, [score >= MIN_CANDIDATE_SCORE for score in scores]
    )
    return Model(learn_vocabulary(votes), fit_forest(examples, rows, _FIRST_FOREST_PARAMETERS), second_forest)


def fit_forest(
    examples: Sequence[Example],
    rows: Sequence[np.ndarray],
    parameters: Mapping[str, Any],
    row_masks: Sequence[np.ndarray] = (),
) -> Forest:
    generator = np.random.default_rng(SEED)
    sampled_rows, labels, weights = [], [], []
    for example_index, (example, page_rows) in enumerate(zip(examples, rows, strict=True)):
        weight = _compute_sample_weights(example) * (row_masks[example_index] if row_masks else 1)
        # Importance sampling: low-weight rows of long pages are subsampled and reweighted.
        probability = np.minimum(1, weight * MAX_ROWS_PER_PAGE / (weight.sum() + 1e-9))
        is_sampled = generator.random(len(weight)) < probability
        sampled_rows.append(page_rows[is_sampled])
        labels.append(example.labels[is_sampled])
        weights.append(weight[is_sampled] / probability[is_sampled])
    weight = np.concatenate(weights)
    dataset = lightgbm.Dataset(np.vstack(sampled_rows), np.concatenate(labels), weight=weight / weight.mean())
    all_parameters = {**_COMMON_PARAMETERS, **parameters}  # LightGBM needs a mutable dict.
    return _convert_booster(lightgbm.train(all_parameters, dataset), all_parameters["max_depth"])


def _compute_sample_weights(example: Example) -> np.ndarray:
    """Return each block's effect on the page's F1, dampened so that short blocks and long pages still count."""
    sizes = example.word_counts + 2
    return np.minimum(sizes / (example.truth_word_count + 100), 0.1) ** 0.8 * ~_find_truncated_blocks(example)


def _find_truncated_blocks(example: Example) -> np.ndarray:
    """Return a mask of the blocks after a truncated label, which would teach the model to stop early."""
    signatures, sizes = example.measurements.signatures[example.measurements.group_by_block], example.word_counts
    index, is_labeled = np.arange(len(sizes)), example.labels > 0.5
    last_labeled_index = index[is_labeled].max(initial=0)
    is_body = np.bincount(signatures, sizes * is_labeled) > 0.1 * example.truth_word_count
    is_continuation = (index > last_labeled_index) & is_body[signatures]
    return (
        (index > last_labeled_index)
        & (index <= index[is_continuation].max(initial=0))
        & (sizes[is_continuation].sum() > MAX_CLOSING_WORD_COUNT)
    )


def _convert_booster(booster: lightgbm.Booster, depth: int) -> Forest:
    trees, leaf_count = booster.dump_model()["tree_info"], 2**depth
    shape = (len(trees), leaf_count)
    forest = Forest(np.zeros(shape, np.intp), np.full(shape, np.inf, np.float32), np.zeros(shape, np.float32))

    def copy_node(tree_index: int, node_index: int, node: dict[str, Any]) -> None:
        if node_index >= leaf_count:
            forest.leaves[tree_index, node_index - leaf_count] = node["leaf_value"]
        elif "leaf_value" in node:  # A leaf above the last level. Its threshold stays infinite, so all rows go left.
            copy_node(tree_index, 2 * node_index, node)
        else:
            forest.features[tree_index, node_index], forest.thresholds[tree_index, node_index] = (
                node["split_feature"],
                node["threshold"],
            )
            copy_node(tree_index, 2 * node_index, node["left_child"])
            copy_node(tree_index, 2 * node_index + 1, node["right_child"])

    for tree_index, tree in enumerate(trees):
        copy_node(tree_index, 1, tree["tree_structure"])
    return forest
