"""The store in a file that this process holds."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from toolpin.backend.files import new_file
from toolpin.backend.history import History
from toolpin.backend.moving import Mover
from toolpin.backend.week import report_on
from toolpin.progress import working
from toolpin.rollouts.experiments import LocalExperiments
from toolpin.rollouts.ledger import Ledger
from toolpin.run.journals import Journals
from toolpin.settings import Settings
from toolpin.views.report import Report
from toolpin_analysis.comparison.changes.listing import ChangeList, list_changes
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.check import Demands
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.policy import Preset
from toolpin_analysis.model.result import Result
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.records import MAX_NAME_LENGTH
from toolpin_collector.store import Store
from toolpin_collector.store.failures import StoreFailure
from toolpin_collector.store.parquet import write_export

if TYPE_CHECKING:
    from toolpin.run.incremental import Incremental


class LocalBackend:
    def __init__(self, store: Store, settings: Settings, incremental: "Incremental | None" = None) -> None:
        self._store = store
        self.settings = settings
        self._incremental = incremental
        self.history = History(store.documents)
        self.journals = Journals(store.changes)
        self.ledger = Ledger(store.documents)
        self._mover = Mover(store.writer, self.history, self.ledger, self.journals)
        self.experiments = LocalExperiments(
            self.ledger, lambda agent: self.recommend(agent=agent), self.settle_experiments
        )

    def write(self, batch: Batch) -> Ingest:
        return self._store.writer.write(batch)

    @working("Analysing")
    def recommend(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        agent: str | None = None,
        optimize: Preset | None = None,
    ) -> Result:
        from toolpin.run.pipeline import analyze_store

        # Standing advice steadies the next answer to the same question, not to one about another time or goal.
        about_now = until > datetime.now(UTC) - timedelta(days=1) if until else not since
        previous = self.history.latest() if about_now and not optimize else None
        settings = self._with_experiments(until).optimizing(optimize)
        incremental = None if since or until or agent is not None or optimize else self._incremental
        return analyze_store(
            self._store, settings, since, until, agent, previous, incremental, self.journals, remember=not optimize
        )

    def analyze_trial(self, agent: str, since: datetime) -> Result:
        """This reads the store itself, because exports lag behind it."""
        from toolpin.run.pipeline import analyze_store

        settings = self._with_experiments().model_copy(update={"parquet": []})
        return analyze_store(self._store, settings, since, None, agent)

    def settle_experiments(self) -> None:
        """Keeps the final result of each experiment that has ended, while its traffic is still there."""
        for rollout in self.ledger.unsettled():
            self.experiments.review(self.analyze_trial(rollout.agent, rollout.read_from))
            self.ledger.keep(rollout, self.ledger.kept(rollout), final=True)

    @working("Analysing")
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
        from toolpin.run.pipeline import what_if

        # On a server that keeps its verdicts current, a what-if borrows the same figures as they did.
        fleet = self._incremental.fleet if self._incremental and not (since or self.settings.collect_only) else None
        settings = self._with_experiments().optimizing(optimize)
        return what_if(self._store, settings, agent, strategy, pins, since, model, environment, fleet)

    def changes(self, since: datetime | None, agent: str | None) -> ChangeList:
        return list_changes(self.recommend(agent=agent), self.journals.all(), self.settings, since, agent)

    def demands(self, since: datetime | None, agent: str | None) -> Demands:
        from toolpin.run.pipeline import selection_of_store

        return selection_of_store(self._store, self.settings, since, agent).demands()

    def write_tables(self, since: datetime | None, agent: str | None, folder: Path) -> None:
        from toolpin.run.pipeline import selection_of_store

        selection_of_store(self._store, self.settings, since, agent).write_tables(folder)

    @working("Making the report")
    def report(self, day: date | None, agent: str | None) -> Report:
        return report_on(self.recommend, self.settings, day, agent)

    @working("Copying the store")
    def backup(self, path: Path) -> None:
        with new_file(path) as scratch:
            self._store.backup(scratch)

    @working("Exporting")
    def export(self, positions: Mapping[str, float], target: Path) -> None:
        write_export(self._store.database, positions, target)

    @working("Pruning")
    def prune(self, before: datetime) -> int:
        with suppress(StoreFailure):  # pruning is the way out of a full disk
            self.settle_experiments()
        if before > datetime.now(UTC):
            raise UserError(f"{before:%Y-%m-%d %H:%M %Z} is in the future, so nothing was deleted: name a past date.")
        if not self.settings.collect_only:
            from toolpin.run.pipeline import remember_before

            with suppress(StoreFailure):
                remember_before(self._store, self._with_experiments(), self.journals, before)
        deleted = self._store.writer.prune(before.timestamp())
        with suppress(StoreFailure):
            self.journals.move(self.journals.all().keys() - self._agents(), None)
        return deleted

    @working("Deleting")
    def delete_agents(self, patterns: list[str], dry_run: bool = False) -> list[str]:
        stored = self._agents()
        agents = sorted({agent for pattern in patterns for agent in self._matching(pattern, stored)})
        if not dry_run:
            self._mover.move(agents, None)
        return agents

    @working("Renaming")
    def rename_agent(self, agent: str, to: str) -> None:
        if not (to.strip() and to.isprintable() and len(to) <= MAX_NAME_LENGTH):
            raise UserError(f"Write the new name in 1 to {MAX_NAME_LENGTH} printable characters.")
        self._matching(agent, [name for name in self._agents() if name == agent])
        if to != agent:
            self._mover.move([agent], to)

    def _agents(self) -> list[str]:
        """These include agents whose traffic is pruned but whose changes are remembered."""
        remembered = [agent for agent, journal in self.journals.all().items() if journal.entries]
        return sorted({*self._store.writer.agents(), *remembered})

    def _with_experiments(self, until: datetime | None = None) -> Settings:
        designs = [*self.settings.experiments, *self.ledger.designs(until)]
        return self.settings.model_copy(update={"experiments": designs})

    def _matching(self, pattern: str, stored: list[str]) -> list[str]:
        """An agent's own name is never read as a pattern."""
        found = [pattern] if pattern in stored else [name for name in stored if fnmatchcase(name, pattern)]
        if not found:
            raise UserError(f"No traffic is stored under the name {pattern!r}.")
        if trying := next(filter(self.ledger.live, found), None):
            raise UserError(f"{trying!r} has an experiment: end it first with `toolpin experiment stop`.")
        return found
