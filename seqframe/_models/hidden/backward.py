"""The scaled backward pass: posteriors of the states, and Baum-Welch's expected counts.

Going back, `ahead` is in proportion to the probability of the later events from each state, such
that an event's row times it is the posterior. It starts with the sequence's weight as a factor,
which so reaches every count, or as 0 for a sequence that is impossible or not safe to scale.
"""

import math
from typing import NamedTuple

import numpy as np

from seqframe._models.hidden.forward import BOOST, forward
from seqframe._models.hidden.products import Vector, add_outer_products, multiply, vector_at
from seqframe._models.hidden.seats import Lineup, Seats, emission_row, is_stopped, take_seats
from seqframe._models.hidden.tables import LANES, Tables, row_width
from seqframe._runtime.arrays import Floats
from seqframe._runtime.compile import inlined, kernel
from seqframe._runtime.lanes import load, splat, store, where
from seqframe._runtime.machine import prefetch
from seqframe._runtime.watch import Watch

_PREFETCHED_CELLS = 512  # a long trellis is not in the cache, and the processor does not look back


class Smoothed(NamedTuple):
    """What both passes can tell: posteriors, or else weighted counts in the layout of `Tables`."""

    log_likelihoods: Floats
    posteriors: Floats  # a row for each event, at its place in the codes
    weights: Floats  # of each sequence
    start: Floats
    transition: Floats  # the scaled pass leaves out the factor of the transition's probability
    emission: Floats


@kernel
def smooth_scaled(
    tables: Tables, lineup: Lineup, seats: Seats, out: Smoothed, watch: Watch
) -> None:
    width, entered, counting, done = row_width(tables), seats.spare, len(out.weights) > 0, 0
    while done < len(lineup.order):
        taken = take_seats(lineup, done, seats)
        row = forward(tables, lineup, seats, taken, out.log_likelihoods, out.weights[:0], watch)
        if row < 0:
            return
        for active in range(1, taken + 1):
            _join(tables, seats, active - 1, out)
            head = load(seats.ahead, 0)
            for step in range(seats.length[active - 1] - 1, seats.length[active] - 1, -1):
                if is_stopped(watch, step, active * tables.cost):
                    return
                row -= active
                if counting:
                    add_outer_products(
                        tables, seats.rows, row * width, active, entered, out.transition
                    )
                for seat in range(active):
                    _step_back(
                        tables, lineup, seats, seat, row + seat, seats.first[seat] + step, head, out
                    )
                head = multiply(tables, entered, 0, active, tables.reverse, seats.ahead)
        for seat in range(taken if counting else 0):
            for lane in range(0, width, LANES):
                start = load(tables.start, lane) * BOOST
                _add(out.start, lane, start * load(entered, seat * width + lane))
        done += taken


@inlined
def _join(tables: Tables, seats: Seats, seat: int, out: Smoothed) -> None:
    """Start a sequence from its end, after which no state is entered."""
    weight = out.weights[seats.sequence[seat]] if len(out.weights) else 1.0
    later = weight / seats.sums[seat] if math.isfinite(seats.boosts[seat]) else 0.0
    for lane in range(0, row_width(tables), LANES):
        store(seats.ahead, seat * tables.width + lane, splat(later, np.float64))
        store(seats.spare, seat * tables.width + lane, splat(0.0, np.float64))


@inlined
def _step_back(
    tables: Tables,
    lineup: Lineup,
    seats: Seats,
    seat: int,
    row: int,
    event: int,
    head: Vector,
    out: Smoothed,
) -> None:
    """Count or write one event's posterior, and leave in `spare` what entering each state earns."""
    width, boost = row_width(tables), seats.row_boosts[row]
    emitted = emission_row(lineup, event, width)
    for vector in range(width // LANES):
        lane = vector * LANES
        joint, later = (
            load(seats.rows, row * width + lane),
            vector_at(seats.ahead, seat * width + lane, head),
        )
        prefetch(seats.rows, row * width + lane - _PREFETCHED_CELLS)
        # A state that cannot be reached could otherwise overflow.
        evidence = where(joint > 0, load(tables.emission, emitted + lane) * boost, 0.0)
        store(seats.spare, seat * width + lane, evidence * later)
        if len(out.weights):
            _add(out.emission, emitted + lane, joint * later)
        else:
            store(seats.rows, row * width + lane, joint * later)
    for state in range(0 if len(out.weights) else tables.states):
        out.posteriors[event * tables.states + state] = seats.rows[row * width + state]


@inlined
def _add(counts: Floats, at: int, values: Vector) -> None:
    store(counts, at, load(counts, at) + values)
