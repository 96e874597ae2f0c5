"""What a running server holds, and the work that it does on a schedule."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

import msgspec
from apscheduler.schedulers.background import BackgroundScheduler

from toolpin.backend.experiments import LocalExperiments
from toolpin.backend.history import History
from toolpin.backend.local import LocalBackend
from toolpin.backend.week import report_on
from toolpin.server.access import read_tokens
from toolpin.server.freshness import Freshness
from toolpin.server.weekly import WeeklyReports
from toolpin.settings import Settings
from toolpin_analysis.evidence import Strategy
from toolpin_analysis.policy import Preset
from toolpin_analysis.reports import Report
from toolpin_analysis.result import Result, WhatIf
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.ingest.committer import Committer
from toolpin_collector.ingest.faults import log_fault
from toolpin_collector.records import Record
from toolpin_collector.store import Store
from toolpin_dashboards.metrics import Health, Metrics

_log = logging.getLogger("toolpin")
_FRESHNESS_CHECK_SECONDS = 1


class Service:
    """Any thread may use it. The methods that analyse take turns, which bounds memory, and never block ingest."""

    def __init__(self, store: Store, settings: Settings, generated: bool = False) -> None:
        self.store = store
        self.settings = settings
        self.tokens = read_tokens(settings)
        self.generated = generated
        self.history = History(store.documents)
        self.latest = self.history.latest()
        self.weekly = WeeklyReports(settings, store.documents, self.recommend)
        self.freshness = Freshness()
        self.metrics = Metrics(settings.max_agents)
        self.committer = Committer(store, settings.max_agents)
        self.scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
        self._backend = LocalBackend(store, settings)
        self._analyzing = threading.RLock()
        self.on_stored(self.metrics.observe)
        self.on_stored(self.freshness.observe)
        self._publishing = threading.RLock()
        self.experiments = LocalExperiments(
            self._backend.rollouts, lambda agent: self.recommend(agent=agent), self._publish, settings.collect_only
        )
        self._publish()

    def scrape(self, accept_encoding: str) -> tuple[bytes, dict[str, str]]:
        if self.weekly.last_made:
            self.metrics.report_made(self.weekly.last_made)
        health = Health(
            accepted=self.committer.counts.accepted,
            duplicates=self.committer.counts.duplicates,
            rejected=self.committer.counts.rejected,
            queue_depth=self.committer.queued_batches,
            store_bytes=self.store.size(),
            analysis_interval_seconds=None if self.settings.collect_only else self.settings.analysis_minutes * 60,
            analysis_seconds=self.freshness.seconds,
            analysis_failures=self.freshness.failures,
            undelivered_reports=self.weekly.undelivered,
        )
        return self.metrics.scrape(health, accept_encoding)

    def on_stored(self, listener: Callable[[list[Record]], None]) -> None:
        """`listener` gets the first sighting of each request after its commit. It holds up ingest, so must be quick."""
        self.committer.listeners.append(listener)

    def write(self, batch: Batch) -> Ingest:
        return self.committer.submit(batch).result().ingest

    def analyze(self) -> Result:
        """Analyses the standing window, and keeps the result."""
        with self._analyzing, self.freshness.analysis():
            result = self.experiments.guard(self.recommend())
            self._publish(result)
            self.history.save(result)
            return result

    def analyze_soon(self, patience: float) -> None:
        """Waits for it at most `patience` seconds. A failure shows in `freshness`."""
        if not self.freshness.running:
            work = threading.Thread(target=_logging_faults("analysing", self.analyze), daemon=True)
            work.start()
            work.join(patience)

    def recommend(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        agent: str | None = None,
        optimize: Preset | None = None,
    ) -> Result:
        """Answers one question, and keeps nothing."""
        with self._analyzing:
            result = self._backend.recommend(since, until, agent, optimize)
        return msgspec.structs.replace(result, generated=True) if self.generated else result

    def whatif(
        self,
        agent: str,
        strategy: Strategy,
        pins: list[str],
        since: datetime | None,
        optimize: Preset | None,
        model: str | None = None,
        environment: str | None = None,
    ) -> WhatIf:
        with self._analyzing:
            return self._backend.whatif(agent, strategy, pins, since, optimize, model, environment)

    def report(self, day: date | None, agent: str | None) -> Report:
        return report_on(self.recommend, self.settings, day, agent)

    def prune(self, before: datetime) -> int:
        deleted = self._backend.prune(before)
        self.committer.recount_agents()
        return deleted

    def start(self) -> None:
        if not self.settings.collect_only:
            self._repeat("analysing", self.analyze, timedelta(minutes=self.settings.analysis_minutes))
            self._repeat("analysing", self._analyze_if_due, timedelta(seconds=_FRESHNESS_CHECK_SECONDS), at_once=False)
            self._repeat("making the weekly report", self.weekly.tick, timedelta(minutes=1))
        if days := self.settings.retention_days:
            self._repeat("pruning", lambda: self._keep_only(days), timedelta(hours=6))
        self.scheduler.start()

    def close(self) -> None:
        if self.scheduler.running:
            self.scheduler.shutdown()
        self.committer.close()

    def _publish(self, result: Result | None = None) -> None:
        """With the experiments' states as they are now, which can change at any moment of an analysis."""
        with self._publishing:
            if standing := result or self.latest:
                self.latest = self._backend.rollouts.annotate(standing)
                self.metrics.show(self.latest)

    def _analyze_if_due(self) -> None:
        """Someone who has just connected an agent or imported its logs should not have to wait for the schedule."""
        if self.freshness.is_due({agent.agent: agent.requests for agent in self.latest.agents} if self.latest else {}):
            self.analyze()

    def _keep_only(self, days: int) -> None:
        if deleted := self.prune(datetime.now(UTC) - timedelta(days=days)):
            _log.info("Deleted %d requests older than %d days (retention_days).", deleted, days)

    def _repeat(self, doing: str, work: Callable[[], object], period: timedelta, at_once: bool = True) -> None:
        first = datetime.now(UTC) + (timedelta() if at_once else period)
        job = _logging_faults(doing, work)
        self.scheduler.add_job(job, "interval", seconds=period.total_seconds(), next_run_time=first)


def _logging_faults(doing: str, work: Callable[[], object]) -> Callable[[], None]:
    def job() -> None:
        try:
            work()
        except UserError as error:
            _log.error("Failed while %s. %s", doing, error)
        except Exception as error:
            log_fault(doing, error)

    return job
