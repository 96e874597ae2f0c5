"""Coding clients' rows under the names that `places.Projects` gives, in SQL that DuckDB and Spark both run."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import pyarrow as pa

from toolpin_collector.places import Projects, Sighting
from toolpin_collector.rows import ROW_SCHEMA
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection

_SIGHTINGS = "SELECT DISTINCT agent, host, coalesce(place, '') AS place FROM stored_traffic WHERE host <> 'api'"
_COLUMNS = ", ".join(f"s.{name}" for name in ROW_SCHEMA.names if name != "agent")
# It needs `renames` as a table.
RENAMED = f"""
    SELECT {_COLUMNS}, coalesce(r.name, s.agent) AS agent FROM stored_traffic s
    LEFT JOIN renames r ON s.agent = r.agent AND s.host = r.host AND coalesce(s.place, '') = r.place
"""


def renames(projects: Projects) -> pa.Table:
    return pa.Table.from_pylist([sighting._asdict() | {"name": name} for sighting, name in projects.renamed.items()])


def read_projects(connection: Connection) -> Projects:
    return Projects(Sighting(**each) for each in fetch(connection, _SIGHTINGS).to_pylist())


@contextmanager
def under_project_names(connection: Connection) -> Iterator[None]:
    """Makes the view `traffic` from `stored_traffic`."""
    names = renames(read_projects(connection))
    with as_table(connection, "renames", names) if len(names) else nullcontext():
        fetch(connection, f"CREATE TEMP VIEW traffic AS {RENAMED if len(names) else 'FROM stored_traffic'}")
        yield
