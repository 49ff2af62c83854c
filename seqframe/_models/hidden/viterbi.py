"""The most probable path of states (Rabiner 1989, section III.B).

An event's row holds the log-probability of the best path into each state, before its emission. No
pointers are kept: going back, the chosen state's source is the first whose route gives that value.
"""

import math
from typing import NamedTuple

from seqframe._models.hidden.products import best_routes, vector_at
from seqframe._models.hidden.seats import Lineup, Seats, emission_row, is_stopped, take_seats
from seqframe._models.hidden.tables import LANES, Tables, row_width
from seqframe._runtime.arrays import Floats, Int32s
from seqframe._runtime.compile import inlined, kernel
from seqframe._runtime.lanes import load, mask_bits, store
from seqframe._runtime.machine import trailing_zeros
from seqframe._runtime.watch import Watch


class Decoded(NamedTuple):
    log_probabilities: Floats  # of each sequence's path with its events
    states: Int32s  # of each event, at its place in the codes


@kernel
def best_paths(logs: Tables, lineup: Lineup, seats: Seats, out: Decoded, watch: Watch) -> None:
    done = 0
    while done < len(lineup.order):
        taken = take_seats(lineup, done, seats)
        kept = _go_forward(logs, lineup, seats, taken, watch)
        if kept < 0:
            return
        _trace_back(logs, lineup, seats, taken, kept, out)
        done += taken


@inlined
def _go_forward(logs: Tables, lineup: Lineup, seats: Seats, taken: int, watch: Watch) -> int:
    """Gives the rows kept, or -1 after Ctrl-C. `spare` ends as each last row with its emission."""
    width, kept = row_width(logs), 0
    for seat in range(taken):
        for lane in range(0, width, LANES):
            store(seats.ahead, seat * width + lane, load(logs.start, lane))
    head = load(logs.start, 0)
    for active in range(taken, 0, -1):
        for step in range(seats.length[active], seats.length[active - 1]):
            if is_stopped(watch, step, active * logs.cost):
                return -1
            for seat in range(active):
                emitted = emission_row(lineup, seats.first[seat] + step, width)
                for vector in range(width // LANES):
                    lane = vector * LANES
                    cell = seat * width + lane
                    best = vector_at(seats.ahead, cell, head)
                    store(seats.rows, kept * width + cell, best)
                    store(seats.spare, cell, best + load(logs.emission, emitted + lane))
            head = best_routes(logs, seats.spare, active, seats.ahead)
            kept += active
    return kept


@inlined
def _trace_back(
    logs: Tables, lineup: Lineup, seats: Seats, taken: int, row: int, out: Decoded
) -> None:
    """`sums` holds the value of each sequence's chosen state at the step after this one."""
    width = row_width(logs)
    for active in range(1, taken + 1):
        _choose_last(logs, seats, active - 1, out)
        for step in range(seats.length[active - 1] - 1, seats.length[active] - 1, -1):
            row -= active
            for seat in range(active):
                event, at = seats.first[seat] + step, (row + seat) * width
                if step + 1 < seats.length[seat]:
                    emitted, onward = emission_row(lineup, event, width), out.states[event + 1]
                    out.states[event] = _source(logs, seats, seat, at, emitted, onward)
                seats.sums[seat] = seats.rows[at + out.states[event]]


@inlined
def _choose_last(logs: Tables, seats: Seats, seat: int, out: Decoded) -> None:
    best, chosen = -math.inf if seats.length[seat] else 0.0, 0
    if seats.length[seat]:
        for state in range(logs.states):
            route = seats.spare[seat * logs.width + state]
            chosen = state if route > best else chosen
            best = route if route > best else best
        out.states[seats.first[seat] + seats.length[seat] - 1] = chosen
    out.log_probabilities[seats.sequence[seat]] = best


@inlined
def _source(logs: Tables, seats: Seats, seat: int, at: int, emitted: int, onward: int) -> int:
    width, source = row_width(logs), 0
    for vector in range(width // LANES - 1, -1, -1):
        lane = vector * LANES
        left = load(seats.rows, at + lane) + load(logs.emission, emitted + lane)
        found = mask_bits(left + load(logs.reverse, onward * width + lane) == seats.sums[seat])
        source = lane + trailing_zeros(found) if found else source
    return source
