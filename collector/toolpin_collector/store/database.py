"""Opening the store."""

import os
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.pool import QueuePool

from toolpin_collector.errors import UserError
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.backup import copy_database
from toolpin_collector.store.documents import Documents
from toolpin_collector.store.failures import DATABASE_ERRORS, cause_of
from toolpin_collector.store.reading import Reader
from toolpin_collector.store.writing import Writer
from toolpin_collector.tables import METADATA

_MOST_THREADS = 4  # each needs its share of the memory limit


class Store:
    """One process holds the file. Any thread may use `writer`, `reader` and `documents`."""

    def __init__(self, path: Path, memory_limit: str = "1GB", serving: bool = False, temporary: bool = False) -> None:
        """A `temporary` store is a new file that is never opened again."""
        self.path, self.serving = path, serving
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        options = {"autoinstall_known_extensions": False, "memory_limit": memory_limit, "threads": threads}
        if serving:
            # Merging row groups stalls a commit for over a second, and a server's are large enough as they are.
            options["max_vacuum_tasks"] = 0
        self.engine = create_engine(
            URL.create("duckdb", database=str(path.absolute())),
            connect_args={"config": options},
            poolclass=QueuePool,
            max_overflow=-1,
            pool_reset_on_return=None,  # each transaction is ended by its user, and a spare rollback slows every commit
        )
        # Where Python runs no script, DuckDB draws a bar on standard output during a slow query, which breaks JSON.
        event.listen(self.engine, "connect", lambda opened, _: opened.execute("SET enable_progress_bar = false"))
        try:
            with self.engine.begin() as connection:
                if temporary:
                    METADATA.create_all(connection, checkfirst=False)
                    fetch(connection, "PRAGMA disable_checkpoint_on_shutdown")
                else:
                    _check_kind(connection, path)
                    _migrate(connection, path)
        except UserError:
            self.close()
            raise
        except DATABASE_ERRORS as error:
            self.close()
            raise UserError(_why_not_opened(path, error)) from error
        self.writer = Writer(self.engine)
        self.reader = Reader(self.engine)
        self.documents = Documents(self.engine)

    def backup(self, target: Path) -> None:
        copy_database(self.engine, target)

    def size(self) -> int:
        """Bytes on disk, the write-ahead log included."""
        total = 0
        for file in (self.path, Path(f"{self.path}.wal")):
            with suppress(FileNotFoundError):  # a checkpoint removes the log
                total += file.stat().st_size
        return total

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()


def _migrate(connection: Connection, path: Path) -> None:
    # Alembic is slow to load, and a temporary store does without it.
    from alembic.util import CommandError

    from toolpin_migrations import upgrade

    try:
        upgrade(connection)
    except CommandError as error:
        raise UserError(
            f"{path} was written by a newer toolpin or by another program: upgrade toolpin, or name another file."
        ) from error


def _check_kind(connection: Connection, path: Path) -> None:
    """Given a JSON, CSV or Parquet file, DuckDB opens a view of it in memory, where all writes would be lost."""
    query = "SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database()"
    tables = fetch(connection, query)["table_name"].to_pylist()
    if tables and "alembic_version" not in tables:
        raise UserError(f"{path} holds other data and is not a toolpin store: name another file with --db.")


def _why_not_opened(path: Path, error: Exception) -> str:
    cause = cause_of(error)
    if "set lock" in cause:
        return f"Another process holds {path}: if it is `toolpin serve`, use --url in place of --db, or else stop it."
    return f"Cannot open {path} as a toolpin store ({cause}): name another file with --db."
