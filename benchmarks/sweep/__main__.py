"""Prints milliseconds for every function and interface, with a column for each shape and size."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

import seqframe as sf
from benchmarks.measure import peak_memory
from benchmarks.sweep import page
from benchmarks.sweep.calls import Workload
from benchmarks.sweep.page import SIZES, Cell
from benchmarks.sweep.shapes import SHAPES, SHAPES_OF_ROWS

_MOST_RUNS = 3
_SECONDS_FOR_REPEATS = 1.2


def _measure(run: Callable[[], object], in_full: bool) -> tuple[float | None, int | None]:
    """The best time of a few calls, or None for a call that is refused, and its peak memory.

    Unless `in_full`, a slow call is not repeated and memory is not measured.
    """
    times: list[float] = []
    try:
        peak = peak_memory(run) if in_full else None
        while len(times) < _MOST_RUNS and (in_full or sum(times) < _SECONDS_FOR_REPEATS):
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    except (sf.LimitError, duckdb.Error) as error:
        if "LimitError" not in f"{type(error)}{error}":
            raise
        return None, None
    return min(times), peak


def _cells(shape: str, rows: int, words: list[str]) -> list[Cell]:
    return [
        Cell(function, interface, shape, rows, *_measure(run, shape == page.USUAL_SHAPE))
        for function, interface, run in Workload(SHAPES[shape](rows)).calls(shape in SHAPES_OF_ROWS)
        if any(word in f"{function} {interface}" for word in words)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of a function or interface")
    parser.add_argument("--write", action="store_true", help="rewrite docs/scaling.md")
    parser.add_argument("--resume", type=Path, help="keep results here, and skip those it has")
    arguments = parser.parse_args()
    log = arguments.resume
    cells = [Cell(*cell) for cell in json.loads(log.read_text())] if log and log.exists() else []
    _cells(arguments.shapes[0], 500, arguments.only)  # loads the kernels
    for shape in arguments.shapes:
        for rows in arguments.rows:
            if not any((cell.shape, cell.rows) == (shape, rows) for cell in cells):
                cells += _cells(shape, rows, arguments.only)
            if log:
                log.write_text(json.dumps(cells))
    print(page.all_times(cells))
    if arguments.write:
        page.write(cells)


if __name__ == "__main__":
    main()
