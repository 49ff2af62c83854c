"""Sharing a pass over sequences among threads, in pieces short enough for Ctrl-C."""

from collections.abc import Callable

import numpy as np

from seqframe._data.sequences import Sequences
from seqframe._runtime.progress import long_job
from seqframe._runtime.threads import run_ranges, split_by_cost

# In units of about a nanosecond.
_LEAST_WORK, _MOST_WORK = 1 << 19, 1 << 26


def in_ranges(work: Callable[[int, int], None], sequences: Sequences, event_cost: float) -> None:
    """`work(start, stop)` for ranges of the sequences. An event costs about `event_cost` ns."""
    steps = sequences.offsets + np.arange(len(sequences.offsets))
    bounds = split_by_cost(steps, _LEAST_WORK / event_cost, _MOST_WORK / event_cost)
    if len(bounds) == 2:
        return work(*bounds)
    with long_job("Scoring sequences") as report:

        def reporting(start: int, stop: int) -> None:
            report(start / sequences.size)
            work(start, stop)

        run_ranges(reporting, bounds)
