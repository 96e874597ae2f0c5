"""Opening the store."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from toolpin_collector import tables
from toolpin_collector.errors import UserError
from toolpin_collector.output_files import group_access, make_private
from toolpin_collector.store.arrow import create, fetch
from toolpin_collector.store.backup import back_up
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.failures import DatabaseError, StoreFailure, cause_of
from toolpin_collector.store.reading import Reader
from toolpin_collector.store.space import Space, size_of
from toolpin_collector.store.torn_blocks import HEADER_BYTES, mend, read_metadata
from toolpin_collector.store.writing import Writer
from toolpin_migrations import REVISIONS

if TYPE_CHECKING:
    from toolpin_collector.store.changes import StoredChanges
    from toolpin_collector.store.documents import Documents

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
        self.database = Database(path, options, serving)
        try:
            if temporary:
                _create(self.database)
                with self.database.connect() as connection:
                    fetch(connection, "PRAGMA disable_checkpoint_on_shutdown")
            else:
                _keep_private(self.database)
                _open(self.database, path)
        except UserError:
            self.close()
            raise
        except DatabaseError as error:
            self.close()
            raise UserError(_why_not_opened(path, error)) from error
        self.writer = Writer(self.database, None if temporary else Space(self.database, serving), serving)
        self.database.before_reading = self.writer.empty_inbox
        self.reader = Reader(self.database)

    @cached_property
    def documents(self) -> "Documents":
        """This and `changes` load SQLAlchemy, which an analysis of logs does without."""
        from toolpin_collector.store.documents import Documents

        return Documents(self.database)

    @cached_property
    def changes(self) -> "StoredChanges":
        from toolpin_collector.store.changes import StoredChanges

        return StoredChanges(self.database)

    def backup(self, target: Path) -> None:
        back_up(self.database, target)

    def size(self) -> int:
        """Bytes on disk, the write-ahead log included."""
        return size_of(self.database.path, self.database.log)

    def close(self) -> None:
        with suppress(StoreFailure):
            self.database.before_reading()  # so that another program finds every row in `records`
        self.database.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()


def _create(database: Database) -> None:
    """Makes the store as the migrations would leave it, in a small part of their time."""
    with database.transaction() as connection:
        for table in tables.ALL:
            create(connection, table)
        fetch(connection, "CREATE TABLE alembic_version (version_num VARCHAR PRIMARY KEY)")
        fetch(connection, f"INSERT INTO alembic_version VALUES ('{REVISIONS[-1]}')")


def _keep_private(database: Database) -> None:
    """DuckDB makes a new log after each checkpoint, and only the process's umask decides who can read that."""
    make_private(database.path)
    make_private(database.log)
    shared = group_access(database.path) if os.access(database.path, os.F_OK) else 0
    os.umask(0o077 & ~shared)


def _open(database: Database, path: Path) -> None:
    try:
        _migrate(database, path)
    except DatabaseError as error:
        database.release()
        if not _is_locked(error) and _is_unfinished(database.path):
            database.path.unlink()
        elif not mend(database.path, error):
            raise
        _migrate(database, path)


def _is_unfinished(path: Path) -> bool:
    """A full disk or a kill can leave the start of a store, with no data in it."""
    if not (os.access(path, os.R_OK | os.W_OK) and path.is_file()) or path.stat().st_size >= HEADER_BYTES:
        return False
    start = path.read_bytes()
    return not start or start[8:12] == b"DUCK"


def _is_locked(error: Exception) -> bool:
    return "set lock" in cause_of(error)


def _migrate(database: Database, path: Path) -> None:
    with database.connect() as connection:
        revisions = _revisions(connection, path)
        if not revisions.issubset(REVISIONS):
            raise UserError(
                f"{path} was written by a newer toolpin or by another program: upgrade toolpin, or name another file."
            )
        if not revisions:
            _create(database)
            return
        read_metadata(connection)
        if REVISIONS[-1] not in revisions:
            # Alembic and SQLAlchemy take longer to load than a small analysis takes to run.
            from toolpin_migrations.upgrading import upgrade

            upgrade(connection)


def _revisions(connection: Connection, path: Path) -> set[str]:
    """Given a JSON, CSV or Parquet file, DuckDB opens a view of it in memory, where all writes would be lost."""
    query = "SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database()"
    if not (names := fetch(connection, query)["table_name"].to_pylist()):
        return set()
    if "alembic_version" not in names:
        raise UserError(f"{path} holds other data and is not a toolpin store: name another file with --db.")
    return set(fetch(connection, "SELECT version_num FROM alembic_version")[0].to_pylist())


def _why_not_opened(path: Path, error: Exception) -> str:
    cause = cause_of(error)
    if _is_locked(error):
        return f"Another process holds {path}: if it is `toolpin serve`, use --url in place of --db, or else stop it."
    if "No space left" in cause or "quota exceeded" in cause:
        return f"Cannot open {path}, because its disk is full: make room, then run this again."
    if "Corrupt database file" in cause:
        return f"{path} is damaged ({cause}): restore a backup, and check the disk."
    return f"Cannot open {path} as a toolpin store ({cause}): name another file with --db."
