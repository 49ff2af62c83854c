"""A hash table from a run of symbols (an n-gram) and a next symbol to the longer run.

A run is its prefix, which is a run, and its last symbol. Its suffix, the run without its first
symbol, is a run too. A sequence is read between two boundaries, which have the code after the last
symbol's.
"""

from typing import NamedTuple

import numpy as np

from seqframe._runtime.arrays import Int32s, Int64s
from seqframe._runtime.compile import inlined, kernel
from seqframe._runtime.machine import prefetch

ROOT = 0  # the empty run; also what a failed lookup gives
FIRST_RUN = 1  # the run of code `c` alone is `FIRST_RUN + c`
LAST_BITS = 0xFFFFFFFF

_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)
_LOOK_AHEAD = 16


class RunIndex(NamedTuple):
    slots: Int32s  # open addressing, with ROOT for an empty slot
    keys: Int64s  # of each run: its prefix in the high half, its last symbol in the low
    suffix: Int32s  # ROOT for a single symbol, or where it is not listed
    first_full: int  # the runs from here on are longer than the memory, and so are no context


def make_index(keys: Int64s, first_full: int) -> RunIndex:
    """Each run comes after all the shorter ones."""
    slots = np.zeros(2 << len(keys).bit_length(), np.int32)
    index = RunIndex(slots, keys, np.zeros(len(keys), np.int32), first_full)
    _fill(index)
    return index


@inlined
def _first_slot(index: RunIndex, prefix: int, code: int) -> int:
    return ((prefix << 32 | code) + prefix) * _GOLDEN >> 32 & len(index.slots) - 1


@inlined
def find_run(index: RunIndex, prefix: int, code: int) -> int:
    key, slot = prefix << 32 | code, _first_slot(index, prefix, code)
    while index.slots[slot] != ROOT and index.keys[index.slots[slot]] != key:
        slot = slot + 1 & len(index.slots) - 1
    return int(index.slots[slot])


@inlined
def context_after(index: RunIndex, run: int) -> int:
    return index.suffix[run] if run >= index.first_full else run


@inlined
def context_after_code(index: RunIndex, run: int, code: int, memory: int) -> int:
    """With a memory of 1 the run's last code is enough, so the next lookup need not wait."""
    return max(FIRST_RUN + code, ROOT) if memory == 1 else context_after(index, run)


@kernel
def _fill(index: RunIndex) -> None:
    keys, slots, suffix = index.keys, index.slots, index.suffix
    for run in range(FIRST_RUN, len(keys)):
        coming = keys[min(run + _LOOK_AHEAD, len(keys) - 1)]
        prefetch(slots, _first_slot(index, coming >> 32, coming & LAST_BITS))
        prefetch(slots, _first_slot(index, suffix[coming >> 32], coming & LAST_BITS))
        prefix, code = keys[run] >> 32, keys[run] & LAST_BITS
        slot = _first_slot(index, prefix, code)
        while slots[slot] != ROOT:
            slot = slot + 1 & len(slots) - 1
        slots[slot] = run
        if prefix != ROOT:
            is_pair = suffix[prefix] == ROOT
            suffix[run] = FIRST_RUN + code if is_pair else find_run(index, suffix[prefix], code)
