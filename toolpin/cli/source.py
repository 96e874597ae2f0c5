"""Where a command's traffic comes from: logs that it reads and does not keep, or else the store.

The store and the analysis are imported where they are used, so that logs are read while they load.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from toolpin.settings import Settings
from toolpin_collector.errors import UserError

if TYPE_CHECKING:
    from toolpin.backend import Backend
    from toolpin.run.selection import Selection
    from toolpin_analysis.model.check import Demands
    from toolpin_analysis.model.result import Result
    from toolpin_collector.store import Store


@dataclass(frozen=True)
class Source:
    settings: Settings
    paths: list[str] | None
    client: str | None
    catalogs: list[str] | None
    since: datetime | None
    db: Path | None
    url: str | None

    def __post_init__(self) -> None:
        if self.is_logs and (self.db or self.url or self.since):
            raise typer.BadParameter("--db, --url and --since are for a store: leave them out to read logs")
        if self.catalogs and not self.is_logs:
            raise typer.BadParameter("--catalog goes with logs: name a log file or folder, or a client with --from")

    @property
    def is_logs(self) -> bool:
        return bool(self.paths or self.client)

    @property
    def exists(self) -> bool:
        """Whether any traffic was named, here or in the settings, or the usual store is there."""
        settings = self.settings
        return bool(self.is_logs or self.db or self.url or settings.url or settings.parquet or settings.db.exists())

    @contextmanager
    def logs(self) -> Iterator["Store"]:
        """The logs, in a store that goes when the command ends."""
        from toolpin.run import importing

        sources, listings = importing.log_paths(self.paths, self.client), importing.read_listings(self.catalogs)
        options = self.settings.read_options(temporary_store=True)
        with importing.reading_logs(listings, sources, options) as store_with:
            from toolpin.run.pipeline import temporary_store
            from toolpin.views.terminal import print_ingest

            with temporary_store() as store:
                print_ingest(store_with(store.writer.write), stderr=True)
                yield store

    def store(self) -> AbstractContextManager["Backend"]:
        from toolpin.backend import open_backend

        return open_backend(self.settings, self.db, self.url, only_analyses=True)

    def demands(self, agent: str | None) -> "Demands":
        if self.is_logs:
            with self._selection(agent) as selection:
                return selection.demands()
        with self.store() as backend:
            return backend.demands(self.since, agent)

    def write_tables(self, agent: str | None, folder: Path) -> None:
        """Raises if there is no traffic, because an empty answer would pass for a count of zero."""
        import pyarrow.parquet as pq

        if self.is_logs:
            with self._selection(agent) as selection:
                selection.write_tables(folder)
        else:
            with self.store() as backend:
                backend.write_tables(self.since, agent, folder)
        if not pq.read_metadata(folder / "sessions.parquet").num_rows:
            raise self._no_traffic(agent, None if self.is_logs else self._stored_result(agent))

    def result(self, agent: str | None = None) -> "Result":
        """Raises if there is no traffic, or none from `agent`."""
        if self.is_logs:
            with self.logs() as store:
                from toolpin.run.pipeline import analyze_whole

                result = analyze_whole(store, self.settings)
            result.agents = result.named(agent)
        else:
            result = self._stored_result(agent)
        if not result.agents:
            raise self._no_traffic(agent, result)
        return result

    @contextmanager
    def _selection(self, agent: str | None) -> Iterator["Selection"]:
        with self.logs() as store:
            from toolpin.run.pipeline import selection_of_whole

            yield selection_of_whole(store, self.settings, agent)

    def _stored_result(self, agent: str | None) -> "Result":
        with self.store() as backend:
            return backend.recommend(since=self.since, agent=agent)

    def _no_traffic(self, agent: str | None, result: "Result | None") -> UserError:
        if self.is_logs:
            where = "in these logs"
        elif result and result.older:
            start = min(each.since for each in result.older)
            where = f"in the last {self.settings.window_days} days: add --since {start} for older traffic"
        else:
            where = "in this period: give an earlier --since"
        return UserError(f"There is no traffic{f' from {agent}' if agent else ''} {where}.")
