"""Letting DuckDB's threads stand aside when they only get in each other's way.

Each chunk of a table passes through Python. When the scan is cheap, threads spend more time handing
the GIL to each other than working, and one alone is twice as fast as two; when it is dear, as in
decoding Parquet, all are needed. So a thread tries standing aside, and stays there for as long as
chunks arrive no slower without it.
"""

import threading
import time
from typing import NamedTuple

_TRIAL_CHUNKS = 64  # over which a thread measures the pace while it takes part
_LONGEST_PATIENCE = 2048  # chunks between trials, once they keep failing
# Each look at the pace takes the GIL from a working thread, so the naps between them grow.
_FIRST_NAP, _LONGEST_NAP, _NAP_GROWTH = 0.003, 0.02, 1.1


class _Mark(NamedTuple):
    chunks: int
    seconds: float


class _Watch(threading.local):
    """What one thread has seen since its last trial."""

    since: _Mark | None = None
    own_chunks = 0
    patience = _TRIAL_CHUNKS


class Turns:
    def __init__(self) -> None:
        self._chunks = 0
        self._watch = _Watch()

    def after_chunk(self) -> None:
        self._chunks += 1
        watch = self._watch
        watch.own_chunks += 1
        if watch.since is not None:
            chunks = self._chunks - watch.since.chunks
            if chunks < watch.patience:
                return
            has_company = 8 * watch.own_chunks <= 7 * chunks
            if has_company and self._stand_aside(self._pace(watch.since)):
                watch.patience = _TRIAL_CHUNKS
            elif has_company:
                watch.patience = min(2 * watch.patience, _LONGEST_PATIENCE)
        watch.since, watch.own_chunks = self._mark(), 0

    def _stand_aside(self, shared_pace: float) -> bool:
        """Returns when the others fall behind, and tells whether they kept up for a while."""
        nap, naps = _FIRST_NAP, 0
        while True:
            since = self._mark()
            time.sleep(nap)
            if self._pace(since) < shared_pace:
                return naps > 1
            nap, naps = min(nap * _NAP_GROWTH, _LONGEST_NAP), naps + 1

    def _mark(self) -> _Mark:
        return _Mark(self._chunks, time.perf_counter())

    def _pace(self, since: _Mark) -> float:
        return (self._chunks - since.chunks) / (time.perf_counter() - since.seconds)
