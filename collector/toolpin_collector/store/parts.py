"""Cutting an agent that is too large for memory into parts, and drawing a sample of it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from toolpin_collector.components import components
from toolpin_collector.rows import Sample, Traffic
from toolpin_collector.scratch import scratch_folder
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.delegated import DELEGATED
from toolpin_collector.store.stretches import cut_long_sessions

ROWS_A_PART = 100_000  # A part ends with a whole session, which is itself cut if it has more than this.
_SPOOL_OPTIONS: dict[str, str | int | bool] = {"memory_limit": "512MB", "threads": 1}
# A small cohort, such as staging, would vanish from an even sample. So the largest few each get this much, if they can.
_LEAST_ROWS, _LEAST_SESSIONS, _MOST_STRATA = 5_000, 200, 12
_MOST_EXPERIMENTS = 4  # The busiest of those that had a session on the last day share a sample of their own.
# Rows under one key stay together, and so do keys that share any tie by which linking might join their rows.
_KEY = "coalesce(parent_session, session, trace, session_key, id)"
_REQUEST_IDS = ("id", "nullif(request_id, id)")
_TIES = (*_REQUEST_IDS, "previous", "trace", "CASE WHEN session IS NULL THEN session_key END")
# Some relays give every response the same id, which ties nothing together.
_EDGES = """
    SELECT DISTINCT key, least FROM ({ties}) JOIN (
        SELECT tie, min(key) AS least FROM ({ties}) GROUP BY tie
        HAVING min(key) <> max(key) AND count_if(names_request) <= $part_rows
    ) USING (tie)
"""
# Of a session that was cut, only the latest stretch can be drawn, and only after all the whole sessions.
_MEMBERS = """
    CREATE OR REPLACE TEMP TABLE members AS WITH sized AS (
        SELECT coalesce(root, key) AS root, count(*) AS size, min(start) AS first, max(start) AS last,
            count(start) < count(*) AS undated, max(experiment) AS experiment, min(stretch) IS NOT NULL AS cut,
            coalesce(min(stretch) > min(min(stretch)) OVER (), false) AS earlier,
            hash(max((coalesce(uncached, 0) + coalesce(cache_read, 0), hash(model)))[2], max(environment)) AS stratum
        FROM ({own}) LEFT JOIN roots USING (key) GROUP BY coalesce(root, key) HAVING bool_or(kind = 'request')
    ), strata AS (
        SELECT stratum, row_number() OVER (ORDER BY sum(size) DESC, stratum) <= $strata AS large,
            sum(size) * $sample_rows / sum(sum(size)) OVER () AS share,
            2 * greatest($sample_rows, $part_rows) / least(count(*) OVER (), $strata) AS room
        FROM sized WHERE NOT earlier GROUP BY stratum
    ), active AS (
        SELECT experiment FROM sized WHERE experiment IS NOT NULL GROUP BY experiment
        QUALIFY coalesce(max(first) >= max(max(first)) OVER () - 86400, true)
        ORDER BY count(*) DESC, experiment LIMIT $experiments
    ), placed AS (
        SELECT root, size, first, last, undated,
            CAST(sum(size) OVER (ORDER BY first, root) - 1 AS BIGINT) // $part_rows AS part,
            NOT earlier AND (
                sum(size) OVER drawn <= greatest(share, $least_rows * large::INT)
                OR large AND count(*) OVER drawn <= if(sum(size) OVER drawn <= room, $least_sessions, 1)
            ) AS sampled,
            experiment IN (FROM active) AS tried,
            NOT cut AND sum(size) OVER (PARTITION BY experiment ORDER BY cut, hash(root))
                * (SELECT count(*) FROM active) <= $sample_rows AS fits
        FROM sized LEFT JOIN strata USING (stratum)
        WINDOW drawn AS (PARTITION BY stratum ORDER BY earlier, cut, hash(root))
    )
    SELECT coalesce(key, root) AS key, placed.* FROM placed LEFT JOIN roots USING (root) ORDER BY part
