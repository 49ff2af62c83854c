"""Names for the contiguous NumPy arrays that kernels take."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
UInt64s: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]

# An absent array is an empty one, so that a kernel compiles once for both cases.
NO_BOOLS: Bools = np.empty(0, np.bool_)
NO_INT32S: Int32s = np.empty(0, np.int32)
NO_INT64S: Int64s = np.empty(0, np.int64)


def offsets_of(lengths: Numbers) -> Int64s:
    """Where each of consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def places_in_runs(offsets: Int64s) -> Int64s:
    """Each item's place, from 0, in its run."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def expand_runs(starts: Numbers, lengths: Numbers) -> tuple[Int64s, Int64s]:
    """The offsets of the runs laid end to end, and the index that each item comes from."""
    offsets = offsets_of(lengths)
    return offsets, np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def grown(array: Numbers, size: int) -> Numbers:
    """`array` if it has `size` items, or else a copy with at least twice the room."""
    if size <= len(array):
        return array
    larger = np.empty((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
