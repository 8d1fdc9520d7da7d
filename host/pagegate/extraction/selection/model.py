"""The selection model: a vocabulary and two boosted forests, stored as plain arrays and evaluated with numpy."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pagegate.extraction.selection.arrays import Array
from pagegate.extraction.selection.features import Vocabulary, compute_block_features, compute_context_features
from pagegate.extraction.selection.measurements import PageMeasurements

_BATCH_SIZE = 128  # Keeps the working arrays in the CPU cache.

DEFAULT_MODEL_PATH = Path(__file__).with_name("selector.npz")
MIN_CANDIDATE_SCORE, MAX_CANDIDATE_SCORE = 0.02, 0.96  # The second forest rescores only the blocks in this range.


class Forest(NamedTuple):
    """Boosted complete binary trees of equal depth, one per row. The root is node 1; node n has children 2n, 2n + 1."""

    features: Array
    thresholds: Array
    leaves: Array

    def predict(self, rows: Array) -> Array:
        """Return the probability that each row is main content."""
        batches = [self._sum_leaves(rows[start : start + _BATCH_SIZE]) for start in range(0, len(rows), _BATCH_SIZE)]
        scores: Array = 1 / (1 + np.exp(-np.concatenate(batches, dtype=float)))
        return scores

    def _sum_leaves(self, rows: Array) -> Array:
        """Traverse all trees level by level. `nodes` has one row per tree, and indexes the flattened level."""
        tree_count, leaf_count = self.leaves.shape
        values = np.ascontiguousarray(rows)
        row_starts = np.arange(0, values.size, values.shape[1])
        nodes = np.arange(0, 2 * tree_count, 2)[:, None] + (rows.T[self.features[:, 1]] > self.thresholds[:, 1:2])
        for level in range(1, leaf_count.bit_length() - 1):
            level_slice = slice(1 << level, 2 << level)
            value_indexes = self.features[:, level_slice].take(nodes, mode="wrap")
            value_indexes += row_starts
            goes_right = values.take(value_indexes, mode="wrap") > self.thresholds[:, level_slice].take(
                nodes, mode="wrap"
            )
            nodes += nodes
            nodes += goes_right
        total: Array = self.leaves.take(nodes, mode="wrap").sum(axis=0)
        return total


@dataclass(frozen=True)
class Model:
    vocabulary: Vocabulary
    first_forest: Forest
    second_forest: Forest

    def score_blocks(self, measurements: PageMeasurements) -> Array:
        """Return the probability that each block is main content."""
        rows = compute_block_features(measurements, self.vocabulary)
        scores = self.first_forest.predict(rows)
        if (is_candidate := (scores >= MIN_CANDIDATE_SCORE) & (scores < MAX_CANDIDATE_SCORE)).any():
            scores[is_candidate] = self.second_forest.predict(
                np.hstack([rows[is_candidate], compute_context_features(measurements, scores)[is_candidate]])
            )
        return scores

    def save(self, path: Path) -> None:
        vocabulary = np.frombuffer(json.dumps(asdict(self.vocabulary)).encode(), np.uint8)
        np.savez_compressed(path, vocabulary, *self.first_forest, *self.second_forest)


@cache
def load_model(path: Path = DEFAULT_MODEL_PATH) -> Model:
    with np.load(path, allow_pickle=False) as file:
        vocabulary, *arrays = file.values()
    return Model(Vocabulary(**json.loads(vocabulary.tobytes())), Forest(*arrays[:3]), Forest(*arrays[3:]))


def maximize_expected_f1(scores: Array, sizes: Array) -> Array:
    """Return the keep mask with the highest expected F1. The threshold is lower when the model is uncertain."""
    order = np.argsort(-scores, kind="stable")
    true_positives = np.cumsum((scores * sizes)[order])
    expected_f1 = true_positives / (np.cumsum(sizes[order]) + true_positives[-1])
    keep_mask: Array = scores >= scores[order[np.argmax(expected_f1)]]
    return keep_mask
