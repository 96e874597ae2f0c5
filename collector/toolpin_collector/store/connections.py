"""Connections to the store's file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


class Database:
    """Any thread may use it. Temporary tables and views end with their connection."""

    def __init__(self, path: Path, options: dict[str, str | int | bool]) -> None:
        self._path, self._options = path.absolute(), options
        self._holder: Connection | None = None  # DuckDB closes a file with its last connection

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with closing(self._open().cursor()) as connection:
            # Where Python runs no script, DuckDB draws a bar on standard output during a slow query, which breaks JSON.
            yield connection.execute("SET enable_progress_bar = false")

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Closing a connection rolls back what it did not commit."""
        with self.connect() as connection:
            yield connection.begin()
            connection.commit()

    def release(self) -> None:
        """The file closes once those who use it are done, and the next connection opens it again."""
        self._holder = None

    def _open(self) -> Connection:
        self._holder = holder = self._holder or duckdb.connect(self._path, config={**self._options})
        return holder
