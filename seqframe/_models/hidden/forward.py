"""The scaled forward algorithm (Rabiner 1989, section V.A).

Before each event, `ahead` is in proportion to the distribution of its state given the events so
far. The event's row is that times the emission, and is boosted whenever all of it is below 1: no
division holds up the next event.

Scaling keeps the largest share in range, but another can still underflow and matter later. The pass
notices when that may have happened and gives NaN, and `log_space` then redoes the sequence.
"""

import math
from typing import NamedTuple

import numpy as np

from seqframe._models.hidden.products import Vector, multiply, vector_at
from seqframe._models.hidden.seats import Lineup, Seats, emission_row, is_stopped, take_seats
from seqframe._models.hidden.tables import LANES, LEAST_SHARE, Tables, row_width
from seqframe._runtime.arrays import Floats
from seqframe._runtime.compile import inlined, kernel
from seqframe._runtime.lanes import load, mask_bits, maximum, splat, store, total
from seqframe._runtime.watch import Watch

BOOST = 2.0**300


class Filtered(NamedTuple):
    """What the forward pass can tell. An empty array is not wanted."""

    log_likelihoods: Floats  # of each sequence
    surprises: Floats  # of each event, at its place in the codes; the scaled pass gives their exp
    next_states: Floats  # a row for each sequence: the shares of the states at its next event


@kernel
def filter_scaled(
    tables: Tables, lineup: Lineup, seats: Seats, out: Filtered, watch: Watch
) -> None:
    done, states = 0, tables.states
    while done < len(lineup.order):
        taken = take_seats(lineup, done, seats)
        if forward(tables, lineup, seats, taken, out.log_likelihoods, out.surprises, watch) < 0:
            return
        for seat in range(taken if len(out.next_states) else 0):
            for state in range(states):
                share = seats.ahead[seat * tables.width + state] / seats.sums[seat]
                out.next_states[seats.sequence[seat] * states + state] = share
        done += taken


@inlined
def forward(
    tables: Tables,
    lineup: Lineup,
    seats: Seats,
    taken: int,
    log_likelihoods: Floats,
    surprises: Floats,
    watch: Watch,
) -> int:
    """Take the seated sequences to their ends. Gives the rows kept, or -1 after Ctrl-C."""
    width = row_width(tables)
    for seat in range(taken):
        seats.sums[seat], seats.boosts[seat] = BOOST, 0.0
        for lane in range(0, width, LANES):
            store(seats.ahead, seat * width + lane, load(tables.start, lane) * BOOST)
    step = latest = kept = 0
    head = load(seats.ahead, 0)
    for active in range(taken, 0, -1):
        last = active - 1
        length = seats.length[last]
        while step < length:
            if is_stopped(watch, step, active * tables.cost):
                return -1
            latest, kept = kept, kept + active * seats.keeps
            for seat in range(active):
                emitted = emission_row(lineup, seats.first[seat] + step, width)
                _observe(tables, seats, seat, latest + seat, emitted, head)
            head = multiply(
                tables, seats.rows, latest * width, active, tables.transition, seats.ahead
            )
            if tables.is_sparse:
                _check_shares(tables, seats, active)
            if len(surprises):
                _note_surprises(tables, seats, active, latest, step, surprises)
            step += 1
        if length:
            seats.sums[last] = _row_sum(seats.rows, latest + last, width)
        boosted = seats.boosts[last] * math.log(BOOST)
        log_likelihoods[seats.sequence[last]] = math.log(seats.sums[last] / BOOST) - boosted
    return kept


@inlined
def _observe(tables: Tables, seats: Seats, seat: int, row: int, emitted: int, head: Vector) -> None:
    width, largest, boost = row_width(tables), splat(0.0, np.float64), 1.0
    for vector in range(width // LANES):
        lane = vector * LANES
        joint = vector_at(seats.ahead, seat * width + lane, head) * load(
            tables.emission, emitted + lane
        )
        store(seats.rows, row * width + lane, joint)
        largest = maximum(joint, largest) if vector else joint
    if not mask_bits(largest >= 1):
        if mask_bits(largest >= 1 / BOOST):
            boost = BOOST
            seats.boosts[seat] += 1
            for vector in range(width // LANES):
                cell = row * width + vector * LANES
                store(seats.rows, cell, load(seats.rows, cell) * BOOST)
        else:
            boost = 0.0
            _pass_over(tables, seats, seat, row, emitted)
    seats.row_boosts[row] = boost


@inlined
def _pass_over(tables: Tables, seats: Seats, seat: int, row: int, emitted: int) -> None:
    """Take an event as missing, because it is impossible or too improbable for scaling."""
    width = row_width(tables)
    for vector in range(width // LANES):
        lane = vector * LANES
        shares = load(seats.ahead, seat * width + lane)
        store(seats.rows, row * width + lane, shares)
        is_possible = mask_bits((shares > 0) & (load(tables.emission, emitted + lane) > 0))
        seats.boosts[seat] += math.nan if is_possible else math.inf


@inlined
def _check_shares(tables: Tables, seats: Seats, active: int) -> None:
    width = row_width(tables)
    for seat in range(active):
        for vector in range(width // LANES):
            lane = vector * LANES
            shares = load(seats.ahead, seat * width + lane)
            if mask_bits((shares > load(tables.exact_zero, lane)) & (shares < LEAST_SHARE)):
                seats.boosts[seat] = math.nan


@inlined
def _note_surprises(
    tables: Tables, seats: Seats, active: int, latest: int, step: int, surprises: Floats
) -> None:
    for seat in range(active):
        boost, before = seats.row_boosts[latest + seat], seats.sums[seat]
        seats.sums[seat] = _row_sum(seats.rows, latest + seat, row_width(tables))
        odds = max(before * boost / seats.sums[seat], 1.0)
        surprises[seats.first[seat] + step] = odds if boost else math.inf


@inlined
def _row_sum(rows: Floats, row: int, width: int) -> float:
    sums = load(rows, row * width)
    for vector in range(1, width // LANES):
        sums += load(rows, row * width + vector * LANES)
    return total(sums)  # type: ignore[no-any-return]
