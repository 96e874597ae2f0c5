"""Arrow in and out of a SQLAlchemy connection, whose own row-by-row path is a hundred times slower."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import pyarrow as pa
from duckdb import DuckDBPyConnection
from sqlalchemy import Connection, Table


def _driver(connection: Connection) -> DuckDBPyConnection:
    return cast(DuckDBPyConnection, connection.connection.driver_connection)


@contextmanager
def as_table(connection: Connection, name: str, table: pa.Table) -> Iterator[None]:
    _driver(connection).register(name, table)
    try:
        yield
    finally:
        _driver(connection).unregister(name)


def append(connection: Connection, table: Table, rows: pa.Table) -> None:
    """Goes by the position of the columns. A bare stream costs a third less than a registered table."""
    _driver(connection).from_arrow(rows.__arrow_c_stream__()).insert_into(table.name)


def fetch(connection: Connection, sql: str, **values: Any) -> pa.Table:
    """Runs `sql`, whose parameters are written `$name`."""
    return _driver(connection).execute(sql, values).to_arrow_table()


def stream(connection: Connection, sql: str, batch_rows: int) -> pa.RecordBatchReader:
    """The connection can do nothing else until the last batch is read."""
    return _driver(connection).execute(sql).to_arrow_reader(batch_rows)
