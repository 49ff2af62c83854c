"""Edit distances from each query to blocks of targets, a strip of their tables at a time.

A target is padded at its start, so that all tables of a query end in one cell. Large tables
are computed only in a band, which holds every path that can reach that cell within a bound
(Ukkonen, 1985). Cells outside are taken to rise, which overstates only distances past the bound.
The bound is what the distances so far have needed; the few that need more are computed again.
"""

from typing import NamedTuple

import numpy as np

from seqframe._data.pool import pooled
from seqframe._distance.bit_slices import (
    PASS_ROWS,
    STRIP_ROWS,
    Edge,
    Strip,
    add_steps,
    build_strip,
    clear_strip,
    cross_diagonal,
    cross_strip,
    start_edge,
)
from seqframe._distance.edit_kinds import DAMERAU, HAMMING, INDEL, LEVENSHTEIN, OSA
from seqframe._distance.panels import BLOCK, GREATEST_COUNT, Panel, span, target_span
from seqframe._runtime.arrays import Int32s, Int64s
from seqframe._runtime.compile import inlined, kernel, subroutine
from seqframe._runtime.watch import Watch, goes_on

# The most in a turn: events whose edges stay in the cache, events between reports, and queries.
_EDGE_EVENTS, _TURN_EVENTS, _TURN_QUERIES = 1 << 15, 1 << 20, 1 << 10
_WORTH_A_BAND = 96  # rows
# A reach is a distance over the longer one's length, in these units.
_WHOLE_LENGTH = 1 << 20
_FIRST_REACH, _REACH_MARGIN = _WHOLE_LENGTH // 256, 1.02
_LEAST_TRIM = 4  # columns


class Workspace(NamedTuple):
    """Queries take turns, so that the edges of those under way stay in the cache."""

    strip: Strip
    edge: Edge  # those of a turn's queries, end to end
    lengths: Int32s  # of each lane's target
    paddings: Int32s  # the rows above it
    bands: Int64s  # for each query of a turn, the columns that its band lies between
    lefts: Int32s  # for each query and lane, the cell at the band's left end, less its row
    reaches: Int64s  # the one that bands are made for, and the greatest of any exact distance

    @classmethod
    def empty(cls, symbols: int, longest: int) -> "Workspace":
        return cls(
            Strip.empty(symbols),
            Edge.empty(_EDGE_EVENTS + longest),
            np.empty(BLOCK, np.int32),
            np.empty(BLOCK, np.int32),
            np.empty((_TURN_QUERIES, 2), np.int64),
            pooled(_TURN_QUERIES * BLOCK, np.int32).reshape(-1, BLOCK),
            np.array([_FIRST_REACH, 0]),
        )


class _Block(NamedTuple):
    first: int  # target
    height: int  # of its tables, in whole passes
    padding: int  # the most that a lane has
    keeps_edges: bool  # from one strip to the next
    is_banded: bool


@subroutine
def _lay_out_block(metric: int, panel: Panel, first: int, work: Workspace) -> _Block:
    longest, padding = 1, 0
    for lane in range(BLOCK):
        work.lengths[lane] = target_span(panel, first + lane)[1]
        longest = max(longest, work.lengths[lane])
    height = (longest + PASS_ROWS - 1) // PASS_ROWS * PASS_ROWS
    for lane in range(BLOCK):
        work.paddings[lane] = 0 if metric == HAMMING else height - work.lengths[lane]
        padding = max(padding, work.paddings[lane])
    keeps_edges = height > STRIP_ROWS and metric != HAMMING
    return _Block(first, height, padding, keeps_edges, keeps_edges and height > _WORTH_A_BAND)


@inlined
def _next_turn(panel: Panel, block: _Block, start: int) -> range:
    stop, events, most = start, 0, _EDGE_EVENTS if block.keeps_edges else _TURN_EVENTS
    while stop < min(len(panel.queries), start + _TURN_QUERIES) and events < most:
        events += span(panel, panel.queries[stop])[1]
        stop += 1
    return range(start, stop)


@inlined
def _longer(length: int, width: int) -> np.int32:
    return max(np.int32(length), np.int32(width), np.int32(1))


@subroutine
def _least_excess(values: Int32s, lengths: Int32s, width: int, reach: int, limit: int) -> int:
    """How far the values are past their lanes' bounds, at the least."""
    least, share = np.int32(GREATEST_COUNT), reach / _WHOLE_LENGTH
    for lane in range(BLOCK):
        bound = min(np.int32(share * _longer(lengths[lane], width)), np.int32(limit))
        least = min(least, np.int32(values[lane] - bound))
    return int(least)


