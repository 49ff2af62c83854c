"""A Markov chain on sequences with missing events, summed over all that those could have been.

This is the forward algorithm with the chain's contexts as hidden states. Few of them are possible
at a time, and only one again once `memory` events in a row are known.
"""

import math
from typing import NamedTuple

import numpy as np

from seqframe._data.sequences import NULL, Sequences
from seqframe._models.markov.run_index import LAST_BITS, ROOT, context_after
from seqframe._models.markov.walk import Automaton, Walked, first_context, follow
from seqframe._models.ranking import Ranking, offer
from seqframe._runtime.arrays import Bools, Floats, Int32s, Int64s
from seqframe._runtime.compile import kernel, subroutine
from seqframe._runtime.watch import Watch, goes_on


class Shares(NamedTuple):
    """A sparse vector over contexts. `members` lists the first `size[0]` that are in it."""

    values: Floats
    is_member: Bools
    members: Int32s
    size: Int64s


class GapSpace(NamedTuple):
    belief: Shares
    spare: Shares
    children: Int64s
    chances: Floats  # of each symbol and the boundary


def gap_space(children: Int64s, boundary: int) -> GapSpace:
    size = len(children)
    belief, spare = (
        Shares(np.zeros(size), np.zeros(size, np.bool_), np.empty(size, np.int32), np.zeros(1, int))
        for _ in range(2)
    )
    return GapSpace(belief, spare, children, np.empty(boundary + 1))


@subroutine
def _add(shares: Shares, context: int, value: float) -> None:
    if not shares.is_member[context]:
        shares.is_member[context], shares.values[context] = True, 0.0
        shares.members[shares.size[0]] = context
        shares.size[0] += 1
    shares.values[context] += value


@subroutine
def _clear(shares: Shares) -> None:
    for member in range(shares.size[0]):
        shares.is_member[shares.members[member]] = False
    shares.size[0] = 0


@subroutine
def _normalise(shares: Shares, into: Shares) -> float:
    """Move the positive shares, scaled to a sum of 1, and give the sum that they had."""
    total = 0.0
    for member in range(shares.size[0]):
        total += max(shares.values[shares.members[member]], 0.0)
    _clear(into)
    for member in range(shares.size[0]):
        context = shares.members[member]
        if shares.values[context] > 0:
            _add(into, context, shares.values[context] / total)
    _clear(shares)
    return total


@subroutine
def _observe(chain: Automaton, space: GapSpace, code: int) -> float:
    for member in range(space.belief.size[0]):
        context = space.belief.members[member]
        logs, onward = follow(chain, context, code)
        _add(space.spare, onward, space.belief.values[context] * math.exp(logs))
    return _normalise(space.spare, space.belief)


@subroutine
def _skip(chain: Automaton, space: GapSpace) -> float:
    """Step over any one event, in time linear in the runs that continue the possible contexts.

    A context hands the share that it backs off with to its suffix for every symbol, then takes back
    the part for the symbols that it has seen itself. Fills `chances` on the way.
    """
    index, belief, reached = chain.runs, space.belief, space.spare
    for member in range(belief.size[0]):
        context = belief.members[member]
        share = belief.values[context]
        _add(reached, context, share)
        while context != ROOT:
            share, context = share * math.exp(chain.log_backoff[context]), index.suffix[context]
            _add(reached, context, share)
    _clear(belief)
    for code in range(len(space.chances)):
        space.chances[code] = 0.0
    for member in range(reached.size[0]):
        context = reached.members[member]
        share, backoff = reached.values[context], chain.log_backoff[context]
        if context == ROOT:  # an unseen symbol
            _add(belief, context, share * math.exp(backoff + chain.log_chance[ROOT]))
        for run in range(space.children[context], space.children[context + 1]):
            code, shorter = index.keys[run] & LAST_BITS, index.suffix[run]
            whole = share * math.exp(chain.log_chance[run])
            handed = (
                0.0 if context == ROOT else share * math.exp(backoff + chain.log_chance[shorter])
            )
            space.chances[code] += whole - handed
            if code != chain.boundary:
                _add(belief, context_after(index, run), whole)
                _add(belief, context_after(index, shorter), -handed)
    total = _normalise(belief, reached)
    _normalise(reached, belief)
    return total


@kernel
def walk_gaps(
    chain: Automaton,
    sequences: Sequences,
    space: GapSpace,
    out: Walked,
    ranking: Ranking,
    watch: Watch,
) -> None:
    """Redo the sequences that `walk` gave NaN. If `ranking` has rows, rank their next symbols."""
    for sequence in range(len(sequences.offsets) - 1):
        if not math.isnan(out.log_likelihoods[sequence]):
            continue
        _clear(space.belief)
        _add(space.belief, first_context(chain), 1.0)
        total = 0.0
        for event in range(sequences.offsets[sequence], sequences.offsets[sequence + 1]):
            code = sequences.codes[event]
            if code == NULL and not goes_on(watch, len(space.children)):
                return
            chance = _skip(chain, space) if code == NULL else _observe(chain, space, code)
            if chance == 0:  # go on as `walk` does, from the impossible event alone
                _add(space.belief, follow(chain, ROOT, code)[1], 1.0)
            total += math.log(chance)
            if len(out.surprises):
                out.surprises[event] = 0.0 - math.log(chance)
        if len(ranking.codes):
            _skip(chain, space)
            for code in range(chain.boundary + chain.end_state):
                offer(ranking, sequence, code, space.chances[code])
        elif chain.end_state:
            total += math.log(_observe(chain, space, chain.boundary))
        out.log_likelihoods[sequence] = total
