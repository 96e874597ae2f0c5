"""The one thread that writes. Batches that arrive during a commit share the next one."""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from toolpin_collector.batch import Batch
from toolpin_collector.ingest import limits
from toolpin_collector.ingest.agent_limit import AgentLimit
from toolpin_collector.ingest.faults import log_fault
from toolpin_collector.ingest.limits import Refusal, overloaded
from toolpin_collector.records import Record
from toolpin_collector.store import Store
from toolpin_collector.store.failures import StoreFailure
from toolpin_collector.store.writing import Written

_log = logging.getLogger("toolpin")
_LINGER_SECONDS = 0.05
_PROBE_BYTES = 2**18


@dataclass
class Counts:
    """Requests since the process started. A body that cannot be read at all counts as one rejection."""

    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0


class _Job(NamedTuple):
    batch: Batch
    outcome: Future[Written]


class Committer:
    def __init__(self, store: Store, max_agents: int) -> None:
        self.counts = Counts()
        self.listeners: list[Callable[[list[Record]], None]] = []  # called on this thread with new requests
        self.open_requests: Callable[[], int] = lambda: 0  # senders that await an answer, queued or not
        self.queued_batches = 0
        self.queued_records = 0
        self.failing = False
        self.commits = 0
        self.commits_of: Counter[str] = Counter()  # by agent
        self.agents = AgentLimit(max_agents, store.reader.last_sent())
        self._store = store
        self._waiting: list[_Job] = []
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="committer", daemon=True)
        self._thread.start()

    def submit(self, batch: Batch) -> Future[Written]:
        """The future resolves after the commit. This call and the future may both raise `Refusal`."""
        job = _Job(batch, Future())
        job.outcome.set_running_or_notify_cancel()  # a sender that hangs up does not take its batch back
        with self._changed:
            if self._closed:
                raise Refusal(503, "The collector is shutting down: send this again shortly.")
            if self.queued_records >= limits.MAX_QUEUED_RECORDS:
                raise overloaded(f"{limits.MAX_QUEUED_RECORDS:,} records waiting to be stored")
            self._admit_agents(batch)
            self.queued_batches += 1
            self.queued_records += len(batch.records)
            self._waiting.append(job)
            self._changed.notify()
        return job.outcome

    def count_rejections(self, number: int) -> None:
        with self._changed:
            self.counts.rejected += number

    def recount_agents(self) -> None:
        """Frees the places of agents whose traffic was deleted."""
        last_seen = self._store.reader.last_sent()
        with self._changed:
            self.agents.reset(last_seen)

    def check_recovery(self) -> None:
        """A server that is not ready gets no traffic, and so would never learn that its disk works again."""
        if self.failing:
            with suppress(StoreFailure):
                self._store.documents.put("store", "probe", os.urandom(_PROBE_BYTES))
                self._recovered()

    def _recovered(self) -> None:
        if self.failing:
            _log.info("The store works again.")
        self.failing = False

    def close(self) -> None:
        """Returns once the waiting batches are stored."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _admit_agents(self, batch: Batch) -> None:
        admitted, now = [], time.time()
        for record in batch.records:
            if self.agents.admit(record.agent, now if record.start is None else min(record.start, now)):
                admitted.append(record)
            else:
                reason = f"a new agent would pass the limit of {self.agents.most:,} agents (the setting max_agents)"
                batch.reject(f"request {record.id}", reason)
        batch.records = admitted

    def _run(self) -> None:
        while jobs := self._take():
            self._commit(jobs)

    def _take(self) -> list[_Job]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            # A commit costs as much as reading dozens of exchanges, so it waits briefly for bodies on their way.
            self._changed.wait_for(lambda: len(self._waiting) >= self.open_requests(), _LINGER_SECONDS)
            jobs, self._waiting = self._waiting, []
        return jobs

    def _commit(self, jobs: list[_Job]) -> None:
        try:
            written = self._store.writer.write_all([job.batch for job in jobs])
        except (StoreFailure, MemoryError) as error:
            self._fail(jobs, error)
        except Exception as error:
            self._isolate(jobs, error)
        else:
            self._recovered()
            self.commits += 1
            self.commits_of.update({record.agent for job in jobs for record in job.batch.records})
            for job, outcome in zip(jobs, written, strict=True):
                self._count(outcome)
                self._release(job).set_result(outcome)

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        if not self.failing:
            _log.error("%s Senders are told to retry.", str(error) or "Memory ran out.")
        self.failing = True
        for job in jobs:
            refusal = Refusal(503, "The store cannot be written just now (see the server's log): send this again.")
            self._release(job).set_exception(refusal)

    def _isolate(self, jobs: list[_Job], error: Exception) -> None:
        """One sender's batch must not cost the others theirs."""
        if len(jobs) > 1:
            for job in jobs:
                self._commit([job])
        else:
            log_fault("storing a batch", error)
            self._release(jobs[0]).set_exception(Refusal(400, "The batch could not be stored: see the server's log."))

    def _release(self, job: _Job) -> Future[Written]:
        with self._changed:
            self.queued_batches -= 1
            self.queued_records -= len(job.batch.records)
        return job.outcome

    def _count(self, written: Written) -> None:
        self.counts.accepted += written.ingest.accepted
        self.counts.duplicates += written.ingest.duplicates
        self.count_rejections(len(written.ingest.rejected))
        for listener in self.listeners:
            try:
                listener(written.new_requests)
            except Exception as error:
                log_fault("counting new requests", error)