"""


class Parts:
    """Each part holds the sessions that began in one stretch of time, so that fetching it skips most of the store."""

    def __init__(self, connection: Connection, own: str, agent: str, cut_sessions: list[int]) -> None:
        self._connection, self._own, self._agent, self._cut_sessions = connection, own, agent, cut_sessions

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
            cut_sessions=self._cut_sessions,
            experiment=as_traffic(tried) if len(tried) else None,
            experiment_is_whole=fetch(self._connection, query)["whole"][0].as_py(),
        )

    def last_import(self) -> float:
        query = f"SELECT max(imported) FROM ({self._own}) WHERE NOT starts_with(kind, '{DELEGATED}')"
        return float(fetch(self._connection, query, agent=self._agent)[0][0].as_py())

    def _rows(self, members: str, during: str, **values: float | None) -> pa.Table:
        chosen = f"({during}) AND key IN (SELECT key FROM members WHERE {members})"
        query = f"SELECT * EXCLUDE (key, stretch, owner) FROM ({self._own}) WHERE {chosen}"
        return fetch(self._connection, query, agent=self._agent, **values)


@contextmanager
def in_parts(connection: Connection, rows: str, agent: str, sample_rows: int) -> Iterator[Parts]:
    """`rows` is SQL for the rows of the period, each with its `owner`."""
    own = f"SELECT *, {_KEY} AS key, NULL::BIGINT AS stretch FROM ({rows}) WHERE owner = $agent"
    limits = {"sample_rows": sample_rows, "part_rows": ROWS_A_PART, "experiments": _MOST_EXPERIMENTS}
    limits |= {"least_rows": _LEAST_ROWS, "least_sessions": _LEAST_SESSIONS, "strata": _MOST_STRATA}
    cut_sessions: list[int] = []
    with as_table(connection, "roots", _roots(connection, own, agent)):
        fetch(connection, _MEMBERS.format(own=own), agent=agent, **limits)
        if len(fetch(connection, "FROM members WHERE size > $most LIMIT 1", most=ROWS_A_PART)):
            own, cut_sessions = cut_long_sessions(connection, own, agent, ROWS_A_PART)
            fetch(connection, _MEMBERS.format(own=own), agent=agent, **limits)
    yield Parts(connection, own, agent, cut_sessions)
    fetch(connection, "DROP TABLE members; DROP TABLE IF EXISTS stretches")


@contextmanager
def spooled_in_parts(tables: Iterable[pa.Table], agent: str, sample_rows: int) -> Iterator[Parts]:
    """The same parts and sample, for rows that come from no store. They wait on disk, and need an `owner`."""
    with scratch_folder() as folder, duckdb.connect(folder / "rows.duckdb", config={**_SPOOL_OPTIONS}) as connection:
        fetch(connection, "SET enable_progress_bar = false")
        for table in tables:
            with as_table(connection, "arrived", table):
                fetch(connection, "CREATE TABLE IF NOT EXISTS given AS FROM arrived LIMIT 0")
                fetch(connection, "INSERT INTO given FROM arrived")
        with in_parts(connection, "FROM given", agent, sample_rows) as parts:
            yield parts


def _roots(connection: Connection, own: str, agent: str) -> pa.Table:
    """Each `key` that is tied to another, with the `root` that they share."""
    ties = " UNION ALL ".join(
        f"SELECT key, {tie} AS tie, {tie in _REQUEST_IDS} AS names_request FROM ({own}) WHERE tie IS NOT NULL"
        for tie in _TIES
    )
    edges = fetch(connection, _EDGES.format(ties=ties), agent=agent, part_rows=ROWS_A_PART)
    keys, roots = components(edges["key"].to_numpy(), edges["least"].to_numpy())
    return pa.table({"key": keys, "root": roots})
