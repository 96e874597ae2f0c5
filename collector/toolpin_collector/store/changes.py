"""What is remembered of each agent's changes, and what has arrived since its traffic was last examined."""

import zlib
from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa
from sqlalchemy import insert, select

from toolpin_collector.plausible import START
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.failures import recovering
from toolpin_collector.store.replacing import Replacing
from toolpin_collector.tables import CHANGES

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
    """Of one agent's requests. Its mark is the time of import up to which they were examined."""

    first: float
    imported: float
    rows: int
    rows_by_mark: int
    earliest_new: float | None  # This is the start of the earliest that arrived after the mark.


def read_arrivals(connection: Connection, marks: Mapping[str, float]) -> dict[str, Arrivals]:
    table = pa.table({"agent": pa.array(marks.keys(), pa.string()), "mark": pa.array(marks.values(), pa.float64())})
    with as_table(connection, "marks", table):
        return {row.pop("agent"): Arrivals(**row) for row in fetch(connection, _ARRIVALS).to_pylist()}


class StoredChanges:
    def __init__(self, database: Database) -> None:
        self._database, self._replacing = database, Replacing(database, CHANGES)

    def all(self) -> dict[str, bytes]:
        with recovering(self._database), self._database.statements() as connection:
            rows = connection.execute(select(CHANGES.c.agent, CHANGES.c.body)).all()
        return {agent: zlib.decompress(body) for agent, body in rows}

    def replace(self, bodies: Mapping[str, bytes | None]) -> None:
        """In one transaction. None deletes."""
        rows = [{"agent": agent, "body": zlib.compress(body, level=3)} for agent, body in bodies.items() if body]
        with self._replacing.without(CHANGES.c.agent.in_(list(bodies))) as connection:
            if rows:
                connection.execute(insert(CHANGES).values(rows))
