"""Every change to stored traffic. Ingest updates no row: a copy that adds something is kept, and merged when read."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

import pyarrow as pa

from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.records import Record
from toolpin_collector.rows import to_rows
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.digests import name_in
from toolpin_collector.store.failures import StoreFailure, recovering
from toolpin_collector.store.inbox import Inbox, waiting_rows
from toolpin_collector.store.known import Known
from toolpin_collector.store.new_lists import store_lists
from toolpin_collector.store.repeats import sort_out
from toolpin_collector.store.space import Space


class Written(NamedTuple):
    ingest: Ingest
    new_requests: list[Record]
    missing_catalogs: set[str]  # named by the batch's records, and in neither the batch nor the store


class Writer:
    """Only upkeep needs SQLAlchemy, which is slow to load, so those methods import what they call."""

    def __init__(self, database: Database, space: Space | None, serving: bool) -> None:
        """A temporary store needs no `space`."""
        self._database, self._space, self._serving = database, space, serving
        self._inbox = Inbox(database)
        self._known: Known | None = None
        self._last_import = 0.0
        self.lock = threading.Lock()  # dropping repeats by looking first is correct only with one writer

    def write(self, batch: Batch) -> Ingest:
        return self.write_all([batch])[0].ingest

    def write_all(self, batches: Sequence[Batch]) -> list[Written]:
        """Stores the batches in one commit, and accounts for each."""
        with self.lock, recovering(self._database):
            with self._inbox.transaction() as connection:
                if self._known is None:
                    self._inbox.empty(connection)
                known, self._known = self._known or Known(connection), None  # read afresh if this commit fails
                now = self._next_import_time(known)
                batches = [known.digests.resolve(batch, known.catalogs) for batch in batches]
                records = [record for batch in batches for record in batch.records]
                # An export goes on from the latest time that it saw, so no older row may be left waiting.
                if has_lists := store_lists(connection, batches, known, now):
                    self._inbox.empty(connection)
                is_new = iter(self._add_rows(connection, records, known, now, self._serving and not has_lists))
            self._known = known
            if self._space:
                self._space.keep_reserve()
            return [_account(batch, is_new, known.catalogs) for batch in batches]

    def empty_inbox(self) -> pa.Table | None:
        """On a full disk the rows go on waiting, and are returned so that they can still be read."""
        if self._inbox.is_empty:
            return None
        with self.lock:
            with suppress(StoreFailure), recovering(self._database):
                self._empty_inbox()
                return None
            with recovering(self._database), self._database.connect(reads_records=False) as connection:
                return waiting_rows(connection)

    def prune(self, before: float) -> int:
        """Deletes traffic that began before that epoch second, and counts the requests that went."""
        from toolpin_collector.store.pruning import delete_before

        def deleting() -> int:
            with self._database.statements() as connection:
                return delete_before(connection, before)

        return self._delete(deleting)

    def agents(self) -> list[str]:
        """The stored agents, under the names that results give them."""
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

        with self.lock, recovering(self._database):
            self._known = None
            self._empty_inbox()
            with self._database.one_commit() as connection:
                also()
                rename_agent(connection, agent, to)

    def _empty_inbox(self) -> None:
        with self._inbox.transaction() as connection:
            self._inbox.empty(connection)

    def _add_rows(
        self, connection: Connection, records: list[Record], known: Known, now: float, may_wait: bool
    ) -> list[bool]:
        """Adds all but exact repeats, and says of each record whether it is the first sighting of its request."""
        if not records:
            return []
        rows = to_rows(records, now)
        sightings = sort_out(connection, rows, known.requests, before_reading=lambda: self._inbox.empty(connection))
        if any(sightings.differs):
            self._inbox.add(connection, rows if all(sightings.differs) else rows.filter(sightings.differs), may_wait)
        return sightings.is_first

    def _delete(self, deleting: Callable[[], int]) -> int:
        """Works on a full disk too. `deleting` returns how much it deleted."""
        with self.lock, recovering(self._database), self._space.for_deleting() if self._space else nullcontext():
            self._known = None
            self._empty_inbox()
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
