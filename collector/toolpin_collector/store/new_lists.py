"""Storing the tool lists, definitions and listings that batches bring."""

from collections.abc import Sequence

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.store.arrow import append_dicts, fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.known import Known
from toolpin_collector.store.patches import Row
from toolpin_collector.tables import CATALOGS, DEFINITIONS, LISTINGS, Table


def store_lists(connection: Connection, batches: Sequence[Batch], known: Known, now: float) -> bool:
    """False if the store had them all."""
    held = len(known.catalogs), len(known.definitions)
    _add_catalogs(connection, batches, known, now)
    known.digests.save(connection, known.catalogs, now)
    _replace_listings(connection, batches, now)
    return held != (len(known.catalogs), len(known.definitions)) or any(batch.listings for batch in batches)


def _add_catalogs(connection: Connection, batches: Sequence[Batch], known: Known, now: float) -> None:
    definitions = {key: item for batch in batches for key, item in batch.definitions.items()}
    new = {key: item for batch in batches for key, item in batch.catalogs.items() if key not in known.catalogs}
    records = (record for batch in batches for record in batch.records)
    agents = {key: record.agent for record in records for key in (record.catalog, record.supplied)} if new else {}
    rows: list[Row] = []
    in_patches: set[str | None] = set()
    in_plain: set[str | None] = set()
    for key, catalog in new.items():
        patch = known.patcher.rows(agents[key], catalog, definitions) if key in agents else []
        rows += patch or [_row_of(key, catalog)]
        (in_patches if patch else in_plain).update(entry.definition for entry in catalog.entries)
    left_out = known.definitions, in_patches - in_plain
    needed = [_row_of(key, item) for key, item in definitions.items() if not any(key in ids for ids in left_out)]
    _add_bodies(connection, DEFINITIONS, needed, known.definitions, now)
    _add_bodies(connection, CATALOGS, rows, known.catalogs, now)


def _row_of(key: str, item: msgspec.Struct) -> Row:
    return {"id": key, "body": msgspec.json.encode(item).decode()}


def _add_bodies(connection: Connection, table: Table, rows: list[Row], known: set[str], now: float) -> None:
    if new := {row["id"]: row | {"imported": now} for row in rows if row["id"] not in known}:
        append_dicts(connection, table, list(new.values()))
        known.update(new)


def _replace_listings(connection: Connection, batches: Sequence[Batch], now: float) -> None:
    for listing in (listing for batch in batches for listing in batch.listings):
        fetch(connection, "DELETE FROM listings WHERE server = $server", server=listing.server)
        row = {"server": listing.server, "catalog": listing.catalog, "imported": now}
        append_dicts(connection, LISTINGS, [row])
