"""The forward and backward passes in logarithms, for the sequences that scaling gave NaN.

They take the logarithms of the tables and one sequence at a time, cannot underflow, and are many
times slower.
"""

import math

from seqframe._models.hidden.backward import Smoothed
from seqframe._models.hidden.forward import Filtered
from seqframe._models.hidden.seats import Lineup, Seats, emission_row
from seqframe._models.hidden.tables import Tables
from seqframe._runtime.arrays import Floats
from seqframe._runtime.compile import kernel, subroutine
from seqframe._runtime.watch import Watch, goes_on

SLOWDOWN = 100  # at most, against scaling

_NEGLIGIBLE = -40.0  # a term this far below the largest does not change a sum


@subroutine
def _log_dot(left: Floats, left_at: int, right: Floats, right_at: int, count: int) -> float:
    largest, terms = -math.inf, 0.0
    for item in range(count):
        largest = max(largest, left[left_at + item] + right[right_at + item])
    if largest == -math.inf:
        return largest
    for item in range(count):
        term = left[left_at + item] + right[right_at + item] - largest
        if term > _NEGLIGIBLE:
            terms += math.exp(term) if term else 1.0
    return largest if terms == 1 else largest + math.log(terms)


@subroutine
def _forward(
    logs: Tables, lineup: Lineup, sequence: int, seats: Seats, surprises: Floats, watch: Watch
) -> float:
    """As the scaled pass, but each row is divided by its sum, the chance of its event."""
    states, width, ahead, log_likelihood = logs.states, logs.width, seats.ahead, 0.0
    for state in range(states):
        ahead[state] = logs.start[state]
    first = lineup.offsets[sequence]
    for event in range(first, lineup.offsets[sequence + 1]):
        if not goes_on(watch, SLOWDOWN * logs.cost):
            return -math.inf
        emitted, row = emission_row(lineup, event, width), (event - first) * width * seats.keeps
        chance = _log_dot(ahead, 0, logs.emission, emitted, states)
        log_likelihood += chance
        if len(surprises):
            surprises[event] = max(0.0 - chance, 0.0)
        for state in range(states):
            evidence = logs.emission[emitted + state] - chance if chance > -math.inf else 0.0
            seats.rows[row + state] = ahead[state] + evidence
        for state in range(states):
            ahead[state] = _log_dot(seats.rows, row, logs.reverse, state * width, states)
    return log_likelihood


@kernel
def filter_logs(logs: Tables, lineup: Lineup, seats: Seats, out: Filtered, watch: Watch) -> None:
    for sequence in lineup.order:
        out.log_likelihoods[sequence] = _forward(
            logs, lineup, sequence, seats, out.surprises, watch
        )
        for state in range(logs.states if len(out.next_states) else 0):
            out.next_states[sequence * logs.states + state] = math.exp(seats.ahead[state])


@kernel
def smooth_logs(logs: Tables, lineup: Lineup, seats: Seats, out: Smoothed, watch: Watch) -> None:
    """Going back, each state hands its posterior to the states that it may have come from."""
    states, width, rows = logs.states, logs.width, seats.rows
    posterior, earlier, counting = seats.ahead, seats.spare, len(out.weights) > 0
    for sequence in lineup.order:
        first, stop = lineup.offsets[sequence], lineup.offsets[sequence + 1]
        out.log_likelihoods[sequence] = _forward(logs, lineup, sequence, seats, rows[:0], watch)
        if out.log_likelihoods[sequence] == -math.inf:
            continue
        weight = out.weights[sequence] if counting else 1.0
        for state in range(states):
            earlier[state] = weight * math.exp(rows[(stop - first - 1) * width + state])
        for event in range(stop - 1, first - 1, -1):
            if not goes_on(watch, SLOWDOWN * logs.cost):
                return
            emitted, row = emission_row(lineup, event, width), (event - first - 1) * width
            for state in range(states):
                posterior[state], earlier[state] = earlier[state], 0.0
            for state in range(states):
                if counting:
                    out.emission[emitted + state] += posterior[state]
                    out.start[state] += posterior[state] if event == first else 0.0
                else:
                    out.posteriors[event * states + state] = posterior[state]
                if event == first or posterior[state] == 0:
                    continue
                reached = _log_dot(rows, row, logs.reverse, state * width, states)
                for source in range(states):
                    route = rows[row + source] + logs.reverse[state * width + source]
                    moved = posterior[state] * math.exp(route - reached)
                    earlier[source] += moved
                    if counting:
                        out.transition[source * width + state] += moved
