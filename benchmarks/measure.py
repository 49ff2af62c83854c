"""Timing one job, in a process of its own."""

import ctypes
import gc
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.registry import Entry, Race, SelfTimed

_MOST_RUNS = 7
_SECONDS_FOR_REPEATS = 1.5


class Measurement(NamedTuple):
    answer: Any
    seconds: float
    peak_bytes: int | None


class Row(NamedTuple):
    title: str
    interface: str
    seconds: float
    peak_bytes: int | None
    input_bytes: int | None
    peer: str
    peer_seconds: float | None
    peer_peak_bytes: int | None
    target: float | None


def run_races(races: Iterable[Race]) -> Iterator[Row]:
    measured: dict[Entry, Measurement] = {}
    for race in races:
        for entry in (race.ours, *race.peers):
            if entry not in measured:
                measured[entry] = _measure(entry, compiles=entry is race.ours)
        answer, seconds, peak = measured[race.ours]
        own = race.title, race.ours.name, seconds, peak, race.input_bytes
        if not race.peers:
            yield Row(*own, "", None, None, None)
        for peer in race.peers:
            theirs = measured[peer]
            if not _agree(answer, theirs.answer):
                raise ValueError(f"{race.title}: {peer.name} gives {theirs.answer}, not {answer}")
            yield Row(*own, peer.name, theirs.seconds, theirs.peak_bytes, peer.target)


def _measure(entry: Entry, compiles: bool) -> Measurement:
    """The best of several runs, for seqframe and the peers alike; one run of a slow peer."""
    if compiles:
        entry.run()
    before = _reset_peak_memory()
    result, seconds, peak = _timed(entry, lambda: _memory("VmHWM") - before)
    answer, spent = entry.answer(result), seconds
    del result
    for _ in range(_MOST_RUNS - 1):
        if spent > _SECONDS_FOR_REPEATS:
            break
        again = _timed(entry).seconds
        seconds, spent = min(seconds, again), spent + again
    return Measurement(answer, seconds, peak)


def _timed(entry: Entry, peak: Callable[[], int] = int) -> SelfTimed:
    start = time.perf_counter()
    result = entry.run()
    seconds = time.perf_counter() - start
    return result if isinstance(result, SelfTimed) else SelfTimed(result, seconds, peak())


def _agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, float | np.ndarray):
        same_shape = np.shape(ours) == np.shape(theirs)
        return same_shape and bool(np.allclose(ours, theirs, rtol=1e-6, atol=1e-9, equal_nan=True))
    return bool(ours == theirs)


def peak_memory(run: Callable[[], object]) -> int:
    before = _reset_peak_memory()
    run()
    return _memory("VmHWM") - before


def _reset_peak_memory() -> int:
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _memory("VmRSS")


def _memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
