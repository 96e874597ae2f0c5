"""Replacing rows with large bodies, without the file growing for ever."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, text, true

from toolpin_collector.store.connections import Database
from toolpin_collector.store.failures import recovering

_FEWEST_DEAD_BYTES = 2_000_000
_DEFINITION = text("SELECT sql FROM duckdb_tables() WHERE table_name = :name AND database_name = current_database()")


class Replacing:
    """The table must have a column `body`."""

    def __init__(self, database: Database, table: Table) -> None:
        self._database, self._table = database, table
        self._dead_bytes = 0

    @contextmanager
    def without(self, chosen: ColumnElement[bool]) -> Iterator[Connection]:
        """A transaction in which those rows are already deleted."""
        with recovering(self._database), self._database.one_commit() as connection:
            # DuckDB keeps a deleted row's space until its whole row group is dead, which here is never.
            if self._dead_bytes > _FEWEST_DEAD_BYTES and self._dead_bytes > self._bytes(connection, true()):
                self._rewrite(connection)
                self._dead_bytes = 0
            self._dead_bytes += self._bytes(connection, chosen)
            connection.execute(delete(self._table).where(chosen))
            yield connection

    def _bytes(self, connection: Connection, chosen: ColumnElement[bool]) -> int:
        return int(connection.scalar(select(func.sum(func.octet_length(self._table.c.body))).where(chosen)) or 0)

    def _rewrite(self, connection: Connection) -> None:
        """Makes the table anew from its own definition, so that it keeps its constraints."""
        name = self._table.name
        definition = connection.execute(_DEFINITION, {"name": name}).scalar_one()
        connection.exec_driver_sql(f"CREATE TEMP TABLE kept AS FROM {name}; DROP TABLE {name}")
        connection.exec_driver_sql(f"{definition} INSERT INTO {name} FROM kept; DROP TABLE kept")
