"""Appending batches. Rows are never updated: a copy that adds something is kept, and merged when it is analysed."""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import pyarrow as pa
from sqlalchemy import Connection, Engine, text

from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.records import Record
from toolpin_collector.rows import to_rows
from toolpin_collector.store.arrow import as_table, fetch

_SIGHTINGS = """
    SELECT id, request_id, digest FROM records
    WHERE id IN (SELECT id FROM incoming_ids) OR request_id IN (SELECT id FROM incoming_ids)
"""


class Written(NamedTuple):
    ingest: Ingest
    new_requests: list[Record]


class Writer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.lock = threading.Lock()  # dropping repeats by looking first is correct only with one writer

    def write(self, batch: Batch) -> Ingest:
        return self.write_all([batch])[0].ingest

    def write_all(self, batches: Sequence[Batch]) -> list[Written]:
        """Stores the batches in one commit, and accounts for each."""
        records = [record for batch in batches for record in batch.records]
        with self.lock, self._engine.begin() as connection:
            now = time.time()
            _add_bodies(connection, "definitions", {k: v for b in batches for k, v in b.definitions.items()}, now)
            _add_bodies(connection, "catalogs", {k: v for b in batches for k, v in b.catalogs.items()}, now)
            for listing in (listing for batch in batches for listing in batch.listings):
                values = {"server": listing.server, "catalog": listing.catalog, "now": now}
                connection.execute(text("DELETE FROM listings WHERE server = :server"), values)
                connection.execute(text("INSERT INTO listings VALUES (:server, :catalog, :now)"), values)
            is_new = iter(_add_rows(connection, to_rows(records, now)) if records else ())
        return [_account(batch, is_new) for batch in batches]


def _account(batch: Batch, is_new: Iterable[bool]) -> Written:
    requests = [(record, new) for record, new in zip(batch.records, is_new, strict=False) if record.kind == "request"]
    new_requests = [record for record, new in requests if new]
    duplicates = len(requests) - len(new_requests)
    ingest = Ingest(len(new_requests), duplicates, list(batch.rejected), batch.skipped, batch.skipped_files)
    return Written(ingest, new_requests)


def _add_bodies(connection: Connection, table: str, items: Mapping[str, msgspec.Struct], now: float) -> None:
    if not items:
        return
    bodies = pa.table({"id": list(items), "body": [msgspec.json.encode(item).decode() for item in items.values()]})
    with as_table(connection, "incoming", bodies):
        insert = f"INSERT INTO {table} SELECT id, body, :now FROM incoming ANTI JOIN {table} USING (id)"
        connection.execute(text(insert), {"now": now})


def _add_rows(connection: Connection, rows: pa.Table) -> list[bool]:
    """Inserts all but exact repeats, and says for each row whether it is the first sighting of its request."""
    ids = pa.table({"id": pa.chunked_array(rows["id"].chunks + rows["request_id"].chunks).drop_null()})
    with as_table(connection, "incoming_ids", ids):
        stored = fetch(connection, _SIGHTINGS).to_pydict()
    seen_ids, seen_digests = {*stored["id"], *stored["request_id"]} - {None}, set(stored["digest"])
    is_new, differs = [], []
    for row_id, request_id, digest in zip(
        *rows.select(["id", "request_id", "digest"]).to_pydict().values(), strict=True
    ):
        is_new.append(row_id not in seen_ids and request_id not in seen_ids)
        differs.append(digest not in seen_digests)
        seen_ids.update((row_id, row_id if request_id is None else request_id))
        seen_digests.add(digest)
    if any(differs):
        with as_table(connection, "incoming", rows.filter(differs)):
            connection.execute(text("INSERT INTO records BY NAME SELECT * FROM incoming"))
    return is_new
