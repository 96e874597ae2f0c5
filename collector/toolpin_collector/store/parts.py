"""Cutting an agent that is too large for memory into parts, and drawing a sample of it. No session is ever cut."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from toolpin_collector.components import components
from toolpin_collector.rows import Sample, Traffic
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection

ROWS_A_PART = 100_000
# A small cohort, such as staging, would vanish from an even sample. So the largest few each get this much, if they can.
_LEAST_ROWS, _LEAST_SESSIONS, _MOST_STRATA = 5_000, 200, 12
_MOST_EXPERIMENTS = 4  # The busiest of those that had a session on the last day share a sample of their own.
# Rows under one key stay together, and so do keys that share any tie by which linking might join their rows.
_KEY = "coalesce(parent_session, session, trace, session_key, id)"
_TIES = ("id", "nullif(request_id, id)", "previous", "trace", "CASE WHEN session IS NULL THEN session_key END")
_EDGES = """
    SELECT DISTINCT key, least FROM ({ties})
    JOIN (SELECT tie, min(key) AS least FROM ({ties}) GROUP BY tie HAVING min(key) <> max(key)) USING (tie)
"""
_MEMBERS = """
    CREATE TEMP TABLE members AS WITH sized AS (
        SELECT coalesce(root, key) AS root, count(*) AS size, min(start) AS first, max(start) AS last,
            count(start) < count(*) AS undated, max(experiment) AS experiment,
            hash(max((coalesce(uncached, 0) + coalesce(cache_read, 0), hash(model)))[2], max(environment)) AS stratum
        FROM ({own}) LEFT JOIN roots USING (key) GROUP BY ALL HAVING bool_or(kind = 'request')
    ), strata AS (
        SELECT stratum, row_number() OVER (ORDER BY sum(size) DESC, stratum) <= $strata AS large,
            sum(size) * $sample_rows / sum(sum(size)) OVER () AS share
        FROM sized GROUP BY stratum
    ), active AS (
        SELECT experiment FROM sized WHERE experiment IS NOT NULL GROUP BY experiment
        QUALIFY coalesce(max(first) >= max(max(first)) OVER () - 86400, true)
        ORDER BY count(*) DESC, experiment LIMIT $experiments
    ), placed AS (
        SELECT root, first, last, undated,
            CAST(sum(size) OVER (ORDER BY first, root) - 1 AS BIGINT) // $part_rows AS part,
            sum(size) OVER drawn <= greatest(share, $least_rows * large::INT)
                OR large AND count(*) OVER drawn <= $least_sessions AS sampled,
            experiment IN (FROM active) AS tried,
            sum(size) OVER (PARTITION BY experiment ORDER BY hash(root))
                * (SELECT count(*) FROM active) <= $sample_rows AS fits
        FROM sized JOIN strata USING (stratum) WINDOW drawn AS (PARTITION BY stratum ORDER BY hash(root))
    )
    SELECT coalesce(key, root) AS key, placed.* EXCLUDE (root) FROM placed LEFT JOIN roots USING (root) ORDER BY part
"""


class Parts:
    """Each part holds the sessions that began in one stretch of time, so that fetching it skips most of the store."""

    def __init__(self, connection: Connection, own: str, agent: str) -> None:
        self._connection, self._own, self._agent = connection, own, agent

    def __iter__(self) -> Iterator[pa.Table]:
        query = "SELECT part, min(first) AS first, max(last) AS last, bool_or(undated) AS undated FROM members"
        for part in fetch(self._connection, f"{query} GROUP BY part ORDER BY part").to_pylist():
            during = "start BETWEEN $first AND $last"
            if part.pop("undated"):
                during += " OR start IS NULL"
            yield self._rows("part = $part", during, **part)

    def sample(self, as_traffic: Callable[[pa.Table], Traffic], searches: bool, last_import: float) -> Sample:
        """Active experiments get a sample of their own. Their part of the agent's would show harm too late."""
        tried = self._rows("tried AND fits", "true")
        query = "SELECT coalesce(bool_and(fits), true) AS whole FROM members WHERE tried"
        return Sample(
            **vars(as_traffic(self._rows("sampled", "true"))),
            parts=map(as_traffic, self),
            searches=searches,
            last_import=last_import,
            experiment=as_traffic(tried) if len(tried) else None,
            experiment_is_whole=fetch(self._connection, query)["whole"][0].as_py(),
        )

    def _rows(self, members: str, during: str, **values: float | None) -> pa.Table:
        chosen = f"({during}) AND key IN (SELECT key FROM members WHERE {members})"
        query = f"SELECT * EXCLUDE (key, owner) FROM ({self._own}) WHERE {chosen}"
        return fetch(self._connection, query, agent=self._agent, **values)


@contextmanager
def in_parts(connection: Connection, rows: str, agent: str, sample_rows: int) -> Iterator[Parts]:
    """`rows` is SQL for the rows of the period, each with its `owner`."""
    own = f"SELECT *, {_KEY} AS key FROM ({rows}) WHERE owner = $agent"
    ties = " UNION ALL ".join(f"SELECT key, {tie} AS tie FROM ({own}) WHERE tie IS NOT NULL" for tie in _TIES)
    edges = fetch(connection, _EDGES.format(ties=ties), agent=agent)
    keys, roots = components(edges["key"].to_numpy(), edges["least"].to_numpy())
    with as_table(connection, "roots", pa.table({"key": keys, "root": roots})):
        least = {"least_rows": _LEAST_ROWS, "least_sessions": _LEAST_SESSIONS, "strata": _MOST_STRATA}
        least["experiments"] = _MOST_EXPERIMENTS
        fetch(
            connection, _MEMBERS.format(own=own), agent=agent, sample_rows=sample_rows, part_rows=ROWS_A_PART, **least
        )
    del edges, keys, roots
    yield Parts(connection, own, agent)
    fetch(connection, "DROP TABLE members")


@contextmanager
def table_in_parts(rows: pa.Table, agent: str, sample_rows: int) -> Iterator[Parts]:
    """The same parts and sample, for rows that come from no store."""
    with (
        duckdb.connect() as connection,
        as_table(connection, "given", rows),
        in_parts(connection, "FROM given", agent, sample_rows) as parts,
    ):
        yield parts
