"""Deleting old traffic, and the catalogs and definitions that only it used."""

from sqlalchemy import Connection

from toolpin_collector.plausible import CLOCK_AHEAD_SECONDS
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import driver_of
from toolpin_collector.store.reused_ids import reused_ids
from toolpin_collector.store.sql_tables import CATALOGS, DEFINITIONS
from toolpin_collector.store.unused import delete_unused

# A copy with no time of its own goes with the dated copy, or it would come back as a new request without its tokens.
# A start in the future would keep a record for ever.
_START = f"CASE WHEN start <= imported + {CLOCK_AHEAD_SECONDS} THEN start END"
_OLD_IDS = f"SELECT id FROM records GROUP BY id HAVING coalesce(min({_START}), min(imported)) < $before"
# Under an id that names many requests, the newer ones stay.
_IS_OLD = f"""
    id IN ({_OLD_IDS}) AND (coalesce({_START}, imported) < $before OR id NOT IN ({reused_ids("records")}))
"""
_COUNT = f"""
    WITH old AS (
        SELECT id, request_id, CASE WHEN id IN ({reused_ids("records")}) THEN digest ELSE id END AS request
        FROM records WHERE kind = 'request' AND {_IS_OLD}
    )
    SELECT count(DISTINCT request) AS requests FROM old
    WHERE id NOT IN (SELECT request_id FROM old WHERE request_id <> id)
"""


def delete_before(connection: Connection, before: float) -> int:
    requests: int = fetch(driver_of(connection), _COUNT, before=before)["requests"][0].as_py()
    fetch(driver_of(connection), f"DELETE FROM records WHERE {_IS_OLD}", before=before)
    # A catalog that arrived lately stays: the records that use it may still be on their way.
    delete_unused(connection, CATALOGS.c.imported < before, DEFINITIONS.c.imported < before)
    return requests
