"""Mending a store whose process was killed in the middle of writing one block.

A checkpoint rewrites DuckDB's blocks of metadata in place, but changes only the parts that the previous checkpoint does
not use. So a half-written block still holds all of that checkpoint, and only its checksum is wrong. DuckDB then
refuses the whole file.
"""

import logging
import os
import re
from contextlib import suppress
from pathlib import Path

import duckdb

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection

HEADER_BYTES = 3 * 4096  # DuckDB writes these first, and its blocks follow
_MISMATCH = re.compile(r"computed checksum (?P<checksum>\d+) does not match .* in block at location (?P<place>\d+)")
_TABLES = """
    SELECT concat('"', replace(table_name, '"', '""'), '"') AS name FROM duckdb_tables()
    WHERE database_name = current_database() AND schema_name = 'main' AND estimated_size > 0
"""
_COLUMNS_AND_DELETIONS = """
    SELECT count(*) FROM pragma_storage_info($table) UNION ALL SELECT count(*) FROM query_table($table)
"""
_PLACES = f"""
    SELECT {HEADER_BYTES} + block_id * block_size AS place FROM pragma_metadata_info(), pragma_database_size()
    WHERE database_name = current_database()
"""
_log = logging.getLogger("toolpin")


def read_metadata(connection: Connection) -> None:
    """DuckDB reads most of it only when a query needs it, which is too late to mend it."""
    for table in fetch(connection, _TABLES)["name"].to_pylist():
        fetch(connection, _COLUMNS_AND_DELETIONS, table=table)


def mend(path: Path, error: Exception) -> bool:
    """Whether the file, which nothing may hold, is worth opening again. Any other damage is left as it is."""
    if not (_MISMATCH.search(str(error)) and os.access(path, os.W_OK)):
        return False
    try:
        _places_of_metadata(path)
    except duckdb.Error as present:  # Closing the file may have changed it since `error`.
        mismatch = _MISMATCH.search(str(present))
        return mismatch is not None and _accept(path, int(mismatch["place"]), int(mismatch["checksum"]))
    return True


def _accept(path: Path, place: int, checksum: int) -> bool:
    stored = _swap(path, place, checksum.to_bytes(8, "little"))
    with suppress(duckdb.Error):
        if place in _places_of_metadata(path):
            _log.warning("Mended a half-written block of %s, such as a kill during a checkpoint leaves.", path)
            return True
    _swap(path, place, stored)
    return False


def _places_of_metadata(path: Path) -> list[int]:
    with duckdb.connect(path, read_only=True) as first, first.cursor() as connection:
        read_metadata(connection)
        return list(fetch(connection, _PLACES)["place"].to_pylist())


def _swap(path: Path, place: int, content: bytes) -> bytes:
    with path.open("r+b") as file:
        file.seek(place)
        before = file.read(len(content))
        file.seek(place)
        file.write(content)
    return before
