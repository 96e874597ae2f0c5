"""Opening the store."""

import os
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from toolpin_collector.errors import UserError
from toolpin_collector.store.arrow import create, fetch
from toolpin_collector.store.backup import copy_database
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.documents import Documents
from toolpin_collector.store.failures import DatabaseError, cause_of
from toolpin_collector.store.reading import Reader
from toolpin_collector.store.writing import Writer
from toolpin_collector.tables import DOCUMENTS, EXPORTED
from toolpin_migrations import REVISIONS

_MOST_THREADS = 4  # each needs its share of the memory limit


class Store:
    """One process holds the file. Any thread may use `writer`, `reader` and `documents`."""

    def __init__(self, path: Path, memory_limit: str = "1GB", serving: bool = False, temporary: bool = False) -> None:
        """A `temporary` store is a new file that is never opened again."""
        self.path, self.serving = path, serving
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        options: dict[str, str | int | bool]
        options = {"autoinstall_known_extensions": False, "memory_limit": memory_limit, "threads": threads}
        if serving:
            # Merging row groups stalls a commit for over a second, and a server's are large enough as they are.
            options["max_vacuum_tasks"] = 0
        self.database = Database(path, options)
        try:
            if temporary:
                _create(self.database)
            else:
                _migrate(self.database, path)
        except UserError:
            self.close()
            raise
        except DatabaseError as error:
            self.close()
            raise UserError(_why_not_opened(path, error)) from error
        self.writer = Writer(self.database)
        self.reader = Reader(self.database)
        self.documents = Documents(self.database)

    def backup(self, target: Path) -> None:
        copy_database(self.database, target)

    def size(self) -> int:
        """Bytes on disk, the write-ahead log included."""
        total = 0
        for file in (self.path, Path(f"{self.path}.wal")):
            with suppress(FileNotFoundError):  # a checkpoint removes the log
                total += file.stat().st_size
        return total

    def close(self) -> None:
        self.database.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()


def _create(database: Database) -> None:
    with database.transaction() as connection:
        for table in (*EXPORTED, DOCUMENTS):
            create(connection, table)
        fetch(connection, "PRAGMA disable_checkpoint_on_shutdown")


def _migrate(database: Database, path: Path) -> None:
    with database.connect() as connection:
        revisions = _revisions(connection, path)
        if not revisions.issubset(REVISIONS):
            raise UserError(
                f"{path} was written by a newer toolpin or by another program: upgrade toolpin, or name another file."
            )
        if REVISIONS[-1] not in revisions:
            # Alembic and SQLAlchemy take longer to load than a small analysis takes to run.
            from toolpin_migrations.upgrading import upgrade

            upgrade(connection)


def _revisions(connection: Connection, path: Path) -> set[str]:
    """Given a JSON, CSV or Parquet file, DuckDB opens a view of it in memory, where all writes would be lost."""
    query = "SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database()"
    if not (tables := fetch(connection, query)["table_name"].to_pylist()):
        return set()
    if "alembic_version" not in tables:
        raise UserError(f"{path} holds other data and is not a toolpin store: name another file with --db.")
    return set(fetch(connection, "SELECT version_num FROM alembic_version")[0].to_pylist())


def _why_not_opened(path: Path, error: Exception) -> str:
    cause = cause_of(error)
    if "set lock" in cause:
        return f"Another process holds {path}: if it is `toolpin serve`, use --url in place of --db, or else stop it."
    return f"Cannot open {path} as a toolpin store ({cause}): name another file with --db."
