"""Running an HMM's kernels on one thread's sequences, within reach of Ctrl-C.

The scaled passes go first, and those in logarithms redo the sequences that got NaN.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqframe._models.hidden.backward import Smoothed, smooth_scaled
from seqframe._models.hidden.forward import Filtered, filter_scaled
from seqframe._models.hidden.log_space import SLOWDOWN, filter_logs, smooth_logs
from seqframe._models.hidden.seats import Lineup, Seats
from seqframe._models.hidden.tables import Tables
from seqframe._models.hidden.viterbi import Decoded, best_paths
from seqframe._runtime.watch import watched


def run_forward(tables: Tables, lineup: Lineup, out: Filtered) -> None:
    seats = Seats.of(lineup, tables.width, keeps=False)
    _run(filter_scaled, tables, lineup, seats, out, passes=1)
    if len(out.surprises):
        own = out.surprises[lineup.offsets[0] : lineup.offsets[-1]]
        np.log(own, out=own)
    _redo(filter_logs, tables, lineup, seats, out)


def run_both_ways(tables: Tables, lineup: Lineup, out: Smoothed) -> None:
    seats = Seats.of(lineup, tables.width, keeps=True)
    _run(smooth_scaled, tables, lineup, seats, out, passes=2)
    if len(out.transition):
        np.multiply(out.transition, tables.transition, out=out.transition)
    _redo(smooth_logs, tables, lineup, seats, out)


def run_viterbi(logs: Tables, lineup: Lineup, out: Decoded) -> None:
    _run(best_paths, logs, lineup, Seats.of(lineup, logs.width, keeps=True), out, passes=1)


def _redo(
    kernel: Callable[..., None],
    tables: Tables,
    lineup: Lineup,
    seats: Seats,
    out: Filtered | Smoothed,
) -> None:
    if len(unsafe := np.isnan(out.log_likelihoods).nonzero()[0]):
        passes = SLOWDOWN * (1 + seats.keeps)
        _run(kernel, tables.logarithms(), lineup._replace(order=unsafe), seats, out, passes=passes)


def _run(
    kernel: Callable[..., None],
    tables: Tables,
    lineup: Lineup,
    seats: Seats,
    out: object,
    *,
    passes: int,
) -> None:
    cost = int(lineup.offsets[-1] - lineup.offsets[0]) * tables.cost * passes
    watched("Passing over long sequences", cost, partial(kernel, tables, lineup, seats, out))
