"""The store in a file that this process holds."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from toolpin.backend.experiments import LocalExperiments
from toolpin.backend.files import new_file
from toolpin.backend.history import History
from toolpin.backend.rollouts import Rollouts
from toolpin.backend.week import report_on
from toolpin.settings import Settings
from toolpin_analysis.evidence import Strategy
from toolpin_analysis.policy import Preset
from toolpin_analysis.reports import Report
from toolpin_analysis.result import Result, WhatIf
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.store import Store
from toolpin_collector.store.parquet import write_export


class LocalBackend:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self.rollouts = Rollouts(store.documents)
        self.experiments = LocalExperiments(self.rollouts, lambda agent: self.recommend(agent=agent))

    def write(self, batch: Batch) -> Ingest:
        return self._store.writer.write(batch)

    def recommend(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        agent: str | None = None,
        optimize: Preset | None = None,
    ) -> Result:
        from toolpin.pipeline import analyze_store

        # Standing advice steadies the next answer to the same question, not to one about another time or goal.
        about_now = until > datetime.now(UTC) - timedelta(days=1) if until else not since
        previous = History(self._store.documents).latest() if about_now and not optimize else None
        start = since or (until or datetime.now(UTC)) - timedelta(days=self._settings.window_days)
        designs = [*self._settings.experiments, *(each.design() for each in self.rollouts.during(start, until))]
        settings = self._settings.optimizing(optimize).model_copy(update={"experiments": designs})
        return self.rollouts.annotate(analyze_store(self._store, settings, since, until, agent, previous))

    def whatif(
        self,
        agent: str,
        strategy: Strategy,
        pins: list[str],
        since: datetime | None = None,
        optimize: Preset | None = None,
        model: str | None = None,
        environment: str | None = None,
    ) -> WhatIf:
        from toolpin.pipeline import what_if

        return what_if(
            self._store, self._settings.optimizing(optimize), agent, strategy, pins, since, model, environment
        )

    def report(self, day: date | None, agent: str | None) -> Report:
        return report_on(self.recommend, self._settings, day, agent)

    def backup(self, path: Path) -> None:
        with new_file(path) as scratch:
            self._store.backup(scratch)

    def export(self, positions: Mapping[str, float], target: Path) -> None:
        write_export(self._store.engine, positions, target)

    def prune(self, before: datetime) -> int:
        return self._store.writer.prune(before.timestamp())
