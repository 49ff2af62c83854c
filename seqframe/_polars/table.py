"""EventTable: the verbs of every family on one table."""

from seqframe._polars.building import BuildingVerbs
from seqframe._polars.clusters import ClusterVerbs
from seqframe._polars.distance import DistanceVerbs
from seqframe._polars.kgrams import KGramVerbs
from seqframe._polars.matching import MatchingVerbs
from seqframe._polars.mining import MiningVerbs
from seqframe._polars.models import ModelVerbs
from seqframe._polars.neighbors import NeighborVerbs
from seqframe._polars.paths import PathVerbs
from seqframe._polars.scores import ScoreVerbs


class EventTable(
    BuildingVerbs,
    MatchingVerbs,
    PathVerbs,
    MiningVerbs,
    DistanceVerbs,
    NeighborVerbs,
    ClusterVerbs,
    ModelVerbs,
    ScoreVerbs,
    KGramVerbs,
):
    """A table with a row for each event, in any order: the fastest route to a whole-table answer.

    `frame` is a Polars DataFrame or LazyFrame, or anything with an Arrow stream. `by` is the column
    or columns that tell sequences apart; `time=None` takes the row order, and an event's position
    in its sequence as its time; `tiebreak` orders events with equal time. Each verb reads the frame
    anew, and skips rows with a null key, time or event, with a warning.

    >>> events = pl.DataFrame({"user": [1, 1, 2], "ts": [1, 2, 1], "page": ["view", "buy", "view"]})
    >>> table = sf.EventTable(events, by="user", time="ts", event="page")
    >>> table
    EventTable(3 rows, by={'user': Int64}, time={'ts': Int64}, event={'page': String})
    >>> table.pattern_support([["view", "buy"]]).rows()
    [([['view'], ['buy']], 1, 0.5)]
    """

    def __repr__(self) -> str:
        """The columns with their types. A frame that is lazy is not read."""
        keys = ", ".join(
            f"{name!r}: {dtype.base_type()}" for name, dtype in self._key_schema.items()
        )
        parts = [f"by={{{keys}}}"]
        for role, expr in self._columns.items():
            roots = ", ".join(map(repr, dict.fromkeys(expr.meta.root_names())))
            dtype = self._schema[role].base_type()
            parts.append(f"{role}={{{roots}: {dtype}}}" if roots else f"{role}=None")
        rows = "lazy" if self._frame.height is None else f"{self._frame.height:,} rows"
        return f"EventTable({rows}, {', '.join(parts)})"
