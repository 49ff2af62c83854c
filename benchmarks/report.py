"""Results as Markdown."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.measure import Row

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MARKER = "<!-- `python -m benchmarks --write` writes everything below. -->\n"
HEADER = (
    "| Job | seqframe | Time | Peak memory | Peer | Its time | Its memory | Ratio | Target |\n"
    "|---|---|--:|--:|---|--:|--:|--:|--:|"
)
_PACKAGES = "polars duckdb pyarrow numba chdb polars-ds rapidfuzz hmmlearn effspm seq2pat pyspark"


def line(row: Row) -> str:
    memory = megabytes(row.peak_bytes)
    if row.input_bytes and row.peak_bytes is not None:
        memory += f" ({max(row.peak_bytes, 0) / row.input_bytes:.1f}x input)"
    ratio = target = ""
    if row.peer_seconds is not None:
        times = row.peer_seconds / row.seconds
        ratio = f"{times:,.{2 if times < 2 else 1 if times < 100 else 0}f}x"
        if row.target is not None:
            target = f"{row.target:g}x" + ("" if times >= row.target else " **missed**")
    ours = row.title, row.interface, _duration(row.seconds), memory
    theirs = row.peer, _duration(row.peer_seconds), megabytes(row.peer_peak_bytes)
    return "| " + " | ".join([*ours, *theirs, ratio, target]) + " |"


def write_page(families: dict[str, list[Row]]) -> None:
    tables = [
        "\n".join([f"## {family}\n", HEADER, *map(line, rows)]) for family, rows in families.items()
    ]
    write_below(PAGE, MARKER, tables)


def write_below(page: Path, marker: str, tables: list[str]) -> None:
    """Keeps the page's own text, which ends at the marker."""
    method = page.read_text(encoding="utf-8").partition(marker)[0]
    page.write_text(method + "\n\n".join([marker + _machine(), *tables]) + "\n", encoding="utf-8")


def _machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.findall(r"model name\s*: (.*)", cpu) or [platform.machine()]
    installed = {package.name.lower(): package.version for package in distributions()}
    versions = [f"{name} {installed[name]}" for name in _PACKAGES.split() if name in installed]
    return (
        f"\n{os.cpu_count()} cores of {model[0]}{' with AVX-512' * ('avx512f' in cpu)}; "
        f"Python {platform.python_version()}, {', '.join(versions)}."
    )


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def megabytes(count: int | None) -> str:
    return "" if count is None else f"{max(count, 0) / 1e6:,.0f} MB"
