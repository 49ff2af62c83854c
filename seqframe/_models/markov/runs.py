"""The runs that a Markov chain knows, in an order that does not depend on how they were found."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqframe._data.sequences import NULL
from seqframe._models.markov.run_index import FIRST_RUN, RunIndex, make_index
from seqframe._runtime.arrays import Floats, Int32s, Int64s, Numbers, offsets_of

MAX_MEMORY = 1000


@dataclass(frozen=True, eq=False)
class Runs:
    """Ordered by length, then by symbols, so the runs that continue one prefix are adjacent."""

    keys: Int64s  # as in `RunIndex`
    boundary: int
    memory: int
    end_state: bool

    @classmethod
    def listed(
        cls, prefix: Numbers, last: Numbers, boundary: int, memory: int, end_state: bool
    ) -> "Runs | None":
        """From every run but ROOT, in order. None unless they form a trie for these settings."""
        singles = boundary + 1
        keys = np.append(0, prefix.astype(np.int64) << 32 | last)
        if not (
            np.array_equal(keys[FIRST_RUN : FIRST_RUN + singles], np.arange(singles))
            and np.all((last >= 0) & (last <= boundary) & (prefix <= np.arange(len(prefix))))
            and np.all(prefix >= 0)
            and np.all(np.diff(keys[FIRST_RUN:]) > 0)
            and (end_state or boundary not in last[singles:])
        ):
            return None
        runs = cls(keys, boundary, memory, end_state)
        fits_memory = runs.levels[-1].stop == len(runs)
        return runs if fits_memory and runs.index.suffix[FIRST_RUN + singles :].all() else None

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def prefix(self) -> Int64s:
        return self.keys >> 32

    @cached_property
    def last(self) -> Int32s:
        return self.keys.astype(np.int32)

    @cached_property
    def children(self) -> Int64s:
        """The runs with prefix `p` are those from `children[p]` to `children[p + 1]`."""
        return FIRST_RUN + offsets_of(np.bincount(self.prefix[FIRST_RUN:], minlength=len(self)))

    @cached_property
    def levels(self) -> list[slice]:
        """The runs of each length, from 0."""
        bounds = [0, FIRST_RUN]
        while bounds[-1] < len(self) and len(bounds) < self.memory + 3:
            bounds.append(int(np.searchsorted(self.keys, bounds[-1] << 32)))
        return [slice(*span) for span in pairwise(bounds)]

    @cached_property
    def index(self) -> RunIndex:
        """Made when first needed: fitting and writing a chain look nothing up."""
        return make_index(self.keys, self.levels[: self.memory + 1][-1].stop)

    def without_boundary(self, codes: Numbers) -> Numbers:
        """Codes for `Alphabet.decode`, which then gives null for the start and the end."""
        return np.where(codes == self.boundary, NULL, codes)

    def sum_children(self, values: Floats) -> Floats:
        sums = np.bincount(self.prefix[FIRST_RUN:], values[FIRST_RUN:], len(self))
        return sums.astype(np.float64, copy=False)
