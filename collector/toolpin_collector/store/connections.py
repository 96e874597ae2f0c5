"""Connections to the store's file."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import duckdb

if TYPE_CHECKING:
    import pyarrow as pa
    import sqlalchemy

Connection = duckdb.DuckDBPyConnection
_LEAST_MEMORY = "64MB"


class Database:
    """Any thread may use it. Temporary tables and views end with their connection."""

    def __init__(self, path: Path, options: dict[str, str | int | bool], serving: bool) -> None:
        self.path, self._options, self._serving = path.resolve(), options, serving
        self.log = Path(f"{self.path}.wal")
        self._holder: Connection | None = None  # DuckDB closes a file with its last connection
        # The writer moves the waiting rows into `records`, and returns any that it could not move.
        self.before_reading: Callable[[], pa.Table | None] = lambda: None
        self._users = 0
        self._changed = threading.Condition()
        self._committing = threading.RLock()  # DuckDB aborts one of two transactions that replace the same row
        self._open_commit: sqlalchemy.Connection | None = None

    @contextmanager
    def connect(self, reads_records: bool = True) -> Iterator[Connection]:
        waiting = self.before_reading() if reads_records else None
        with self._in_use(), closing(self._new_connection()) as connection:
            if waiting:
                _show_with_records(connection, waiting)
            yield connection

    @contextmanager
    def transaction(self, reads_records: bool = True) -> Iterator[Connection]:
        """Closing a connection rolls back what it did not commit."""
        with self.connect(reads_records) as connection:
            yield connection.begin()
            connection.commit()

    @contextmanager
    def statements(self) -> Iterator["sqlalchemy.Connection"]:
        """A transaction for SQLAlchemy's statements. It raises DuckDB's own errors, which quote no values."""
        from sqlalchemy.exc import DBAPIError

        try:
            with self._in_use(), self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise error.orig or error from None

    @contextmanager
    def one_commit(self) -> Iterator["sqlalchemy.Connection"]:
        """Statements that change rows, for one thread at a time. A call within another joins its transaction.

        Other connections, even this thread's, see none of it until the outermost call ends.
        """
        with self._committing:
            if self._open_commit:
                yield self._open_commit
                return
            try:
                with self.statements() as self._open_commit:
                    yield self._open_commit
            finally:
                self._open_commit = None

    @contextmanager
    def frozen(self, patience: float) -> Iterator[Connection]:
        """A read-only connection that is the only one, so the file can be replaced. Others wait until it ends.

        Raises `TimeoutError` if the store stays in use for `patience` seconds.
        """
        with self._changed:
            if not self._changed.wait_for(lambda: not self._users, patience):
                raise TimeoutError
            self.release()
            # DuckDB refuses this while anything, in any process, still has the file open for writing.
            with duckdb.connect(self.path, read_only=True, config={**self._options}) as first, first.cursor() as cursor:
                yield cursor

    def shed_cache(self) -> None:
        """Gives back the memory that DuckDB keeps after a scan. A server's is left alone, as a write may need it."""
        if self._serving:
            return
        with self.connect() as connection:
            with suppress(duckdb.OutOfMemoryException):  # more than that is still in use
                connection.execute("SET memory_limit = ?", [_LEAST_MEMORY])
            connection.execute("SET memory_limit = ?", [self._options["memory_limit"]])

    def release(self) -> None:
        """The file closes once those who use it are done, and the next connection opens it again."""
        self._holder = None

    @cached_property
    def _engine(self) -> "sqlalchemy.Engine":
        # These are slow to load, which an analysis of logs need not wait for.
        import sqlalchemy
        from duckdb_sqlalchemy import ConnectionWrapper

        return sqlalchemy.create_engine(
            "duckdb://", creator=lambda: ConnectionWrapper(self._new_connection()), poolclass=sqlalchemy.NullPool
        )

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._changed:
            self._users += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    def _new_connection(self) -> Connection:
        """Unlike the first connection, a cursor never draws DuckDB's progress bar, which would break JSON output."""
        self._holder = holder = self._holder or duckdb.connect(self.path, config={**self._options})
        return holder.cursor()


def _show_with_records(connection: Connection, rows: "pa.Table") -> None:
    """For this connection alone, a view that includes `rows` hides the table."""
    database = connection.execute("SELECT current_database()").fetchall()[0][0].replace('"', '""')
    connection.register("waiting_rows", rows)
    connection.execute(f'CREATE TEMP VIEW records AS FROM "{database}".main.records UNION ALL FROM waiting_rows')


def driver_of(connection: "sqlalchemy.Connection") -> Connection:
    """DuckDB's own connection in the same transaction, for Arrow and for analytical SQL."""
    return cast(Connection, connection.connection.driver_connection)
