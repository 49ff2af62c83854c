"""The most probable symbols, given the shares of the states.

No symbol is more probable than in the state that emits it most, its peak. So symbols are tried by
falling peak, until none that is left can earn a place.
"""

from typing import NamedTuple

import numpy as np

from seqframe._models.ranking import Ranking, offer
from seqframe._runtime.arrays import Floats, Int64s
from seqframe._runtime.compile import kernel

_MOST_SHARES = 1.0001  # their sum, for transitions that sum to 1 only within rounding


class ByPeak(NamedTuple):
    codes: Int64s
    peaks: Floats
    emission: Floats  # a row of states for each of `codes`

    @classmethod
    def of(cls, emission: Floats) -> "ByPeak":
        peaks = emission.max(axis=0)
        codes = np.argsort(-peaks, kind="stable")
        return cls(codes, peaks[codes], np.ascontiguousarray(emission.T[codes]))


@kernel
def rank_emissions(shares: Floats, symbols: ByPeak, ranking: Ranking) -> None:
    last_place = ranking.codes.shape[1] - 1
    for row in range(len(shares)):
        for turn in range(len(symbols.codes)):
            if symbols.peaks[turn] * _MOST_SHARES <= ranking.probabilities[row, last_place]:
                break
            chance = 0.0
            for state in range(shares.shape[1]):
                chance += shares[row, state] * symbols.emission[turn, state]
            offer(ranking, row, symbols.codes[turn], chance)
