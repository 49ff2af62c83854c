"""1 less the cosine between two sequences' counts of k-grams.

Dot products are sums of whole numbers, so they are exact and no order of work changes them.
"""

from dataclasses import dataclass

import numpy as np

from seqframe._data.distinct import distinct_sequences, take_sequences
from seqframe._data.kgrams import KGramIndex
from seqframe._data.sequences import UNKNOWN, Sequences
from seqframe._distance.panels import (
    Compare,
    Panel,
    Request,
    cell,
    longest_of,
    span,
    symbols_of,
)
from seqframe._runtime.arrays import Floats, Int32s, offsets_of
from seqframe._runtime.compile import kernel, subroutine
from seqframe._runtime.lanes import load_like, splat, store
from seqframe._runtime.scratch import aligned_zeros, per_thread
from seqframe._runtime.watch import Watch, goes_on

_SLOTS, _LANES = 4096, 64


@dataclass(frozen=True)
class CosineMetric:
    k: int

    dtype = np.float64
    is_symmetric = True
    gap_cost = 0.0

    def comparer(self, sequences: Sequences) -> Compare:
        grams = self._grams(sequences)
        squares = np.empty(grams.size)
        _squared_norms(grams, np.zeros(symbols_of(grams), np.int32), squares)
        slots = per_thread(lambda: np.zeros(symbols_of(grams), np.int32))
        counts = per_thread(lambda: aligned_zeros(_SLOTS, _LANES, dtype=np.float64))

        def compare(request: Request, watch: Watch) -> Panel:
            panel = Panel.of(grams, request, self.dtype)
            _fill_panel(panel, squares, slots(), counts(), watch)
            return panel

        return compare

    def _grams(self, sequences: Sequences) -> Sequences:
        """A sequence that is shorter than k is its own only k-gram."""
        k = min(self.k, longest_of(sequences) + 1)
        index = KGramIndex(k, int(sequences.codes.max(initial=0)) + 1)
        grams = index.encode(sequences)
        lengths = np.diff(grams.offsets)
        short = np.flatnonzero(lengths == 0)
        own = len(index) + distinct_sequences(take_sequences(sequences, short)).inverse
        ids = np.insert(grams.codes, grams.offsets[short], own)
        return Sequences(offsets_of(np.maximum(lengths, 1)), ids)


@kernel
def _squared_norms(grams: Sequences, counts: Int32s, squares: Floats) -> None:
    for sequence in range(len(squares)):
        ids, square = grams.codes[grams.offsets[sequence] : grams.offsets[sequence + 1]], 0
        for gram in ids:
            square += 2 * counts[gram] + 1
            counts[gram] += 1
        for gram in ids:
            counts[gram] = 0
        squares[sequence] = square


@subroutine
def _add_products(panel: Panel, first: int, is_first: bool, slots: Int32s, counts: Floats) -> None:
    lanes = splat(0, np.uint8)
    for query in range(len(panel.queries)):
        (start, length), at = span(panel, panel.queries[query]), cell(panel, query, first)
        products = (
            load_like(counts, 0, lanes) if is_first else load_like(panel.distances, at, lanes)
        )
        for event in range(start, start + length):
            slot = slots[panel.codes[event] - UNKNOWN]
            if slot:
                products += load_like(counts, slot * _LANES, lanes)
        store(panel.distances, at, products)


@kernel
def _fill_panel(panel: Panel, squares: Floats, slots: Int32s, counts: Floats, watch: Watch) -> None:
    """`counts[slot, lane]` counts the k-grams of 64 targets, or of as many events as fit at a time.

    A query adds up the row of each of its k-grams. Row 0 stays zero.
    """
    for first in range(panel.start, panel.stop, _LANES):
        count = min(_LANES, panel.stop - first)
        event, lane = panel.offsets[first], 0
        while event < panel.offsets[first + count]:
            start, used = event, 0
            while event < panel.offsets[first + count] and used < _SLOTS - 1:
                lane += event == panel.offsets[first + lane + 1]  # no target is empty
                gram = panel.codes[event] - UNKNOWN
                if slots[gram] == 0:
                    used += 1
                    slots[gram] = used
                counts[slots[gram], lane] += 1
                event += 1
            _add_products(panel, first, start == panel.offsets[first], slots, counts)
            for slot in range(1, used + 1):
                store(counts, slot * _LANES, load_like(counts, 0, splat(0, np.uint8)))
            for counted in range(start, event):
                slots[panel.codes[counted] - UNKNOWN] = 0
            if not goes_on(watch, 0):
                return
        others = squares[first : first + count]
        for query in range(len(panel.queries)):
            row, square = (
                panel.distances[query, first - panel.start :],
                squares[panel.queries[query]],
            )
            for at in range(count):
                row[at] = max(1 - row[at] / np.sqrt(square * others[at]), 0.0)
