"""How often each k-gram occurs, in all sequences and in each."""

from typing import NamedTuple

import numpy as np

from seqframe._data.sequences import Sequences
from seqframe._runtime.arrays import NO_INT32S, Int32s, Int64s, offsets_of
from seqframe._runtime.compile import kernel
from seqframe._runtime.threads import run_ranges, split_by_cost

_COLUMN_BITS = 31
_SORTED_AT_ONCE = 1 << 16  # runs; their keys stay in the cache


class Tally(NamedTuple):
    """By id."""

    occurrences: Int64s
    sequences: Int64s


class SparseCounts(NamedTuple):
    """A matrix in compressed rows, whose columns ascend within a row."""

    offsets: Int64s
    columns: Int32s
    counts: Int64s


def tally(grams: Sequences, size: int) -> Tally:
    """`grams` holds ids below `size`."""
    cells = np.zeros((size, 3), np.int64)
    _tally(grams, cells)
    return Tally(cells[:, 0], cells[:, 1])


def count_by_row(blocks: list[Sequences]) -> SparseCounts:
    """How often each code that is not negative occurs in each sequence of all the blocks."""
    runs_before = np.sum([block.offsets for block in blocks], axis=0)
    sizes = np.zeros(len(runs_before) - 1, np.int64)

    def count(start: int, stop: int) -> tuple[Int32s, Int32s]:
        keys, size = np.empty(runs_before[stop] - runs_before[start], np.int64), 0
        for block in blocks:
            size = _append_keys(block.between(start, stop), keys, size)
        keys[:size].sort()
        columns, counts = np.empty((2, size), np.int32)
        size = _count_equal_keys(keys[:size], sizes[start:stop], columns, counts)
        return columns[:size], counts[:size]

    parts = run_ranges(count, split_by_cost(runs_before, most=_SORTED_AT_ONCE))
    columns, counts = zip((NO_INT32S, NO_INT32S), *parts, strict=True)
    return SparseCounts(
        offsets_of(sizes), np.concatenate(columns), np.concatenate(counts, dtype=np.int64)
    )


@kernel
def _tally(grams: Sequences, cells: Int64s) -> None:
    """An id's row is its occurrences, its sequences, and the last of those (from 1)."""
    for sequence in range(1, len(grams.offsets)):
        for run in range(grams.offsets[sequence - 1], grams.offsets[sequence]):
            gram = grams.codes[run]
            cells[gram, 0] += 1
            cells[gram, 1] += cells[gram, 2] != sequence
            cells[gram, 2] = sequence


@kernel
def _append_keys(block: Sequences, keys: Int64s, size: int) -> int:
    """A key is a row above a column, so that one vectorised sort orders many short rows."""
    for row in range(len(block.offsets) - 1):
        for run in range(block.offsets[row], block.offsets[row + 1]):
            keys[size] = row << _COLUMN_BITS | block.codes[run]
            size += block.codes[run] >= 0
    return size


@kernel
def _count_equal_keys(keys: Int64s, sizes: Int64s, columns: Int32s, counts: Int32s) -> int:
    """Each key rewrites the cell of its run of equal keys, so that there is no branch."""
    cell, count, previous = -1, 0, -1
    for key in keys:
        is_new = key != previous
        cell, count, previous = cell + is_new, count * (not is_new) + 1, key
        columns[cell], counts[cell] = key & (1 << _COLUMN_BITS) - 1, count
        sizes[key >> _COLUMN_BITS] += is_new
    return cell + 1
