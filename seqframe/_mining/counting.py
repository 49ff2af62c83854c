"""Counting given patterns, by a search that follows them alone."""

import numpy as np

from seqframe._data.patterns import Patterns
from seqframe._data.sequences import NULL, UNKNOWN
from seqframe._mining.database import Population, build_database
from seqframe._mining.miner import Report, Request
from seqframe._mining.scheduler import Scheduler
from seqframe._mining.state import ALL, JOINS, WANTED, Goal, Listed
from seqframe._runtime.arrays import Int64s


def as_listed(patterns: Patterns) -> Listed:
    tokens = patterns.codes + np.int32(JOINS)
    tokens[patterns.step_offsets[:-1]] -= JOINS
    return Listed(patterns.step_offsets[patterns.offsets], tokens)


def as_patterns(listed: Listed) -> Patterns:
    step_offsets = np.flatnonzero(np.append(listed.tokens < JOINS, True))
    offsets = np.searchsorted(step_offsets, listed.offsets)
    return Patterns(offsets, step_offsets, listed.tokens % JOINS)


def count_listed(
    population: Population,
    request: Request,
    listed: Listed,
    report: Report = lambda _: None,
    compiled_kind: int = ALL,
) -> Int64s:
    """By [group, pattern]: the count under the request's constraints, then any exposures.

    The search for any kind gives the same, so `compiled_kind` can name one that is at hand.
    """
    # The other symbols become nulls, as do the negative codes, which index from the end.
    codes = np.full(population.symbol_count - UNKNOWN, NULL, np.int32)
    needed = listed.tokens % JOINS
    if request.constraints:
        needed = np.append(needed, np.flatnonzero(request.constraints.excluded))
    codes[needed] = needed
    sequences = population.sequences._replace(codes=codes[population.sequences.codes])
    ones = np.ones(len(population.group_offsets) - 1, np.int64)
    database = build_database(
        population._replace(sequences=sequences), ones, request.constraints, request.for_rules
    )
    goal = Goal(ones, compiled_kind, listed=listed, has_exposures=request.for_rules)
    nodes, exposures = Scheduler(database, goal, lambda tally: report(tally.done)).run()
    is_root, is_wanted = nodes["depth"] == 0, nodes["role"] == WANTED
    groups = np.maximum.accumulate(nodes["code"] * is_root)
    sums = np.zeros((len(ones), len(listed.offsets) - 1, 1 + exposures.shape[1]), np.int64)
    found = np.column_stack([nodes["count"], exposures])
    sums[groups[is_wanted], nodes["listed"][is_wanted]] = found[is_wanted]
    return sums
