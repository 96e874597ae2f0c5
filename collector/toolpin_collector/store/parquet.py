"""Exports: Parquet files that only ever accumulate, and that several collectors may write into one folder.

    records/day=2026-12-01/<store>-<export>-0.parquet    by the request's own day, in UTC
    catalogs/, definitions/, listings/                   <store>-<export>.parquet
    positions/<store>.json                               the time of import that this store is exported up to

No name is used twice, since an older file may hold what the store has since pruned. A repeated row counts once.
"""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from toolpin_collector.errors import UserError
from toolpin_collector.output_files import group_access, make_private
from toolpin_collector.plausible import START
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.documents import Documents
from toolpin_collector.store.export_files import POSITIONS, TABLES
from toolpin_collector.store.failures import StoreFailure, recovering

_REMEMBERED_POSITIONS = 200
_DAY = f"strftime(make_timestamp(CAST(coalesce({START}, imported) * 1e6 AS BIGINT)), '%Y-%m-%d')"


class Position(msgspec.Struct):
    imported: float
    rows: int  # in the latest export
    format: int = 1


def read_positions(folder: Path) -> dict[str, float]:
    """How far each store has been exported into `folder`."""
    return {path.stem: _position(path).imported for path in sorted((folder / POSITIONS).glob("*.json"))}


def write_export(database: Database, positions: Mapping[str, float], target: Path) -> None:
    """Writes into the empty folder `target` what was stored after this store's position. One snapshot, no lock."""
    documents = Documents(database)
    store = _store_id(documents)
    after = positions.get(store, 0.0)
    if after and not _is_own_position(database, after):
        # A copy of this file has exported under the same id, and going on from its position would skip rows.
        store, after = _new_store_id(documents), 0.0
    name = f"{store}-{uuid.uuid4().hex[:12]}"
    with recovering(database), database.transaction() as connection:
        added = {table: _imported_after(connection, table, after) for table in TABLES}
        for table in (table for table, (rows, _) in added.items() if rows):
            (target / table).mkdir()
            query, path, layout = f"FROM {table} WHERE imported > $after", target / table / f"{name}.parquet", ""
            if table == "records":
                query, path = f"SELECT *, {_DAY} AS day {query}", target / table
                layout = f", PARTITION_BY (day), FILENAME_PATTERN '{name}-{{i}}'"
            fetch(
                connection,
                f"COPY ({query}) TO $path (FORMAT parquet, COMPRESSION zstd{layout})",
                after=after,
                path=str(path),
            )
    position = Position(max(latest or after for _, latest in added.values()), added["records"][0])
    _remember(documents, position.imported)
    (target / POSITIONS).mkdir()
    (target / POSITIONS / f"{store}.json").write_bytes(msgspec.json.encode(position))


def publish(scratch: Path, folder: Path) -> int:
    """Moves an export into `folder`, its position last, and counts its rows. Readers never see half a file.

    Only the owner can read it, unless `folder` was opened to its group and closed to everyone else.
    """
    folder.mkdir(0o700, parents=True, exist_ok=True)
    mode = 0o700 | group_access(folder)
    for name in (*TABLES, POSITIONS):
        for earlier in (folder / name, *(folder / name).rglob("*")):
            make_private(earlier)
    positions = list((scratch / POSITIONS).glob("*.json"))
    rows = sum(_position(path).rows for path in positions)
    for path in (*(file for table in TABLES for file in (scratch / table).rglob("*.parquet")), *positions):
        destination = folder / path.relative_to(scratch)
        for parent in reversed(destination.relative_to(folder).parents[:-1]):
            _make_folder(folder / parent, mode)
        path.chmod(mode & 0o660)
        path.replace(destination)
    return rows


def _make_folder(path: Path, mode: int) -> None:
    with suppress(FileExistsError):
        path.mkdir(mode)
        path.chmod(path.stat().st_mode | mode)  # the umask may have taken the group's bits


def _imported_after(connection: Connection, table: str, after: float) -> tuple[int, float | None]:
    query = f"SELECT count(*) AS rows, max(imported) AS latest FROM {table} WHERE imported > $after"
    found = fetch(connection, query, after=after).to_pylist()[0]
    return found["rows"], found["latest"]


def _position(path: Path) -> Position:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Position)
    except (OSError, msgspec.DecodeError) as error:
        raise UserError(f"Cannot read {path} ({error}): delete it to export that store afresh.") from error


def _store_id(documents: Documents) -> str:
    saved = documents.get("store", "id")
    return saved.body.decode() if saved else _new_store_id(documents)


def _new_store_id(documents: Documents) -> str:
    fresh = uuid.uuid4().hex[:12]
    documents.put("store", "id", fresh.encode())
    return fresh


def _is_own_position(database: Database, position: float) -> bool:
    """A position is the time of one commit, which no other store shares."""
    if position in _remembered(Documents(database)):
        return True
    query = " UNION ALL ".join(f"SELECT 1 FROM {table} WHERE imported = $position" for table in TABLES)
    with recovering(database), database.connect() as connection:
        return len(fetch(connection, f"{query} LIMIT 1", position=position)) > 0


def _remembered(documents: Documents) -> list[float]:
    """The latest positions, since the rows of their commits may be deleted."""
    saved = documents.get("store", "positions")
    return msgspec.json.decode(saved.body, type=list[float]) if saved else []


def _remember(documents: Documents, position: float) -> None:
    if position not in (earlier := _remembered(documents)):
        with suppress(StoreFailure):  # a store whose disk is full can still be exported
            documents.put("store", "positions", msgspec.json.encode([position, *earlier][:_REMEMBERED_POSITIONS]))
