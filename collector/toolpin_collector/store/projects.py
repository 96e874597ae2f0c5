"""Coding clients' rows under the names that `places.Projects` gives, in SQL that DuckDB and Spark both run."""

import pyarrow as pa

from toolpin_collector.places import Projects
from toolpin_collector.rows import ROW_SCHEMA

SIGHTINGS = "SELECT DISTINCT agent, host, coalesce(place, '') AS place FROM stored_traffic WHERE host <> 'api'"
_COLUMNS = ", ".join(f"s.{name}" for name in ROW_SCHEMA.names if name != "agent")
# It needs `renames` as a table.
RENAMED = f"""
    SELECT {_COLUMNS}, coalesce(r.name, s.agent) AS agent FROM stored_traffic s
    LEFT JOIN renames r ON s.agent = r.agent AND s.host = r.host AND coalesce(s.place, '') = r.place
"""


def renames(projects: Projects) -> pa.Table:
    return pa.Table.from_pylist([sighting._asdict() | {"name": name} for sighting, name in projects.renamed.items()])
