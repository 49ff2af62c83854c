"""A call of each function through each interface. Names in brackets are the engines' own costs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import polars as pl
import pyarrow as pa

import seqframe as sf
from tests.engines import sql_argument, sql_call

_ALL_PAIRS_ROWS = 50_000
_COLUMNS = {"by": "user_id", "time": "ts", "event": "page"}
_FITTING = {"states": 4, "max_iter": 3, "restarts": 1}


class Call(NamedTuple):
    function: str
    interface: str
    run: Callable[[], object]


def _each(names: str, *arguments: object, **options: object) -> dict[str, tuple]:
    return dict.fromkeys(names.split(), (arguments, options))


class Workload:
    """One table as event rows and as stored sequences, in both engines, and what to ask of it."""

    def __init__(self, events: pl.DataFrame) -> None:
        self.events = events.with_columns(label=pl.col("user_id").rank("dense") % 2)
        self.table = sf.EventTable(self.events, **_COLUMNS)
        self.paths = self.table.sequences().with_columns(segment=pl.int_range(pl.len()) % 10)
        self.con = self._database()
        self.common = events["page"].value_counts(sort=True)["page"].head(5).to_list()
        self.pattern = self.common[1:4]
        first_rows = sf.EventTable(events.head(5000), **_COLUMNS)
        self.chain = first_rows.fit_markov()
        self.hmm = first_rows.fit_hmm(**_FITTING)
        # In a few long sequences every pattern is frequent.
        most = 2 if self.paths.height < 20 else 4
        self.mining = {"min_support": 0.05, "min_count": 2, "max_events": most}

    def calls(self, rows_only: bool) -> Iterator[Call]:
        if not rows_only:
            yield from self._per_sequence()
            yield from self._aggregates_of_sequences()
        yield from self._aggregates_of_rows()
        yield from self._whole_table()

    def _database(self):
        con = sf.connect().register("frame", self.events).register("stored", self.paths)
        pages = self.events.schema["page"]
        if isinstance(pages, pl.Enum):
            con.execute("CREATE TYPE page AS ENUM (SELECT unnest(?))", [pages.categories.to_list()])
            con.execute("CREATE TABLE events AS SELECT * REPLACE (page::page AS page) FROM frame")
        else:
            con.execute("CREATE TABLE events AS FROM frame")
        con.execute("""
            SET enable_progress_bar = false;
            CREATE TABLE paths AS SELECT segment,
                cast_to_type(sequence, [{'time': ts, 'event': page}]) AS sequence
            FROM stored, (FROM events LIMIT 1)
        """)
        settings = {"type": "arrow", "null_handling": "special"}
        return con.create_function(
            "nothing", lambda *given: pa.nulls(len(given[0])), None, "BOOLEAN", **settings
        )

    def _sql(self, query: str) -> Callable[[], object]:
        """The whole result is made, and stays in DuckDB."""
        return lambda: self.con.execute(f"SELECT count(COLUMNS(*)) FROM ({query})").fetchall()

    def _per_sequence(self) -> Iterator[Call]:
        pairs = [[[first], [second]] for first in self.common for second in self.common]
        functions = {
            **_each("sequence_events collapse_repeats sequence_entropy format_pattern"),
            **_each("kgrams", 2),
            **_each("contains_subsequence contains_substring find_subsequence", self.pattern),
            **_each("count_subsequence funnel_depth", self.pattern, max_gap="9d"),
            **_each("matching_patterns", pairs),
            **_each("edit_distance edit_similarity lcs_length", self.common),
            **_each("edit_operations weighted_edit_distance", self.common),
            **_each("hmm_log_likelihood hmm_decode hmm_posterior", self.hmm),
            **_each("markov_log_likelihood surprise predict_next", self.chain),
        }
        yield Call("(sequences to Python)", "SQL", self._sql("SELECT nothing(sequence) FROM paths"))
        for name, (arguments, options) in functions.items():
            expression = getattr(sf, name)("sequence", *arguments, **options)
            call = sql_call(name, map(sql_argument, ("sequence", *arguments)), options)
            yield Call(name, "expression", partial(self.paths.select, expression))
            yield Call(name, "SQL", self._sql(f"SELECT {call} FROM paths"))

    def _aggregates_of_sequences(self) -> Iterator[Call]:
        functions = {
            **_each("sequential_support sequential_support_count", "sequence", self.pattern),
            **_each("frequent_patterns sequential_rules", "sequence", **self.mining),
            **_each("fit_markov", "sequence"),
            **_each("fit_hmm", "sequence", **_FITTING),
        }
        return self._aggregates("paths", "segment", ["sequence"], functions)

    def _aggregates_of_rows(self) -> Iterator[Call]:
        functions = {
            **_each("sequence_agg", "page", "ts"),
            **_each("contains_subsequence_agg", "page", "ts", self.pattern),
        }
        yield from self._aggregates("events", "user_id", ["ts", "page"], functions)
        funnel = sf.funnel_agg("ts", [pl.col("page") == step for step in self.pattern])
        written = ", ".join(f"page = {step!r}" for step in self.pattern)
        yield from self._grouped(
            "events", "user_id", "funnel_agg", funnel, f"funnel_agg(ts, [{written}])"
        )

    def _aggregates(self, source, key, columns, functions) -> Iterator[Call]:
        both = partial(self._grouped, source, key)
        listed = f"nothing(list(row({', '.join(columns)})))"
        yield from both(f"(grouping of {source})", columns, listed)
        for name, (arguments, options) in functions.items():
            call = sql_call(name, map(sql_argument, arguments), options)
            yield from both(name, getattr(sf, name)(*arguments, **options), call)

    def _grouped(self, source, key, name, expression, call) -> Iterator[Call]:
        frame = getattr(self, source)
        yield Call(name, "group-by", lambda: frame.group_by(key).agg(expression))
        yield Call(name, "SQL group-by", self._sql(f"SELECT {call} FROM {source} GROUP BY {key}"))

    def _whole_table(self) -> Iterator[Call]:
        verbs = {
            **_each("sequences variants transitions fit_markov outliers"),
            **_each("sessionize", gap="5d"),
            **_each("pattern_support", [self.pattern]),
            **_each("funnel", self.pattern),
            **_each("kgram_counts", 2),
            **_each("frequent_patterns sequential_rules", **self.mining),
            **_each("contrast_patterns", label="label", **self.mining),
            **_each("fit_hmm", **_FITTING),
            **_each("hmm_log_likelihood", self.hmm),
            **_each("markov_log_likelihood", self.chain),
        }
        if len(self.events) <= _ALL_PAIRS_ROWS:
            verbs |= _each("distance_matrix substitution_costs")
            verbs |= _each("nearest_neighbors cluster", k=2)
        transfer = self._sql("SELECT nothing(user_id, ts, page) FROM events")
        yield Call("(rows to Python)", "SQL table", transfer)
        for name, (arguments, options) in verbs.items():
            columns = ["'events'", *map(sql_argument, (*_COLUMNS.values(), *arguments))]
            yield Call(
                name, "EventTable", partial(getattr(self.table, name), *arguments, **options)
            )
            yield Call(name, "SQL table", self._sql(f"FROM {sql_call(name, columns, options)}"))
