"""Keeping a way out of a full disk, and giving space back.

Deleting rows takes room before it frees any, so a file beside the store holds some back for that moment.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toolpin_collector.errors import UserError
from toolpin_collector.output_files import replacing
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.backup import copy_database
from toolpin_collector.store.connections import Database
from toolpin_collector.store.failures import DatabaseError

_MIB = 2**20
_LEAST_RESERVE, _MOST_RESERVE = 6 * _MIB, 128 * _MIB
_QUICK_COPY_BYTES = 64 * _MIB  # senders wait while a server's file is copied
_PATIENCE_SECONDS = 3
_USED_BYTES = "SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name = current_database()"


def size_of(*files: Path) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):  # a checkpoint removes the log
            total += file.stat().st_size
    return total


class Space:
    """Only the holder of the writer's lock may use it."""

    def __init__(self, database: Database, serving: bool) -> None:
        self._database, self._serving = database, serving
        self._reserve = Path(f"{database.path}.reserve")

    def keep_reserve(self) -> None:
        """The reserve grows with the store, but never takes more than half of the room that is left."""
        with suppress(OSError):
            held = size_of(self._reserve)
            wanted = min(_LEAST_RESERVE + size_of(self._database.path, self._database.log), _MOST_RESERVE)
            if wanted - held < _MIB:
                return
            missing = min(wanted, (held + self._free_bytes()) // 2) - held
            with self._reserve.open("ab") as file:
                # Zeros would take no room on a file system that compresses.
                file.writelines(os.urandom(_MIB) for _ in range(missing // _MIB))

    @contextmanager
    def for_deleting(self) -> Iterator[None]:
        self._reserve.unlink(missing_ok=True)
        try:
            yield
        finally:
            self.keep_reserve()

    def shrink(self) -> None:
        """DuckDB keeps deleted rows in its file, so the rest moves to a new one.

        A store that is too busy or too large for that stays as it is, and new traffic reuses its space.
        """
        database = self._database
        with suppress(DatabaseError, UserError, TimeoutError):
            with database.connect() as connection:
                fetch(connection, "CHECKPOINT")
                used = fetch(connection, _USED_BYTES)[0][0].as_py()
            if used > _QUICK_COPY_BYTES and (self._serving or used > self._free_bytes()):
                return
            with database.frozen(_PATIENCE_SECONDS) as connection:
                if not database.log.exists():  # a log belongs to the old file
                    with replacing(database.path) as draft:
                        copy_database(connection, draft, same_store=True)
        database.release()  # after a failed checkpoint DuckDB refuses all work until the file is opened again

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._reserve.parent).free
