"""Giving a DuckDB connection the SQL functions."""

from __future__ import annotations

from itertools import count
from os import PathLike
from typing import TYPE_CHECKING, Any

from seqframe._errors import InputTypeError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_registrations = count()


def connect(database: str | PathLike[str] = ":memory:", **settings: Any) -> DuckDBPyConnection:
    """`duckdb.connect(database, **settings)` with seqframe's functions registered.

    >>> sf.connect().sql("SELECT contains_subsequence(['a', 'b', 'c'], ['a', 'c'])").fetchall()
    [(True,)]
    """
    import duckdb

    return register(duckdb.connect(str(database), **settings))


def register(connection: DuckDBPyConnection) -> DuckDBPyConnection:
    """Add seqframe's functions to a connection or cursor, and return it.

    Nothing is written to the database, so it may be read-only. Each cursor needs its own call,
    and calling again does no harm.
    """
    from duckdb import DuckDBPyConnection
    from duckdb.func import FunctionNullHandling, PythonUDFType

    from seqframe._duckdb.catalog import read_catalog
    from seqframe._duckdb.udfs import callable_for

    if not isinstance(connection, DuckDBPyConnection):
        raise InputTypeError(
            f"`connection` has the type {type(connection).__name__}, but it must be a DuckDB "
            "connection or cursor. For a new one, use `sf.connect()`."
        )
    catalog = read_catalog()
    listed = "SELECT function_name FROM duckdb_functions() WHERE starts_with(function_name, '_sf_')"
    known = {name for (name,) in connection.execute(listed).fetchall()}
    # Functions belong to the database. Made on a cursor of their own they survive the user's
    # ROLLBACK, but a transaction that is already open would not see them.
    owner = connection if _in_transaction(connection) else connection.cursor()
    for function in catalog.functions:
        if function.name not in known:
            owner.create_function(
                function.name,
                callable_for(function.target),
                None,
                owner.sqltype(function.returns),
                type=PythonUDFType.ARROW,
                null_handling=FunctionNullHandling.SPECIAL,
                side_effects=function.is_volatile,
            )
    if owner is not connection:
        owner.close()
    identity = f"CREATE OR REPLACE TEMP MACRO _sf_registration() AS {next(_registrations)};"
    return connection.execute(identity + catalog.script)


def _in_transaction(connection: DuckDBPyConnection) -> bool:
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    return first == second
