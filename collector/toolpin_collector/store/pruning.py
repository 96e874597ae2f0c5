"""Deleting old traffic, and the catalogs and definitions that only it used."""

from toolpin_collector.plausible import CLOCK_AHEAD_SECONDS
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.reused_ids import reused_ids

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
_RECORDS = f"DELETE FROM records WHERE {_IS_OLD}"
# A catalog that arrived lately stays: the records that use it may still be on their way.
_CATALOGS = """
    DELETE FROM catalogs WHERE imported < $before AND id NOT IN (
        SELECT catalog FROM records WHERE catalog IS NOT NULL
        UNION SELECT supplied FROM records WHERE supplied IS NOT NULL
        UNION SELECT catalog FROM listings UNION SELECT base FROM catalogs WHERE base IS NOT NULL
    )
"""
_DEFINITIONS = """
    DELETE FROM definitions WHERE imported < $before AND id NOT IN (
        SELECT id FROM (SELECT unnest(body ->> '$.entries[*].definition') AS id FROM catalogs) WHERE id IS NOT NULL
    )
"""


def delete_before(connection: Connection, before: float) -> int:
    requests: int = fetch(connection, _COUNT, before=before)["requests"][0].as_py()
    for statement in (_RECORDS, _CATALOGS, _CATALOGS, _DEFINITIONS):  # a base goes after its patches
        fetch(connection, statement, before=before)
    return requests
