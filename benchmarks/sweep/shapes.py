"""Event tables of a given number of rows, each awkward in one way."""

from collections.abc import Callable

import polars as pl

from benchmarks.inputs import event_table

KEY, PAGE = pl.col("user_id"), pl.col("page")


def _table(rows: int, symbols: int = 200) -> pl.DataFrame:
    return event_table(rows, symbols, seed=1)


def _changed(**columns: pl.Expr) -> Callable[[int], pl.DataFrame]:
    return lambda rows: _table(rows).with_columns(**columns)


_SIXTEEN_BYTES = (KEY.hash(1) | pl.lit(2**63, pl.UInt64)).cast(pl.String).str.slice(3, 16)

SHAPES: dict[str, Callable[[int], pl.DataFrame]] = {
    "text": _table,
    "enum": _changed(page=PAGE.cast(pl.Enum([f"page_{n}" for n in range(200)]))),
    "integer": _changed(page=PAGE.str.slice(5).cast(pl.Int32)),
    "prefixed": _changed(page="/shop/catalogue/department/aisle/" + PAGE),
    "text keys": _changed(user_id=pl.format("customer number {}", KEY)),
    "UUID keys": _changed(user_id=_SIXTEEN_BYTES.cast(pl.Binary)),
    "5 symbols": lambda rows: _table(rows, symbols=5),
    "500k symbols": lambda rows: _table(rows, symbols=500_000),
    "long": lambda rows: _table(rows).with_columns(KEY % max(2, rows // 1_000_000)),
    "sorted": lambda rows: _table(rows).sort("user_id", "ts"),
}
SHAPES_OF_ROWS = {"text keys", "UUID keys", "sorted"}  # whose sequences are those of "text"
