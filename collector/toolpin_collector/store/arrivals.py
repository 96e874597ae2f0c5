"""What has arrived since each agent's traffic was last examined for changes."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa

from toolpin_collector.plausible import START
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection

# An outcome may come weeks after its session, whose rows then count as having arrived with it.
_ARRIVALS = f"""
    WITH timed AS (
        SELECT agent, coalesce({START}, imported) AS began, greatest(imported, graded) AS arrived, imported,
            coalesce(mark, 0) AS mark
        FROM traffic LEFT JOIN marks USING (agent) LEFT JOIN (
            SELECT session, max(imported) AS graded FROM traffic WHERE kind = 'outcome' GROUP BY session
        ) USING (session)
        WHERE kind = 'request'
    )
    SELECT agent, min(began) AS first, max(arrived) AS imported, count(*) AS rows,
        count(*) FILTER (imported <= mark) AS rows_by_mark, min(began) FILTER (arrived > mark) AS earliest_new
    FROM timed GROUP BY agent
"""


class Arrivals(NamedTuple):
    """When one agent's requests arrived. Its mark is the time of import up to which they were examined."""

    first: float
    imported: float
    rows: int
    rows_by_mark: int
    earliest_new: float | None  # This is the start of the earliest that arrived after the mark.


def read_arrivals(connection: Connection, marks: Mapping[str, float]) -> dict[str, Arrivals]:
    table = pa.table({"agent": pa.array(marks.keys(), pa.string()), "mark": pa.array(marks.values(), pa.float64())})
    with as_table(connection, "marks", table):
        return {row.pop("agent"): Arrivals(**row) for row in fetch(connection, _ARRIVALS).to_pylist()}
