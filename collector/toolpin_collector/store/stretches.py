"""Cutting a session that is too long for memory into stretches of time."""

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.delegated import DELEGATED

_MOST_COPIES = 50  # More rows than this under one id are different requests, and may be parted.
# Copies of a request take one place in the order, so that it counts once. Stretch 0 is the latest.
# A row that belongs to its session only through earlier rows is given the session's id, since those may be cut off.
_STRETCHES = f"""
    CREATE TEMP TABLE stretches AS WITH long AS (
        SELECT digest, root, id, request_id, session, step, min(coalesce(start, imported)) AS time,
            NOT starts_with(kind, '{DELEGATED}') AS own, coalesce(previous, trace, session_key) IS NOT NULL AS tied
        FROM ({{rows}}) JOIN (SELECT key, root FROM members WHERE size > $most_rows) USING (key) GROUP BY ALL
    ), named AS (
        SELECT *, coalesce(min(request_id) OVER (PARTITION BY id), id) AS request FROM long
    ), requests AS (
        SELECT request, min(time) AS time, min(step) AS step FROM named
        GROUP BY request HAVING count(*) BETWEEN 2 AND {_MOST_COPIES}
    ), sessions AS (
        SELECT root, own, coalesce(min(session), CASE WHEN bool_or(tied) THEN root END) AS session FROM long
        WHERE own GROUP BY root, own
    ), ranked AS (
        SELECT digest, root, own, coalesce(n.session, s.session) AS session, (rank() OVER (
            PARTITION BY root
            ORDER BY coalesce(r.time, n.time) DESC, coalesce(r.step, n.step) DESC, coalesce(r.request, digest)
        ) - 1) // $most_rows AS stretch
        FROM named n LEFT JOIN requests r USING (request) LEFT JOIN sessions s USING (root, own)
    )
    SELECT digest, own, session, stretch, CAST(hash(root, stretch) >> 1 AS BIGINT) AS key FROM ranked
"""
_CUT_SESSIONS = """
    SELECT session FROM stretches WHERE own AND session IS NOT NULL
    GROUP BY session HAVING min(stretch) < max(stretch) ORDER BY session
"""


def cut_long_sessions(connection: Connection, rows: str, agent: str, most_rows: int) -> tuple[str, list[int]]:
    """SQL for `rows` with a `key` for each stretch, and the ids of the sessions that were cut.

    It reads the table `members`, and makes the table `stretches`.
    """
    fetch(connection, _STRETCHES.format(rows=rows), agent=agent, most_rows=most_rows)
    changed = "coalesce(s.key, r.key) AS key, coalesce(s.session, r.session) AS session, s.stretch AS stretch"
    cut = f"SELECT r.* REPLACE ({changed}) FROM ({rows}) r LEFT JOIN stretches s ON s.digest = r.digest"
    return cut, fetch(connection, _CUT_SESSIONS)["session"].to_pylist()
