"""Numbers that change when what an analysis would read changes, and that cost far less than reading it."""

from typing import NamedTuple

from sqlalchemy import Connection

from toolpin_collector.store.arrow import fetch

_SHARED = """
    SELECT (SELECT coalesce(bit_xor(hash(server, catalog)), 0) FROM all_listings) AS listings,
        (SELECT count(*) FROM all_catalogs) + (SELECT count(*) FROM all_definitions) AS bodies
"""


class Versions(NamedTuple):
    rows: dict[str, int]  # of each agent that has a request in the period
    searching: set[str]  # those of them that search
    listings: int
    bodies: int  # of tool lists and definitions


def read_versions(connection: Connection, agents: str) -> Versions:
    """`agents` is SQL for each `owner`, with its `version` and whether it `searches`."""
    found = fetch(connection, agents).to_pylist()
    searching = {each["owner"] for each in found if each["searches"]}
    shared = fetch(connection, _SHARED).to_pylist()[0]
    return Versions({each["owner"]: each["version"] for each in found}, searching, **shared)