@inlined
def _move_band(
    metric: int,
    panel: Panel,
    block: _Block,
    top: int,
    width: int,
    distances: Int32s,
    turn: int,
    place: int,
    work: Workspace,
) -> tuple[int, int]:
    """The columns that a query's band lies between in the strip from `top`.

    A path from a cell costs that cell, and an edit for each diagonal between it and the last cell.
    Each column nearer to that diagonal saves 2 at most, and a diagonal that is past the bound in
    one row is so in all below.
    """
    band, lefts, reach = work.bands[turn], work.lefts[turn], work.reaches[0]
    if top == 0:
        band[0] = band[1] = 0
        for lane in range(BLOCK):
            lefts[lane] = -work.paddings[lane]
    start, known = band[0], band[1]
    goal = width - block.height + top  # the column in which that diagonal crosses row `top`

    excess = _least_excess(distances, work.lengths, width, reach, panel.limit)
    excess += (known - width) + (known - goal)
    stop = min(max(max(known - (excess - 1) // 2, goal) + STRIP_ROWS, known), width)
    start_edge(metric, work.edge, place + known, place + stop)

    while top >= block.padding:
        excess = _least_excess(lefts, work.lengths, width, reach, panel.limit) + top + goal - start
        columns = min((excess - 1) // 2, goal - start, STRIP_ROWS)
        if columns < _LEAST_TRIM:
            break
        add_steps(work.edge.steps, place + start, columns, lefts)
        start += columns
    band[0], band[1] = start, stop
    return start, stop


@subroutine
def _run_strip(
    metric: int, panel: Panel, queries: range, block: _Block, top: int, work: Workspace
) -> None:
    """After each strip, a distance is that of the query to the target's rows so far."""
    strip, edge, place, rows = work.strip, work.edge, 0, min(STRIP_ROWS, block.height - top)
    for query in queries:
        first, width = span(panel, panel.queries[query])
        distances = panel.distances[query, block.first - panel.start :]
        if metric == HAMMING:
            for lane in range(0 if top else BLOCK):
                distances[lane] = max(work.lengths[lane], np.int32(width))
            events = panel.codes[first + top : first + min(top + rows, width)]
            cross_diagonal(strip, events)
            add_steps(strip.side, 0, len(events), distances)
            continue
        for lane in range(0 if top else BLOCK):
            distances[lane] = width
        if block.is_banded:
            turn = query - queries.start
            start, stop = _move_band(metric, panel, block, top, width, distances, turn, place, work)
        else:
            start, stop = 0, width
            if top == 0:
                start_edge(metric, edge, place, place + width)
        events = panel.codes[first + start : first + stop]
        # With the metric as a constant, the loops hold no branch on it.
        if metric == LEVENSHTEIN:
            cross_strip(LEVENSHTEIN, strip, rows, events, edge, place + start)
        elif metric == INDEL:
            cross_strip(INDEL, strip, rows, events, edge, place + start)
        elif metric == OSA:
            cross_strip(OSA, strip, rows, events, edge, place + start)
        else:
            cross_strip(DAMERAU, strip, rows, events, edge, place + start)
        add_steps(strip.side, 0, rows, distances)
        place += width * block.keeps_edges


@subroutine
def _adjust_reach(panel: Panel, queries: range, block: _Block, work: Workspace) -> bool:
    """Whether the distances are within their bounds, and so exact.

    One that is not is still the cost of some path, so a reach that holds it is enough next time.
    """
    needed = np.int32(0)
    for query in queries:
        width = span(panel, panel.queries[query])[1]
        distances = panel.distances[query, block.first - panel.start :]
        for lane in range(min(BLOCK, panel.stop - block.first)):
            distance = min(distances[lane], np.int32(panel.limit))
            share = distance / _longer(work.lengths[lane], width)
            needed = max(needed, np.int32(share * _WHOLE_LENGTH + 1))
    is_exact = needed <= work.reaches[0]
    if is_exact:
        work.reaches[1] = max(work.reaches[1], needed)
    work.reaches[0] = max(work.reaches[1], needed) * _REACH_MARGIN
    return bool(is_exact)


@kernel
def fill_panel(metric: int, panel: Panel, work: Workspace, watch: Watch) -> None:
    for first in range(panel.start, panel.stop, BLOCK):
        block = _lay_out_block(metric, panel, first, work)
        queries = _next_turn(panel, block, 0)
        while len(queries):
            for top in range(0, block.height, STRIP_ROWS):
                used = build_strip(panel, first, top, work.paddings, work.strip)
                _run_strip(metric, panel, queries, block, top, work)
                clear_strip(work.strip, used)
                if not goes_on(watch, 0):
                    return
            if not block.is_banded or _adjust_reach(panel, queries, block, work):
                queries = _next_turn(panel, block, queries.stop)
