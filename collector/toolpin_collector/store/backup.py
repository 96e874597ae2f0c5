"""Copying the store to a new file, which holds nothing that was deleted."""

import uuid
from pathlib import Path

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.failures import recovering


def back_up(database: Database, target: Path) -> None:
    """Writes one consistent snapshot to the new file `target`, which is a store like any other."""
    with recovering(database), database.connect() as connection:
        copy_database(connection, target, same_store=False)


def copy_database(connection: Connection, target: Path, same_store: bool) -> None:
    alias = f"copy_{uuid.uuid4().hex}"
    quoted_target = str(target.absolute()).replace("'", "''")
    source = fetch(connection, "SELECT current_database() AS name")["name"][0].as_py().replace('"', '""')
    fetch(connection, f"ATTACH '{quoted_target}' AS {alias} (TYPE duckdb, READ_WRITE)")
    try:
        with connection.cursor() as copying:
            fetch(copying, "BEGIN")
            fetch(copying, f'COPY FROM DATABASE "{source}" TO {alias}')
            if not same_store:
                # Two stores with one id would share a place in an export, and skip rows.
                fetch(copying, f"DELETE FROM {alias}.documents WHERE kind = 'store' AND name = 'id'")
            fetch(copying, "COMMIT")
            fetch(copying, f"CHECKPOINT {alias}")  # a failure here is raised, while one in DETACH is not
    finally:
        fetch(connection, f"DETACH {alias}")
