"""Finding one session or one definition without reading all of an agent's traffic."""

import msgspec
import numpy as np
import pyarrow as pa

from toolpin_collector.components import components
from toolpin_collector.errors import UserError
from toolpin_collector.records import Definition
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.patches import read_catalogs

_TIES = ("session", "request_id", "previous", "trace", "session_key")
_REACH_SECONDS = 7 * 86_400  # Rows that name no session are looked for this far from those that have the key.
_LATEST_LISTS = 20
_MOST_ROWS = 100_000  # of a session that is read by itself
_CANDIDATES = f"""
    WITH seeds AS (SELECT agent, start FROM stored_traffic WHERE session = $key OR id = $key)
    SELECT id, {", ".join(_TIES)} FROM stored_traffic WHERE session = $key OR (
        session IS NULL AND agent IN (SELECT agent FROM seeds) AND coalesce(
            start BETWEEN (SELECT min(start) FROM seeds) - $reach AND (SELECT max(start) FROM seeds) + $reach, true
        )
    )
"""
_IDS_OF_TIED = " UNION ".join(
    f"SELECT id FROM stored_traffic WHERE {tie} IN (FROM tied) AND (session IS NULL OR session = $key)"
    for tie in ("request_id", "previous", "trace")
)


def rows_of_session(connection: Connection, key: int) -> pa.Table:
    """Any agent's rows that linking might put in the session with this key, or in a subagent's run for it."""
    _refuse_too_many(connection, "FROM stored_traffic WHERE session = $key", key)
    candidates = fetch(connection, _CANDIDATES, key=key, reach=_REACH_SECONDS)
    edges = [candidates.select(["id", tie]).drop_null() for tie in _TIES]
    ends = [np.concatenate([[key], *(each[side].to_numpy() for each in edges)]) for side in (0, 1)]
    nodes, roots = components(*ends)
    tied = nodes[roots == roots[np.searchsorted(nodes, key)]]
    with as_table(connection, "tied", pa.table({"node": tied})):
        ids = f"FROM tied UNION {_IDS_OF_TIED} UNION SELECT id FROM stored_traffic WHERE parent_session = $key"
        _refuse_too_many(connection, rows := f"FROM traffic WHERE id IN ({ids})", key)
        return fetch(connection, rows, key=key)


def _refuse_too_many(connection: Connection, rows: str, key: int) -> None:
    if (count := fetch(connection, f"SELECT count(*) FROM ({rows})", key=key)[0][0].as_py()) > _MOST_ROWS:
        raise UserError(
            f"This session has {count:,} records, and only one of up to {_MOST_ROWS:,} can be shown. "
            "Check that each conversation has a session id of its own."
        )


def find_definition(connection: Connection, agent: str, wanted: str) -> Definition | None:
    for body in fetch(connection, "SELECT body FROM all_definitions WHERE id = $id", id=wanted)["body"].to_pylist():
        return msgspec.json.decode(body, type=Definition)
    # A list that is stored as a patch holds its own definitions.
    query = f"""
        WITH latest AS (
            SELECT catalog FROM traffic WHERE agent = $agent
            GROUP BY catalog ORDER BY max(coalesce(start, imported)) DESC LIMIT {_LATEST_LISTS}
        )
        FROM all_catalogs WHERE id IN (FROM latest UNION SELECT base FROM all_catalogs WHERE id IN (FROM latest))
    """
    return read_catalogs(fetch(connection, query, agent=agent).to_pylist())[1].get(wanted)
