"""Making sequences from event rows."""

import polars as pl

from seqframe import _functions as functions
from seqframe._polars.arguments import IntoExpr, column, optional_column
from seqframe._polars.bridge import per_group, per_row
from seqframe._polars.namespace import in_namespace
from seqframe._polars.source import EventSource


@in_namespace
def sequence_agg(event: IntoExpr, time: IntoExpr, *, tiebreak: IntoExpr | None = None) -> pl.Expr:
    """Each group's events in time order, as `List(Struct{time, event})`.

    Events with equal time are one element, unless `tiebreak` orders them. Rows with a null time or
    event are skipped, and a group with no other rows gives null.

    >>> events = pl.DataFrame({"user": 1, "ts": [20, 10], "page": ["buy", "view"]})
    >>> events.group_by("user").agg(path=sf.sequence_agg("page", "ts"))["path"].to_list()
    [[{'time': 10, 'event': 'view'}, {'time': 20, 'event': 'buy'}]]
    """
    columns = column(event, "event"), column(time, "time"), optional_column(tiebreak, "tiebreak")
    return per_group(functions.building.sequence_agg, *columns)


@in_namespace
def sequence_events(sequence: IntoExpr) -> pl.Expr:
    """The events of a sequence as a plain list, without times or itemsets. Null gives null.

    >>> pl.DataFrame({"path": [[["a", "b"], ["c"]]]}).select(sf.sequence_events("path")).row(0)
    (['a', 'b', 'c'],)
    """
    return per_row(functions.building.sequence_events, column(sequence, "sequence"))


class BuildingVerbs(EventSource):
    def sequences(self) -> pl.DataFrame:
        """One row for each key, in key order, with its `sequence` as `sequence_agg` gives it."""
        return self._run(functions.building.sequences)
