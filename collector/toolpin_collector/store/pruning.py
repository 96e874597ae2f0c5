"""Deleting old traffic, and the catalogs and definitions that only it used."""

from sqlalchemy import Connection

from toolpin_collector.plausible import CLOCK_AHEAD_SECONDS
from toolpin_collector.store.arrow import fetch

# A copy with no time of its own goes with the dated copy, or it would come back as a new request without its tokens.
# A start in the future would keep a record for ever.
_START = f"min(start) FILTER (start <= imported + {CLOCK_AHEAD_SECONDS})"
_OLD = f"SELECT id FROM records GROUP BY id HAVING coalesce({_START}, min(imported)) < $before"
_COUNT = f"""
    WITH old AS (SELECT id, request_id FROM records WHERE kind = 'request' AND id IN ({_OLD}))
    SELECT count(DISTINCT id) AS requests FROM old WHERE id NOT IN (SELECT request_id FROM old WHERE request_id <> id)
"""
_RECORDS = f"DELETE FROM records WHERE id IN ({_OLD})"
# A catalog that arrived lately stays: the records that use it may still be on their way.
_CATALOGS = """
    DELETE FROM catalogs WHERE imported < $before AND id NOT IN (
        SELECT catalog FROM records WHERE catalog IS NOT NULL
        UNION SELECT supplied FROM records WHERE supplied IS NOT NULL
        UNION SELECT catalog FROM listings
    )
"""
_DEFINITIONS = """
    DELETE FROM definitions WHERE imported < $before AND id NOT IN (
        SELECT id FROM (SELECT unnest(body ->> '$.entries[*].definition') AS id FROM catalogs) WHERE id IS NOT NULL
    )
"""


def delete_before(connection: Connection, before: float) -> int:
    requests: int = fetch(connection, _COUNT, before=before)["requests"][0].as_py()
    for statement in (_RECORDS, _CATALOGS, _DEFINITIONS):
        fetch(connection, statement, before=before)
    return requests
