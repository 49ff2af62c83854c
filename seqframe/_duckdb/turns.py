"""Letting DuckDB's threads stand aside when they only get in each other's way.

Each chunk of a table passes through Python. When the work on it is cheap, threads spend more time
handing the GIL to each other than working, and one alone is quicker than two; when it is dear, as
in decoding Parquet, all are needed. So a thread tries standing aside, and stays there for as long
as chunks arrive no slower without it.

The thread that runs the query never does. It is the quickest, because DuckDB's own threads get a
new Python thread state for each call. That also tells them apart: they lose `threading.local`.
"""

import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

# Chunks, of all threads, from one trial to the next. The first comes soon; after that a thread has
# time to finish its row group, for which a result in order may be waiting.
_FIRST_PATIENCE, _PATIENCE, _LONGEST_PATIENCE = 24, 128, 2048
_LONGEST_STAY = 0.3
# Each look at the pace takes the GIL from a working thread, so the naps between looks grow.
_FIRST_NAP, _NAP_SHARE = 0.002, 1 / 32
_PAUSE = 0.02  # a longer wait for a chunk is dear work, or the time between two queries


class _Mark(NamedTuple):
    chunks: int
    seconds: float


@dataclass
class _Watch:
    """What one thread has seen since its last trial."""

    since: _Mark
    latest: float
    own_chunks: int = 0
    patience: int = _FIRST_PATIENCE


class Turns:
    """For the calls of one function on one connection."""

    def __init__(self) -> None:
        self._chunks = 0
        self._watches: dict[int, _Watch] = {}
        self._local = threading.local()

    def are_shared(self) -> bool:
        """Whether chunks are coming quickly on several threads, so that no core is idle."""
        recent = time.perf_counter() - _PAUSE
        return sum(watch.latest > recent for watch in list(self._watches.values())) > 1

    def after_chunk(self) -> None:
        self._chunks += 1
        thread, now = threading.get_ident(), time.perf_counter()
        watch = self._watches.get(thread)
        if watch is None or now - watch.latest > _PAUSE:
            self._watches[thread], self._local.lasts = _Watch(self._mark(), now), True
            return
        watch.own_chunks, watch.latest = watch.own_chunks + 1, now
        chunks = self._chunks - watch.since.chunks
        if chunks < watch.patience or hasattr(self._local, "lasts"):
            return
        share = watch.own_chunks / chunks
        if share < 7 / 8:  # other threads take part
            # A thread is worth having if it adds a quarter of what it does.
            helped = self._stand_aside(self._pace(watch.since) * (1 - share / 4))
            watch.patience = _PATIENCE if helped else min(2 * watch.patience, _LONGEST_PATIENCE)
        watch.since, watch.own_chunks = self._mark(), 0
        watch.latest = watch.since.seconds

    def _stand_aside(self, least_pace: float) -> bool:
        """Returns when the others fall behind, and tells whether they kept up for a while."""
        start = since = self._mark()
        while (stayed := since.seconds - start.seconds) < _LONGEST_STAY:
            time.sleep(_FIRST_NAP + _NAP_SHARE * stayed)
            # One slow nap is no reason to return, but a pace that has halved is.
            if self._pace(start) < least_pace or 2 * self._pace(since) < least_pace:
                break
            since = self._mark()
        return stayed > 2 * _FIRST_NAP

    def _mark(self) -> _Mark:
        return _Mark(self._chunks, time.perf_counter())

    def _pace(self, since: _Mark) -> float:
        return (self._chunks - since.chunks) / (time.perf_counter() - since.seconds)
