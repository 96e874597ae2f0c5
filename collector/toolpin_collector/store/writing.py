"""Every change to stored traffic. Ingest updates no row: a copy that adds something is kept, and merged when read."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import msgspec
import pyarrow as pa

from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.records import Record
from toolpin_collector.rows import to_rows
from toolpin_collector.store.arrow import append, append_dicts, as_table, fetch
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.digests import name_in
from toolpin_collector.store.failures import recovering
from toolpin_collector.store.known import Known
from toolpin_collector.store.patches import Row
from toolpin_collector.store.reused_ids import COLUMNS, reused_ids
from toolpin_collector.store.space import Space
from toolpin_collector.tables import CATALOGS, DEFINITIONS, LISTINGS, RECORDS, Table


class Written(NamedTuple):
    ingest: Ingest
    new_requests: list[Record]
    missing_catalogs: set[str]  # named by the batch's records, and in neither the batch nor the store


class Writer:
    """Only upkeep needs SQLAlchemy, which is slow to load, so those methods import what they call."""

    def __init__(self, database: Database, space: Space | None) -> None:
        """A temporary store needs no `space`."""
        self._database, self._space = database, space
        self._known: Known | None = None
        self._last_import = 0.0
        self.lock = threading.Lock()  # dropping repeats by looking first is correct only with one writer

    def write(self, batch: Batch) -> Ingest:
        return self.write_all([batch])[0].ingest

    def write_all(self, batches: Sequence[Batch]) -> list[Written]:
        """Stores the batches in one commit, and accounts for each."""
        with self.lock, recovering(self._database):
            with self._database.transaction() as connection:
                known, self._known = self._known or Known(connection), None  # read afresh if this commit fails
                now = self._next_import_time(known)
                batches = [known.digests.resolve(batch, known.catalogs) for batch in batches]
                records = [record for batch in batches for record in batch.records]
                _add_catalogs(connection, batches, known, now)
                known.digests.save(connection, known.catalogs, now)
                _replace_listings(connection, batches, now)
                is_new = iter(_add_rows(connection, to_rows(records, now), known) if records else ())
            self._known = known
            if self._space:
                self._space.keep_reserve()
            return [_account(batch, is_new, known.catalogs) for batch in batches]

    def prune(self, before: float) -> int:
        """Deletes traffic that began before that epoch second, and counts the requests that went."""
        from toolpin_collector.store.pruning import delete_before

        def deleting() -> int:
            with self._database.statements() as connection:
                return delete_before(connection, before)

        return self._delete(deleting)

    def agents(self) -> list[str]:
        """The names that rows have in results."""
        from toolpin_collector.store.agents import stored_agents

        with recovering(self._database), self._database.connect() as connection:
            return stored_agents(connection)

    def delete_agents(self, agents: list[str], also: Callable[[], None] = lambda: None) -> None:
        """The documents and changes that `also` stores share the commit."""
        from toolpin_collector.store.agents import delete_agents

        def deleting() -> int:
            with self._database.one_commit() as connection:
                also()
                return delete_agents(connection, agents)

        self._delete(deleting)

    def rename_agent(self, agent: str, to: str, also: Callable[[], None] = lambda: None) -> None:
        """The documents and changes that `also` stores share the commit."""
        from toolpin_collector.store.agents import rename_agent

        with self.lock, recovering(self._database), self._database.one_commit() as connection:
            self._known = None
            also()
            rename_agent(connection, agent, to)

    def _delete(self, deleting: Callable[[], int]) -> int:
        """Works on a full disk too. `deleting` counts what went."""
        with self.lock, recovering(self._database), self._space.for_deleting() if self._space else nullcontext():
            self._known = None
            deleted = deleting()
            if deleted and self._space:
                self._space.shrink()
            return deleted

    def _next_import_time(self, known: Known) -> float:
        """Exports go on from the last time that they saw, so it must grow even when the clock is set back."""
        self._last_import = max(time.time(), math.nextafter(max(self._last_import, known.last_import), math.inf))
        return self._last_import


def _account(batch: Batch, is_new: Iterable[bool], catalogs: set[str]) -> Written:
    requests = [(record, new) for record, new in zip(batch.records, is_new, strict=False) if record.kind == "request"]
    new_requests = [record for record, new in requests if new]
    duplicates = len(requests) - len(new_requests)
    outcomes = sum(record.kind == "outcome" for record in batch.records)
    ingest = Ingest(len(new_requests), duplicates, list(batch.rejected), batch.skipped, batch.skipped_files, outcomes)
    missing = {record.catalog for record in batch.records if record.catalog} - catalogs
    return Written(ingest, new_requests, set(map(name_in, missing)))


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


def _add_rows(connection: Connection, rows: pa.Table, known: Known) -> list[bool]:
    """Inserts all but exact repeats, and says for each row whether it is the first sighting of its request."""
    ids, request_ids, digests = (rows[name].to_pylist() for name in ("id", "request_id", "digest"))
    incoming = {*ids, *request_ids} - {None}
    seen_ids = known.requests.among(incoming)
    known.requests.update(incoming - seen_ids)
    seen_digests = _stored_digests(connection, rows) if seen_ids else set()
    is_new, differs = [], []
    for row_id, request_id, digest in zip(ids, request_ids, digests, strict=True):
        is_new.append(row_id not in seen_ids and request_id not in seen_ids)
        differs.append(digest not in seen_digests)
        seen_ids.update((row_id, row_id if request_id is None else request_id))
        seen_digests.add(digest)
    if any(differ and not new for differ, new in zip(differs, is_new, strict=True)):
        reused = _reused(connection, rows)
        is_new = [new or (differ and key in reused) for key, new, differ in zip(ids, is_new, differs, strict=True)]
    if any(differs):
        append(connection, RECORDS, rows if all(differs) else rows.filter(differs))
    return is_new


def _reused(connection: Connection, rows: pa.Table) -> set[int]:
    both = f"(SELECT {', '.join(COLUMNS)} FROM records SEMI JOIN incoming USING (id) UNION ALL FROM incoming)"
    with as_table(connection, "incoming", rows.select(COLUMNS)):
        return set(fetch(connection, reused_ids(both))["id"].to_pylist())


def _stored_digests(connection: Connection, rows: pa.Table) -> set[int]:
    with as_table(connection, "incoming", rows.select(["digest"])):
        stored = fetch(connection, "SELECT digest FROM records SEMI JOIN incoming USING (digest)")
    return set(stored["digest"].to_pylist())
