"""Calling the Arrow functions from Polars. All of Polars' quirks live here."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from seqframe import _functions as functions
from seqframe._errors import InputTypeError, LimitError, SeqframeError

if TYPE_CHECKING:
    import pyarrow as pa

    from seqframe._options.matching import Pattern, Symbol

    # An expression, an Arrow constant of one row, or None for an absent column.
    Argument: TypeAlias = pl.Expr | pa.Array | None

IntoExpr: TypeAlias = pl.Expr | pl.Series | str

_CATEGORIES = (pl.Categorical, pl.Enum)
_WIDE_INTEGERS = (pl.Int128, pl.UInt128)
_WIDE_DECIMAL = pl.Decimal(38, 0)  # which stands in for them


def column(value: IntoExpr, name: str) -> pl.Expr:
    if isinstance(value, str):
        return pl.col(value)
    if isinstance(value, pl.Series):
        return pl.lit(value)
    if isinstance(value, pl.DataFrame | pl.LazyFrame):
        raise InputTypeError(
            f"`{name}` must be a column name or an expression, not a frame. Use the function "
            "inside `frame.select(...)`, or the method of `sf.EventTable(frame, ...)`."
        )
    if not isinstance(value, pl.Expr):
        raise InputTypeError(
            f"`{name}` must be a column name or an expression, got {reprlib.repr(value)}."
        )
    return value


def optional_column(value: IntoExpr | None, name: str) -> pl.Expr | None:
    return None if value is None else column(value, name)


def pattern_argument(value: IntoExpr | Pattern, name: str = "pattern") -> Argument:
    """A column of patterns, or one pattern: written in Python, or a cell of a frame, a Series."""
    is_cell = isinstance(value, pl.Series) and _depth(value.dtype) < 2
    if isinstance(value, IntoExpr) and not is_cell:
        return column(value, name)
    return pattern_constant(value, name)


def pattern_constant(value: object, name: str) -> pa.Array:
    from seqframe._data.symbols import patterns_from_python

    return patterns_from_python([_ordered(value, name)], name)


def patterns_constant(values: Iterable[Pattern] | pl.Series, name: str = "patterns") -> pa.Array:
    """Many patterns, written in Python or taken from a mined frame, as one constant."""
    from seqframe._data.arrow import one_chunk
    from seqframe._data.symbols import NOT_PATTERNS, patterns_from_python, python_list

    if isinstance(values, pl.Series):
        # As text, since the events' Enum need not list these symbols.
        as_text = _replace(values.dtype, _CATEGORIES, pl.String())
        return one_chunk(to_arrow(values.cast(as_text).implode()))
    listed = python_list(_ordered(values, name), name, "patterns")
    if listed and isinstance(listed[0], str | bytes | int):
        raise InputTypeError(NOT_PATTERNS)
    return _one_row(patterns_from_python([_ordered(each, name) for each in listed], name))


def _ordered(value: object, name: str) -> object:
    """Refuse what Python can iterate, but not in the order of steps or events."""
    if isinstance(value, set | frozenset):
        raise InputTypeError(f"`{name}` is given a set, which has no order. Give a list.")
    if isinstance(value, pl.DataFrame):
        raise InputTypeError(f'`{name}` is given a frame. Take a column, such as ["pattern"].')
    return value


def sequence_argument(value: IntoExpr | Sequence[Symbol], name: str) -> Argument:
    """A column of sequences, or one plain sequence written in Python."""
    from seqframe._data.symbols import symbols_from_python

    if isinstance(value, IntoExpr):
        return column(value, name)
    return _one_row(symbols_from_python(_ordered(value, name), name))


def _one_row(values: pa.Array) -> pa.Array:
    import numpy as np

    from seqframe._data.arrow import make_list

    return make_list(np.array([0, len(values)]), values)


def per_row(function: Callable[..., pa.Array], *arguments: Argument, **options: Any) -> pl.Expr:
    """An expression that calls `function` on batches of rows, on several threads."""
    return _expression(
        arguments, lambda arrays: functions.calling.map_rows(function, arrays, options)
    )


def per_group(function: Callable[..., pa.Array], *arguments: Argument, **options: Any) -> pl.Expr:
    """An aggregate: `function` gets each expression as lists, for batches of groups."""
    return per_row(_on_matched_rows(function, arguments), *map(_imploded, arguments), **options)


def all_groups(function: Callable[..., pa.Array], *arguments: Argument, **options: Any) -> pl.Expr:
    """As `per_group`, in one call, for a function that shares its work among threads itself."""
    from seqframe._data.arrow import one_chunk

    matched = _on_matched_rows(function, arguments)

    def call(arrays: list[Any]) -> pa.Array:
        return matched(
            *(None if array is None else one_chunk(array) for array in arrays), **options
        )

    return _expression([_imploded(argument) for argument in arguments], call)


def _on_matched_rows(
    function: Callable[..., pa.Array], arguments: Sequence[Argument]
) -> Callable[..., pa.Array]:
    """Polars implodes each expression by itself, so their groups may differ in length."""
    from seqframe._data.aggregate import matched_rows

    places = [at for at, argument in enumerate(arguments) if isinstance(argument, pl.Expr)]

    def call(*arrays: pa.Array | None, **options: Any) -> pa.Array:
        matched = dict(zip(places, matched_rows([arrays[at] for at in places]), strict=True))
        return function(*(matched.get(at, array) for at, array in enumerate(arrays)), **options)

    return call


def _imploded(argument: Argument) -> Argument:
    # With every input imploded, Polars makes one call for all groups instead of one for each.
    return argument.implode() if isinstance(argument, pl.Expr) else argument


def _expression(
    arguments: Sequence[Argument],
    call: Callable[[list[Any]], pa.Array | pa.ChunkedArray],
) -> pl.Expr:
    from seqframe._runtime.threads import use_threads

    def run(inputs: Sequence[pl.Series]) -> pl.Series:
        _check_lengths(inputs)
        remaining = iter(inputs)
        arrays = [to_arrow(next(remaining)) if isinstance(a, pl.Expr) else a for a in arguments]
        try:
            with use_threads(pl.thread_pool_size()):
                result = call(arrays)
        except MemoryError as error:  # Polars cannot pass on NumPy's, and raises a TypeError
            raise MemoryError(str(error)) from None
        return from_arrow(result, [series.dtype for series in inputs]).alias(inputs[0].name)

    def plan(inputs: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        # A run on no rows gives the result's type, and any error of type or option, at plan time.
        dtype = run([pl.Series(dtype=dtype) for _, dtype in inputs]).dtype
        return pl.map_batches([expr for expr, _ in inputs], run, dtype, is_elementwise=True)

    return pl.pipe_with_dtype([a for a in arguments if isinstance(a, pl.Expr)], plan)


def _check_lengths(inputs: Sequence[pl.Series]) -> None:
    """Kernels trust their columns to be equally long, and Polars does not check it."""
    if len({len(series) for series in inputs} - {1}) > 1:
        lengths = " and ".join(f"{len(series):,}" for series in inputs)
        raise SeqframeError(
            f"The arguments have {lengths} rows, but each must have a value for every row or one "
            "for all. Filter the frame, not one argument."
        )


def to_arrow(series: pl.Series) -> pa.ChunkedArray:
    """Without a copy: `Series.to_arrow` would rewrite every string."""
    import pyarrow as pa

    leaves = _leaves(series.dtype)
    if pl.Object in leaves:
        raise InputTypeError(
            f"The column {series.name!r} holds Python objects. Convert them to text or integers."
        )
    if pl.Int128 in leaves or pl.UInt128 in leaves:  # Arrow has no such integers
        try:
            series = series.cast(_replace(series.dtype, _WIDE_INTEGERS, _WIDE_DECIMAL))
        except pl.exceptions.InvalidOperationError:
            raise LimitError(
                f"The column {series.name!r} holds an integer of more than 38 digits. Cast it to "
                "text."
            ) from None
    return pa.chunked_array(series)


def from_arrow(array: pa.Array | pa.ChunkedArray, sources: Sequence[pl.DataType]) -> pl.Series:
    """A result, in which symbols get back the Enum or Categorical that they came in.

    `sources` has the type of the events first and that of the tiebreak, if any, last.
    """
    import pyarrow as pa

    chunks = getattr(array, "chunks", None) or [array]
    dtype = imported = pl.Series(pa.nulls(0, array.type)).dtype
    leaves = [leaf for source in sources for leaf in _leaves(source)]
    if categories := [leaf for leaf in leaves if isinstance(leaf, _CATEGORIES)]:
        dtype = _replace(dtype, _CATEGORIES, categories[0], categories[-1])
    # Chunk by chunk, since Polars would otherwise copy them all into one.
    parts = map(pl.Series, chunks) if dtype == imported else _imported_as(dtype, chunks)
    series = pl.concat(parts, rechunk=False)
    if wide := [leaf for leaf in leaves if isinstance(leaf, _WIDE_INTEGERS)]:
        return series.cast(_replace(dtype, (_WIDE_DECIMAL,), wide[0], wide[-1]))
    return series


def _imported_as(dtype: pl.DataType, chunks: Sequence[pa.Array]) -> list[pl.Series]:
    """Polars' own Arrow schema names the categories. A cast would look up each row's text."""
    import pyarrow as pa

    schema = pa.table(pl.DataFrame(schema={"result": dtype})).schema
    tables = (pa.table([chunk.cast(schema.types[0])], schema=schema) for chunk in chunks)
    return [pl.DataFrame(table).to_series() for table in tables]


def _depth(dtype: Any) -> int:
    return 1 + _depth(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else 0


def _leaves(dtype: Any) -> list[pl.DataType]:
    if isinstance(dtype, pl.List | pl.Array):
        return _leaves(dtype.inner)
    if isinstance(dtype, pl.Struct):
        events_first = sorted(dtype.fields, key=lambda field: field.name != "event")
        return [leaf for field in events_first for leaf in _leaves(field.dtype)]
    return [dtype]


def _replace(dtype: Any, old: tuple[Any, ...], new: pl.DataType, tiebreak: Any = None) -> Any:
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_replace(dtype.inner, old, new, tiebreak))
    if isinstance(dtype, pl.Struct):
        own = {"tiebreak": tiebreak or new}
        return pl.Struct(
            {f.name: _replace(f.dtype, old, own.get(f.name, new), tiebreak) for f in dtype.fields}
        )
    return new if dtype in old else dtype
