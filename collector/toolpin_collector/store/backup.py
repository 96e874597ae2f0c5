"""Copying the store while it is in use."""

import uuid
from pathlib import Path

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Database
from toolpin_collector.store.failures import recovering


def copy_database(database: Database, target: Path) -> None:
    """Writes one consistent snapshot to the new file `target`, which is a store like any other."""
    alias = f"backup_{uuid.uuid4().hex}"
    quoted_target = str(target.absolute()).replace("'", "''")
    with recovering(database), database.connect() as connection:
        source = fetch(connection, "SELECT current_database() AS name")["name"][0].as_py().replace('"', '""')
        fetch(connection, f"ATTACH '{quoted_target}' AS {alias} (TYPE duckdb)")
        try:
            fetch(connection, "BEGIN")
            fetch(connection, f'COPY FROM DATABASE "{source}" TO {alias}')
            # A copy that went on beside the original under one id would share its place in an export, and skip rows.
            fetch(connection, f"DELETE FROM {alias}.documents WHERE kind = 'store' AND name = 'id'")
            fetch(connection, "COMMIT")
            fetch(connection, f"CHECKPOINT {alias}")  # a failure here is raised, while one in DETACH is not
        finally:
            with database.connect() as other:
                fetch(other, f"DETACH {alias}")
