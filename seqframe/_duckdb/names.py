"""Slips with column names that DuckDB lets through, and that would give a wrong answer."""

import re

from seqframe._errors import SeqframeError
from seqframe._options.checks import suggest

_TEXT = r"'(?:[^']|'')*'"
_ONLY_TEXT = re.compile(
    rf"{_TEXT}|(?:\"row\"|struct_pack|list_value)\((?:(?:\w+ := )?{_TEXT}(?:, )?)+\)"
)


def check_are_columns(written: dict[str, str], columns: list[str]) -> None:
    """`written` has each argument of a table macro as DuckDB prints it."""
    for name, text in written.items():
        if _ONLY_TEXT.fullmatch(text):
            word = text.split("'")[1]
            remedy = f"Write {word} without quotes." if word in columns else suggest(word, columns)
            raise SeqframeError(
                f"`{name}` is the constant text '{word}', not a column. In SQL, single quotes make "
                f"text, and `user` is the login name unless it is a column. {remedy}"
            )
        if text == "NULL" and name in ("key", "time", "event"):
            raise SeqframeError(f"`{name}` is NULL. Name a column: SQL tables have no row order.")


def check_key_names(keys: list[str], results: list[str]) -> None:
    """DuckDB would rename the result's column, so that its name means the key."""
    for name in keys:
        if name.lower() in results:
            raise SeqframeError(
                f"`key` has the column {name!r}, and so has the result. Give the key another name: "
                f'struct_pack(id := "{name}").'
            )
