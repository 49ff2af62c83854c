"""The edits that turn one sequence into another.

A pass down the table keeps only the edge above each strip. The way back computes each strip again
and reads the path off its columns, so a table takes 5 bits for every 64 cells.
"""

from typing import NamedTuple

import numpy as np

from seqframe._data.pool import pooled
from seqframe._distance.bit_columns import EDGE_WORDS, WORD_BITS
from seqframe._distance.bit_pairs import edge_words, reset_edge, run_strip, strip_of
from seqframe._distance.edit_kinds import HAMMING, INDEL
from seqframe._distance.edits import edit_distances
from seqframe._distance.pairs import COMPARING, Pairs, common_ends, measure, spans
from seqframe._errors import LimitError
from seqframe._runtime.arrays import Bytes, Int64s, Numbers, UInt64s, offsets_of
from seqframe._runtime.compile import inlined, kernel
from seqframe._runtime.watch import Watch, goes_on, watched

OPERATIONS = ("insert", "delete", "substitute", "transpose")
INSERT, DELETE, SUBSTITUTE, TRANSPOSE, _KEEP = range(5)
MAX_CELLS = 1 << 37


class Alignments(NamedTuple):
    """Pair `p` has the edits from `offsets[p]` to `offsets[p + 1]`, from left to right."""

    offsets: Int64s
    operations: Bytes
    left: Int64s  # how many events of the left sequence come before the edit
    right: Int64s


def align(pairs: Pairs, metric: int) -> Alignments:
    heights, widths = pairs.lengths()
    if metric == HAMMING or not pairs.size:
        heights = widths = np.zeros(1, np.int64)
    if (heights * widths).max() > MAX_CELLS:
        raise LimitError(
            f"`sequence` and `other` are too long to align: the product of their lengths is past "
            f"{MAX_CELLS:,}. Align them in parts, or use `edit_distance`, which has no limit."
        )
    offsets = offsets_of(edit_distances(pairs, metric))
    edits = Alignments(offsets, *(pooled(offsets[-1], t) for t in (np.uint8, np.int64, np.int64)))
    edges = np.empty(((heights // WORD_BITS + 1) * edge_words(widths)).max(), np.uint64)
    trace = np.empty((widths.max(), 3), np.uint64)
    cells = 2 * measure(pairs)[1]
    watched(COMPARING, cells, lambda watch: _align(pairs, metric, edges, trace, watch, edits))
    return edits


@inlined
def _last_edit(metric: int, trace: UInt64s, i: int, j: int, equal: bool) -> int:
    """How a cheapest path reaches cell [i, j], given the columns of the strip that holds it."""
    row = np.uint64(1) << (i - 1) % WORD_BITS
    if trace[j - 1, 0] & row:  # a rise from above
        return DELETE
    if equal:
        return _KEEP
    if metric == INDEL or (j > 1 and trace[j - 2, 1] & row):  # a fall in the column before
        return INSERT
    return TRANSPOSE if trace[j - 1, 2] & row else SUBSTITUTE  # level with its diagonal or not


@inlined
def _step_back(
    edit: int, i: int, j: int, skipped: int, at: int, edits: Alignments
) -> tuple[int, int, int]:
    """Write an edit before `at`. Returns the cell that it starts from, and the new `at`."""
    i, j = i - (edit != INSERT), j - (edit != DELETE)
    if edit != _KEEP:
        at -= 1
        edits.operations[at], edits.left[at], edits.right[at] = edit, skipped + i, skipped + j
    return i, j, at


@inlined
def _transpose_back(
    left: Numbers, i: int, right: Numbers, j: int, skipped: int, at: int, edits: Alignments
) -> tuple[int, int, int]:
    """As `_step_back`, for a transposition and the events that lie between its halves.

    Edits apply from the last to the first, so deletions follow it and insertions precede it.
    """
    last_left, last_right, i, j = left[i - 1], right[j - 1], i - 1, j - 1
    while left[i - 1] != last_right:
        i, j, at = _step_back(DELETE, i, j, skipped, at, edits)
    inserted = 0
    while right[j - inserted - 1] != last_left:
        inserted += 1
    _, _, at = _step_back(TRANSPOSE, i, j - inserted, skipped, at, edits)
    for _ in range(inserted):
        i, j, at = _step_back(INSERT, i, j, skipped, at, edits)
    return i - 1, j - 1, at


@inlined
def _walk_diagonal(
    codes: Numbers, left: int, i: int, right: int, j: int, at: int, edits: Alignments
) -> None:
    while i or j:
        edit = DELETE if i > j else INSERT
        if i == j:
            edit = _KEEP if codes[left + i - 1] == codes[right + j - 1] else SUBSTITUTE
        i, j, at = _step_back(edit, i, j, 0, at, edits)


@kernel
def _align(
    pairs: Pairs, metric: int, edges: UInt64s, trace: UInt64s, watch: Watch, edits: Alignments
) -> None:
    codes = pairs.codes
    for pair in range(pairs.size):
        (left, i, right, j), at = spans(pairs, pair), edits.offsets[pair + 1]
        if metric == HAMMING:
            _walk_diagonal(codes, left, i, right, j, at, edits)
            continue
        prefix, suffix = common_ends(codes, left, i, right, j)
        left, right, i, j = left + prefix, right + prefix, i - prefix - suffix, j - prefix - suffix
        words, strips = EDGE_WORDS * (j // WORD_BITS + 1), (i + WORD_BITS - 1) // WORD_BITS
        reset_edge(edges, j)
        # Down to the last strip and back up, with the edge above each strip in a place of its own.
        for turn in range(2 * strips - 1):
            strip = min(turn, 2 * strips - 2 - turn)
            top, edge = strip * WORD_BITS, edges[strip * words :]
            if turn < strips - 1:
                for word in range(words):
                    edge[words + word] = edge[word]
                edge = edge[words:]
            run_strip(metric, strip_of(codes, left + top), codes[right : right + j], 0, edge, trace)
            if not goes_on(watch, WORD_BITS * j):
                return
            while turn >= strips - 1 and i > top and j:
                equal = codes[left + i - 1] == codes[right + j - 1]
                edit = _last_edit(metric, trace, i, j, equal)
                if edit == TRANSPOSE:
                    i, j, at = _transpose_back(codes[left:], i, codes[right:], j, prefix, at, edits)
                else:
                    i, j, at = _step_back(edit, i, j, prefix, at, edits)
        while i or j:
            i, j, at = _step_back(DELETE if i else INSERT, i, j, prefix, at, edits)
