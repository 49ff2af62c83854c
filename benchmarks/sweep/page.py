"""The sweep's results as Markdown."""

from collections.abc import Iterable
from typing import NamedTuple

from benchmarks import report

PAGE = report.PAGE.with_name("scaling.md")
MARKER = "<!-- `python -m benchmarks.sweep --write` writes everything below. -->\n"
SIZES = SMALL, MIDDLE, LARGE = [1_000, 1_000_000, 10_000_000]
USUAL_SHAPE = "text"

_MOST_GROWTH = 12
_LEAST_BYTES = 2e7  # a smaller peak is mostly the allocators' noise


class Cell(NamedTuple):
    function: str
    interface: str
    shape: str
    rows: int
    seconds: float | None  # None if the call is past a limit
    peak_bytes: int | None


Cells = dict[tuple[str, int], Cell]  # of one call, by shape and rows


def all_times(cells: list[Cell]) -> str:
    columns = list(dict.fromkeys((cell.shape, cell.rows) for cell in cells))
    return _table(
        [f"{shape} {rows:,}" for shape, rows in columns],
        (
            [*names, *(_milliseconds(own[each]) if each in own else "" for each in columns)]
            for names, own in _by_call(cells).items()
        ),
    )


def write(cells: list[Cell]) -> None:
    titles = [
        "1,000 rows",
        "1M",
        "10M",
        "Growth",
        "Memory at 10M",
        "Growth",
        "Slowest shape at 10M",
    ]
    rows = ([*names, *_summary(own)] for names, own in _by_call(cells).items())
    report.write_below(PAGE, MARKER, [_table(titles, rows)])


def _summary(own: Cells) -> list[str]:
    small = _milliseconds(own[USUAL_SHAPE, SMALL])
    if (USUAL_SHAPE, LARGE) not in own:
        return [small, *[""] * 6]
    middle, large = own[USUAL_SHAPE, MIDDLE], own[USUAL_SHAPE, LARGE]
    timed = (cell for cell in own.values() if cell.rows == LARGE and cell.seconds is not None)
    slowest = max(timed, key=lambda cell: cell.seconds)
    has_memory = middle.peak_bytes >= _LEAST_BYTES
    return [
        *(small, _milliseconds(middle), _milliseconds(large)),
        _growth(large.seconds / middle.seconds),
        report.megabytes(large.peak_bytes),
        _growth(large.peak_bytes / middle.peak_bytes) if has_memory else "",
        f"{_milliseconds(slowest)} ({slowest.shape})",
    ]


def _by_call(cells: list[Cell]) -> dict[tuple[str, str], Cells]:
    calls: dict[tuple[str, str], Cells] = {}
    for cell in cells:
        calls.setdefault((cell.function, cell.interface), {})[cell.shape, cell.rows] = cell
    return calls


def _table(titles: list[str], rows: Iterable[list[str]]) -> str:
    lines = [["Function", "Interface", *titles], ["---", "---", *["--:"] * len(titles)], *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def _milliseconds(cell: Cell) -> str:
    if cell.seconds is None:
        return "limit"
    return f"{1000 * cell.seconds:,.{1 if cell.seconds < 0.01 else 0}f}"


def _growth(ratio: float) -> str:
    return f"**{ratio:.0f}x**" if round(ratio) > _MOST_GROWTH else f"{ratio:.0f}x"
