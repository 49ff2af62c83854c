"""Runs of k events."""

import polars as pl

from seqframe import _functions as functions
from seqframe._polars.arguments import IntoExpr, column
from seqframe._polars.bridge import per_row
from seqframe._polars.namespace import in_namespace
from seqframe._polars.source import EventSource


@in_namespace
def kgrams(sequence: IntoExpr, k: int, *, stride: int = 1) -> pl.Expr:
    """The runs of `k` consecutive events, in order, as a list of lists of events.

    A run starts at every `stride`-th event. A sequence shorter than `k` has none, a null sequence
    gives null, and a null event keeps its place in its runs.

    >>> paths = pl.DataFrame({"path": [["a", "b", "c"], ["a"], None]})
    >>> paths.select(sf.kgrams("path", 2))["path"].to_list()
    [[['a', 'b'], ['b', 'c']], [], None]
    """
    return per_row(functions.kgrams.kgrams, column(sequence, "sequence"), k=k, stride=stride)


class KGramVerbs(EventSource):
    def kgram_counts(self, k: int, *, min_count: int = 1) -> pl.DataFrame:
        """Each `kgram` with its `occurrences`, the `sequences` that have it, and their `support`.

        Occurrences may overlap. `min_count` is the least number of sequences. Rows are ordered by
        occurrences descending, then by k-gram.

        >>> events = pl.DataFrame({"user": [1, 1, 1, 2, 2], "ts": range(5), "page": list("aaaab")})
        >>> sf.EventTable(events, by="user", time="ts", event="page").kgram_counts(2).rows()
        [(['a', 'a'], 2, 1, 0.5), (['a', 'b'], 1, 1, 0.5)]
        """
        return self._run(functions.kgrams.kgram_counts, k=k, min_count=min_count)
