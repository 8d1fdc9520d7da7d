"""Array operations shared by measurement, features and training."""

import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def build_matrix(rows: Sequence[Sequence[float]], type_code: str) -> Array:
    """Like `np.array`, but three times as fast, since `type_code` avoids inferring the type of each number."""
    packed = struct.pack(f"{len(rows) * len(rows[0])}{type_code}", *chain.from_iterable(rows))
    return np.frombuffer(packed, type_code).reshape(len(rows), -1)


def sum_ranges(values: Array, starts: Array, ends: Array) -> Array:
    """Return the sum of `values[start:end]` for each pair of `starts` and `ends`."""
    prefix_sums = np.zeros((len(values) + 1, *values.shape[1:]))
    values.cumsum(axis=0, out=prefix_sums[1:])
    return prefix_sums.take(ends, axis=0) - prefix_sums.take(starts, axis=0)


def stack_columns(columns: list[Array]) -> Array:
    """Concatenate vectors and matrices into one float32 matrix."""
    return np.concatenate([part[:, None] if part.ndim == 1 else part for part in columns], axis=1, dtype=np.float32)


def shift_rows(values: Array, offset: int) -> Array:
    """Return an array whose row i is `values[i + offset]`, or -1 where that is out of range."""
    result = np.full(values.shape, -1.0)
    if offset > 0:
        result[:-offset] = values[offset:]
    else:
        result[-offset:] = values[:offset]
    return result
