"""Numbers that change when what an analysis would read changes, and that cost far less than reading it."""

from collections.abc import Container
from typing import Any, NamedTuple

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection

# Listings count in the order in which they are read, which can settle whose tool a name is.
_SHARED = """
    SELECT (SELECT hash(list(hash(server, catalog) ORDER BY imported, catalog)) FROM all_listings) AS listings,
        (SELECT count(*) FROM all_catalogs) + (SELECT count(*) FROM all_definitions) AS bodies
"""


class Versions(NamedTuple):
    rows: dict[str, int]  # of each agent that has a request in the period
    searching: set[str]  # those of them that search
    listings: int
    bodies: int  # of tool lists and definitions


def read_versions(connection: Connection, found: list[dict[str, Any]], crowd: Container[str]) -> Versions:
    """`found` has each `owner`, with its `version` and whether it `searches`. One in `crowd` is read another way."""
    searching = {each["owner"] for each in found if each["searches"]}
    shared = fetch(connection, _SHARED).to_pylist()[0]
    return Versions({each["owner"]: each["version"] ^ (each["owner"] in crowd) for each in found}, searching, **shared)
