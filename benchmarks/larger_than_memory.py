"""Four jobs on Parquet tables of 20M and 200M rows, in both engines, under a cap on memory.

    python -m benchmarks.larger_than_memory FOLDER [--rows 20 200] [--jobs mining] [--check]

The tables are written to FOLDER once (2.3 GB). Each job runs in a fresh process, which is killed if
its resident memory passes the cap, after a run on a small table that loads its kernels. The
engines' answers must agree; with `--check`, also with group-by expressions on the table in memory.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

import seqframe as sf

CAP_BYTES = 4 * 10**9
FILE_ROWS = 5_000_000
PAGES = [f"page_{number}" for number in range(200)]
STEPS = ["page_1", "page_4", "page_9"]
YEAR = 365 * 86_400 * 10**6


def write_table(folder: Path, rows: int) -> str:
    """Rows in no order: 20 events a user, Zipf-distributed pages, microseconds over a year."""
    folder = folder / str(rows)
    folder.mkdir(parents=True, exist_ok=True)
    weights = 1 / np.arange(1, len(PAGES) + 1)
    for start in range(0, rows, FILE_ROWS):
        if (path := folder / f"{start}.parquet").exists():
            continue
        generator, size = np.random.default_rng(start), min(FILE_ROWS, rows - start)
        ticks = 1_700_000_000 * 10**6 + generator.integers(0, YEAR, size)
        pages = generator.choice(len(PAGES), size, p=weights / weights.sum())
        columns = {
            "user_id": generator.integers(0, rows // 20, size),
            "ts": pl.Series(ticks).cast(pl.Datetime("us")),
            "page": pl.Series(PAGES).gather(pages),
        }
        pl.DataFrame(columns).write_parquet(path)
    return str(folder / "*.parquet")


def _model() -> sf.HMM:
    draw = np.random.default_rng(0).dirichlet
    return sf.HMM(draw(np.ones(8)), draw(np.ones(8), 8), draw(np.ones(len(PAGES)), 8), PAGES)


def in_polars(job: str, files: str) -> pl.Series:
    table = sf.EventTable(pl.scan_parquet(files), by="user_id", time="ts", event="page")
    jobs: dict[str, Callable[[], pl.Series]] = {
        "support": lambda: table.pattern_support([STEPS])["support"],
        "funnel": lambda: table.funnel(STEPS, max_span="90d")["count"],
        "mining": lambda: table.frequent_patterns(min_support=0.05)["count"],
        "scoring": lambda: table.hmm_log_likelihood(_model())["log_likelihood"],
    }
    return jobs[job]()


def in_sql(job: str, files: str) -> pl.Series:
    rows = "($files, user_id, ts, page"
    queries = {
        "support": f"SELECT support FROM pattern_support{rows}, [{STEPS}])",
        "funnel": f"SELECT count FROM funnel{rows}, {STEPS}, max_span := INTERVAL 90 DAY)",
        "mining": f"SELECT count FROM frequent_patterns{rows}, min_support := 0.05)",
        "scoring": f"SELECT log_likelihood FROM hmm_log_likelihood{rows}, getvariable('model'))",
    }
    con = sf.connect(config={"memory_limit": "500MB"})
    con.execute("SET VARIABLE model = ?", [_model().to_json()])
    return con.sql(queries[job], params={"files": files}).pl().to_series()


def in_memory(job: str, files: str) -> pl.Series:
    paths = pl.read_parquet(files).group_by("user_id").agg(path=sf.sequence_agg("page", "ts"))
    depth = sf.funnel_depth("path", STEPS, max_span="90d").value_counts(name="n")
    if job == "mining":  # a large table is mined in parts, so the matcher recounts the patterns
        table = sf.EventTable(pl.scan_parquet(files), by="user_id", time="ts", event="page")
        patterns = table.frequent_patterns(min_support=0.05)["pattern"]
        found = paths.select(sf.matching_patterns("path", patterns).explode().drop_nulls())
        return pl.Series(np.bincount(found["path"]))
    if job == "funnel":
        reached = paths.select(depth).unnest("path").sort("path")["n"]
        return reached.cum_sum(reverse=True)[1:]
    expressions = {
        "support": sf.sequential_support("path", STEPS),
        "scoring": sf.hmm_log_likelihood("path", _model()).sort_by("user_id"),
    }
    return paths.select(expressions[job]).to_series()


ENGINES = {"polars": in_polars, "duckdb": in_sql}
JOBS = ["support", "funnel", "mining", "scoring"]


def _measure(engine: str, job: str, warm_up: str, files: str, results: Connection) -> None:
    ENGINES[engine](job, warm_up)
    start = time.perf_counter()
    answer = ENGINES[engine](job, files)
    seconds = time.perf_counter() - start
    status = Path("/proc/self/status").read_text()
    peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    results.send((answer.to_numpy(), seconds, peak))


def under_the_cap(*arguments: str) -> Any:
    context = multiprocessing.get_context("spawn")
    results, sender = context.Pipe(duplex=False)
    process = context.Process(target=_measure, args=(*arguments, sender), daemon=True)
    process.start()
    sender.close()
    watched = psutil.Process(process.pid)
    while not results.poll(0.02):
        if watched.memory_info().rss > CAP_BYTES:
            process.kill()
            raise SystemExit(f"{arguments[:2]} passed the cap of {CAP_BYTES / 1e9:g} GB")
    return results.recv()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 200], help="in millions")
    parser.add_argument("--jobs", nargs="*", default=JOBS, choices=JOBS)
    parser.add_argument("--engines", nargs="+", default=[*ENGINES], choices=ENGINES)
    parser.add_argument("--check", action="store_true", help="compare with group-by expressions")
    arguments = parser.parse_args()
    warm_up = write_table(arguments.folder, 100_000)
    tables = {rows: write_table(arguments.folder, rows * 10**6) for rows in arguments.rows}
    print("| Job | Engine | Rows | Time | Peak memory |\n|---|---|--:|--:|--:|")
    for job in arguments.jobs:
        for rows, files in tables.items():
            answers = [in_memory(job, files).to_numpy()] if arguments.check else []
            for engine in arguments.engines:
                answer, seconds, peak = under_the_cap(engine, job, warm_up, files)
                answers.append(answer)
                np.testing.assert_allclose(answer, answers[0], rtol=1e-12)
                print(
                    f"| {job} | {engine} | {rows}M | {seconds:.2f} s | {peak / 1e9:.2f} GB |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
