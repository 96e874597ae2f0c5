"""One interface to the store, whether it is a file here or behind a running server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Protocol

import typer

from toolpin.progress import working
from toolpin.rollouts.experiments import Experiments
from toolpin.settings import Settings
from toolpin.views.report import Report
from toolpin_analysis.comparison.changes.listing import ChangeList
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.check import Demands
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.policy import Preset
from toolpin_analysis.model.result import Result
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError


class Backend(Protocol):
    @property
    def experiments(self) -> Experiments: ...

    def write(self, batch: Batch) -> Ingest: ...

    def recommend(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        agent: str | None = None,
        optimize: Preset | None = None,
    ) -> Result:
        """Analyses what is stored now."""

    def whatif(
        self,
        agent: str,
        strategy: Strategy,
        pins: list[str],
        since: datetime | None = None,
        optimize: Preset | None = None,
        model: str | None = None,
        environment: str | None = None,
    ) -> WhatIf: ...

    def changes(self, since: datetime | None, agent: str | None) -> ChangeList:
        """Every change that is remembered, after an analysis of what is stored now."""

    def demands(self, since: datetime | None, agent: str | None) -> Demands:
        """What each cohort asks of its tool list."""

    def write_tables(self, since: datetime | None, agent: str | None, folder: Path) -> None:
        """Writes the plain tables into a folder, as Parquet."""

    def report(self, day: date | None, agent: str | None) -> Report:
        """Of the week that holds `day`, or as of now."""

    def backup(self, path: Path) -> None:
        """Copies the store to a file that does not exist yet."""

    def export(self, positions: Mapping[str, float], target: Path) -> None:
        """Writes Parquet into an empty folder: what was stored after this store's entry in `positions`."""

    def prune(self, before: datetime) -> int:
        """Deletes older traffic, and counts the requests that went."""

    def delete_agents(self, patterns: list[str], dry_run: bool = False) -> list[str]:
        """Takes names or shell patterns, and gives the names that matched."""

    def rename_agent(self, agent: str, to: str) -> None:
        """If there is an agent named `to`, the two become one."""


@contextmanager
def open_backend(
    settings: Settings, db: Path | None, url: str | None, create: bool = False, only_analyses: bool = False
) -> Iterator[Backend]:
    """`db` and `url` are the flags. Without either, the settings count in the order `url`, `parquet`, `db`."""
    if db and url:
        raise typer.BadParameter("give --db or --url, not both")
    if not (db or url or settings.url):
        settings.check_trusted(*(["spark"] if only_analyses and settings.parquet else ["url", "db"]))
    if address := url or (None if db else settings.url):
        from toolpin.backend.remote import connect

        with connect(address, settings) as remote:
            yield remote
        return

    from toolpin.backend.local import LocalBackend
    from toolpin.run.pipeline import temporary_store
    from toolpin_collector.scratch import clear_abandoned
    from toolpin_collector.store import Store

    if db:
        settings = settings.model_copy(update={"parquet": []})
    if only_analyses and settings.parquet:
        with temporary_store() as store:
            yield LocalBackend(store, settings)
        return

    path = db or settings.db
    if not create and not path.exists():
        raise UserError(f"There is no store at {path}: run `toolpin import` first, or name one with --db or --url.")
    clear_abandoned(path.parent)
    with working("Opening the store"):  # after an upgrade, this migrates it
        store = Store(path)
    with store:
        yield LocalBackend(store, settings)
