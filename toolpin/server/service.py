"""What a running server holds, and the work that it does on a schedule."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from toolpin.backend.local import LocalBackend
from toolpin.backend.week import report_on
from toolpin.rollouts.experiments import LocalExperiments
from toolpin.rollouts.watch import Watch
from toolpin.run.incremental import Incremental
from toolpin.server.access import read_tokens
from toolpin.server.analysis_queue import AnalysisQueue
from toolpin.server.freshness import Freshness
from toolpin.server.holds import with_holds
from toolpin.server.reloading import Reloader
from toolpin.server.schedule import logging_faults, new_scheduler, repeat
from toolpin.server.weekly import WeeklyReports
from toolpin.settings import Settings
from toolpin.views.report import Report
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.check import Demands
from toolpin_analysis.model.policy import Preset
from toolpin_analysis.model.result import Result
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.ingest.committer import Committer
from toolpin_collector.ingest.limits import Refusal
from toolpin_collector.records import Record
from toolpin_collector.store import Store
from toolpin_collector.store.late import stored_after
from toolpin_dashboards.metrics import Health, Metrics

_log = logging.getLogger("toolpin")
_POLL_SECONDS = 1
_RECOVERY_SECONDS = 10
_NEW_STATES_SECONDS = 5
_Answer = TypeVar("_Answer")


class Service:
    """Any thread may use it. Only the methods that analyse wait for an analysis."""

    def __init__(
        self, store: Store, settings: Settings, generated: bool = False, load: Callable[[], Settings] | None = None
    ) -> None:
        self.store = store
        self.settings = settings
        self.tokens = read_tokens(settings)
        self.generated = generated
        self.incremental = Incremental()
        self._backend = LocalBackend(store, settings, self.incremental)
        self.history, self.journals = self._backend.history, self._backend.journals
        self.latest = self.history.latest()
        self.weekly = WeeklyReports(settings, store.documents, self.recommend, partial(stored_after, store.database))
        self._publishing = threading.Lock()
        self.freshness = Freshness()
        self.metrics = Metrics(settings.max_agents)
        self.committer = Committer(store, settings.max_agents)
        self.committer.agents.on_leaving = self.metrics.forget
        self.scheduler = new_scheduler()
        self.reloader = Reloader(settings, load, self._reconfigure) if load else None
        self._changes = 0  # other than commits, that can change an answer
        self._queue = AnalysisQueue(self._version)
        # Someone is waiting at a form, and a what-if holds one agent, so it does not queue behind a whole fleet.
        self._what_ifs = AnalysisQueue(self._version)
        self.on_stored(self.metrics.observe)
        self.on_stored(self.freshness.observe)
        self.experiments = LocalExperiments(
            self._backend.ledger,
            lambda agent: self.recommend(agent=agent),
            self._experiment_changed,
            settings.collect_only,
            lambda: self.settings.models,
        )
        self.watch = Watch(self.experiments, self._backend.analyze_trial, self.committer.commits_of.__getitem__)
        self.on_stored(self.watch.observe)
        self._publish(self.latest)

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
            waiting_analyses=len(self._queue) + len(self._what_ifs),
            analyzed_agents=self.incremental.analyzed if self.freshness.analyses else None,
            agent_places=self.committer.agents.most,
            taken_agent_places=self.committer.agents.taken,
            agent_limit_rejections=self.committer.agents.rejected,
            store_writable=not self.committer.failing,
            settings_valid=not (self.reloader and self.reloader.problem),
            public_url=self.settings.public_url,
        )
        return self.metrics.scrape(health, accept_encoding)

    def on_stored(self, listener: Callable[[list[Record]], None]) -> None:
        """`listener` gets the first sighting of each request after its commit. It holds up ingest, so must be quick."""
        self.committer.listeners.append(listener)

    def write(self, batch: Batch) -> Ingest:
        return self.committer.submit(batch).result().ingest

    def queue_analysis(self) -> Future[Result]:
        """Analyses the standing window, and keeps the result."""
        return self._queue.submit("standing", self._analyze)

    def queue_recommend(
        self, since: datetime | None, until: datetime | None, agent: str | None, optimize: Preset | None
    ) -> Future[Result]:
        """Answers one question, and keeps nothing."""
        return self._ask(self._recommend, since, until, agent, optimize)

    def queue_whatif(self, *question: Any) -> Future[WhatIf]:
        """Takes the arguments of `Backend.whatif`."""
        return self._what_ifs.submit(repr(question), lambda: self._backend.whatif(*question))

    def queue_demands(self, since: datetime | None, agent: str | None) -> Future[Demands]:
        return self._ask(self._backend.demands, since, agent)

    def write_tables(self, since: datetime | None, agent: str | None, folder: Path) -> None:
        """It takes its turn among the analyses, which bounds memory."""
        self._ask(self._backend.write_tables, since, agent, folder).result()

    def queue_report(self, day: date | None, agent: str | None) -> Future[Report]:
        return self._ask(self._report, day, agent)

    def analyze(self) -> Result:
        return self.queue_analysis().result()

    def analyze_soon(self, patience: float) -> None:
        """Waits for it at most `patience` seconds. A failure shows in `freshness`."""
        analysis = self.queue_analysis()
        analysis.add_done_callback(lambda done: logging_faults("analysing", done.result)())
        wait([analysis], patience)

    def await_new_states(self, patience: float = _NEW_STATES_SECONDS) -> None:
        """Waits briefly for the pages and metrics to show a change to an experiment, which is in force already."""
        if self.latest and not self.settings.collect_only:
            with suppress(Refusal):  # a later analysis will show it
                self.analyze_soon(patience)

    def recommend(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        agent: str | None = None,
        optimize: Preset | None = None,
    ) -> Result:
        return self.queue_recommend(since, until, agent, optimize).result()

    def whatif(self, *question: Any) -> WhatIf:
        return self.queue_whatif(*question).result()

    def prune(self, before: datetime) -> int:
        deleted = self._backend.prune(before)
        self._changes += 1
        self.committer.recount_agents()
        return deleted

    def delete_agents(self, patterns: list[str], dry_run: bool) -> list[str]:
        if dry_run:
            return self._backend.delete_agents(patterns, dry_run)
        return self._change_agents(lambda: self._backend.delete_agents(patterns))

    def rename_agent(self, agent: str, to: str) -> None:
        self._change_agents(lambda: self._backend.rename_agent(agent, to))

    def start(self) -> None:
        every = partial(repeat, self.scheduler)
        if not self.settings.collect_only:
            every("analysing", self.analyze, self.settings.analysis_minutes * 60)
            every("analysing", self._analyze_if_due, _POLL_SECONDS, at_once=False)
            every("watching experiments", lambda: self.watch.look_if_due(self.settings.window_days), _POLL_SECONDS)
            every("making the weekly report", self.weekly.tick, 60)
        if days := self.settings.retention_days:
            every("pruning", lambda: self._keep_only(days), 6 * 3600)
        if self.reloader:
            every("reloading the settings", self.reloader.poll, _POLL_SECONDS)
        every("checking the store", self.committer.check_recovery, _RECOVERY_SECONDS)
        self.scheduler.start()

    def close(self) -> None:
        self._queue.close()
        self._what_ifs.close()
        if self.scheduler.running:
            self.scheduler.shutdown()
        self.committer.close()

    def _version(self) -> tuple[int, int]:
        return self.committer.commits, self._changes

    def _ask(self, work: Callable[..., _Answer], *question: object) -> Future[_Answer]:
        return self._queue.submit((work.__name__, repr(question)), lambda: work(*question))

    def _analyze(self) -> Result:
        with self.freshness.analysis():
            self._backend.settle_experiments()
            result = self._recommend()
            if self.experiments.review(result):
                result = self._recommend()
            self._publish(result)
            self.history.save(result)
            return result

    def _recommend(self, *question: Any) -> Result:
        result = self._backend.recommend(*question)
        return msgspec.structs.replace(result, generated=True) if self.generated else result

    def _report(self, day: date | None, agent: str | None) -> Report:
        return report_on(self._recommend, self.settings, day, agent)

    def _change_agents(self, change: Callable[[], _Answer]) -> _Answer:
        """On the queue, so that no analysis under way brings an old name back."""
        answer = self._queue.submit(object(), change).result()
        self.committer.recount_agents()
        self._changes += 1
        self._publish(self.history.latest())
        if not self.settings.collect_only:
            self.analyze()
        return answer

    def _reconfigure(self, settings: Settings) -> None:
        tokens = read_tokens(settings)
        self.weekly.reconfigure(settings)
        self.tokens, self.settings, self._backend.settings = tokens, settings, settings
        self._publish(None)
        self._changes += 1
        if not self.settings.collect_only:
            self.analyze_soon(0)

    def _publish(self, result: Result | None) -> None:
        """Shows a result, or with None the last one again, under the holds as they are now."""
        with self._publishing:
            if standing := result or self.latest:
                self.latest = with_holds(standing, self.settings)
                self.metrics.show(self.latest)

    def _experiment_changed(self) -> None:
        self._changes += 1
        self.await_new_states(0)

    def _analyze_if_due(self) -> None:
        """Someone who has just connected an agent or imported its logs should not have to wait for the schedule."""
        if self.freshness.is_due({agent.agent: agent.requests for agent in self.latest.agents} if self.latest else {}):
            self.analyze()

    def _keep_only(self, days: int) -> None:
        if deleted := self.prune(datetime.now(UTC) - timedelta(days=days)):
            _log.info("Deleted %d requests older than %d days (retention_days).", deleted, days)
