"""Pairs of sequences, as the kernels that work row by row take them."""

from typing import NamedTuple

import numpy as np

from seqframe._data.sequences import Sequences
from seqframe._runtime.arrays import Int32s, Int64s, Numbers
from seqframe._runtime.compile import inlined, kernel

COMPARING = "Comparing sequences"
SPARE_CODES = 64


class Pairs(NamedTuple):
    """Both sides' offsets into one array of codes. A side with one sequence is a constant."""

    size: int
    left: Int64s
    right: Int64s
    codes: Numbers  # as from `loadable_codes`

    @classmethod
    def of(cls, left: Sequences, right: Sequences, symbols: int | None = None) -> "Pairs":
        codes = loadable_codes([left.codes, right.codes], symbols)
        return cls.within(codes, left.offsets, right.offsets + len(left.codes))

    @classmethod
    def of_integers(cls, left: Sequences, right: Sequences) -> "Pairs | None":
        """For integers of any one type in place of codes, if their low bits tell them apart."""
        for dtype in (np.uint8, np.int32):
            codes = np.empty(len(left.codes) + len(right.codes) + SPARE_CODES, dtype)
            if _copy_low_bits(left.codes, right.codes, codes):
                return cls.within(codes, left.offsets, right.offsets + len(left.codes))
        return None

    @classmethod
    def within(cls, codes: Numbers, left: Int64s, right: Int64s) -> "Pairs":
        return cls(len(right if len(left) == 2 else left) - 1, left, right, codes)

    def lengths(self) -> tuple[Int64s, Int64s]:
        return np.diff(self.left), np.diff(self.right)


def loadable_codes(parts: list[Int32s], symbols: int | None) -> Numbers:
    """The parts end to end, then SPARE_CODES more, so that a vector load stays inside.

    They are narrowed to bytes if they are known to be among few enough consecutive `symbols`.
    """
    dtype = np.uint8 if symbols is not None and symbols <= 256 else np.int32
    return np.concatenate([*parts, np.zeros(SPARE_CODES, dtype)], dtype=dtype, casting="unsafe")


@kernel
def _copy_low_bits(left: Numbers, right: Numbers, codes: Numbers) -> bool:
    """Whether the bits that `codes` has no room for are the same in all values."""
    in_any, in_all = np.int64(0), np.int64(-1)
    for values, copies in ((left, codes[:]), (right, codes[len(left) :])):
        for at in range(len(values)):
            copies[at] = value = np.int64(values[at])
            in_any, in_all = in_any | value, in_all & value
    return bool((in_any & ~in_all) >> (8 * codes.itemsize) == 0)


@inlined
def _span(offsets: Int64s, row: int) -> tuple[int, int]:
    row = min(row, len(offsets) - 2)
    return offsets[row], offsets[row + 1] - offsets[row]


@inlined
def spans(pairs: Pairs, row: int) -> tuple[int, int, int, int]:
    """The start and length of the left sequence, then of the right one."""
    return _span(pairs.left, row) + _span(pairs.right, row)


@inlined
def longer_first(left: int, m: int, right: int, n: int) -> tuple[int, int, int, int]:
    swap = (left ^ right) & ((m - n) >> 63)  # which is longer is too random to branch on
    return left ^ swap, max(m, n), right ^ swap, min(m, n)


@inlined
def common_ends(codes: Numbers, left: int, m: int, right: int, n: int) -> tuple[int, int]:
    """The lengths of a common prefix and suffix, which no edit at unit cost needs to touch."""
    prefix = suffix = 0
    while prefix < min(m, n) and codes[left + prefix] == codes[right + prefix]:
        prefix += 1
    while prefix + suffix < min(m, n):
        if codes[left + m - 1 - suffix] != codes[right + n - 1 - suffix]:
            break
        suffix += 1
    return prefix, suffix


@kernel
def measure(pairs: Pairs) -> tuple[int, int]:
    """The length of the longest sequence, and the number of cells in all the pairs' tables."""
    longest = cells = 0
    for row in range(pairs.size):
        _, m, _, n = spans(pairs, row)
        longest, cells = max(longest, m, n), cells + m * n
    return longest, cells
