"""Arrow in and out of DuckDB, whose row-by-row path is a hundred times slower."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from toolpin_collector.store.connections import Connection
from toolpin_collector.tables import Table

# DuckDB reserves room for a whole batch, however few rows come. At its default of a million, that is 0.5 GB a query.
_ROWS_A_BATCH = 2**17


@contextmanager
def as_table(connection: Connection, name: str, table: pa.Table) -> Iterator[None]:
    connection.register(name, table)
    try:
        yield
    finally:
        connection.unregister(name)


def create(connection: Connection, table: Table) -> None:
    types = connection.from_arrow(table.schema.empty_table().__arrow_c_stream__()).types
    columns = (
        f'"{name}" {kind}{" NOT NULL" if name in table.required else ""}'
        for name, kind in zip(table.schema.names, types, strict=True)
    )
    connection.execute(f"CREATE TABLE {table.name} ({', '.join(columns)})")


def append(connection: Connection, table: Table, rows: pa.Table) -> None:
    """Goes by the position of the columns. A bare stream costs a third less than a registered table."""
    connection.from_arrow(rows.__arrow_c_stream__()).insert_into(table.name)


def append_dicts(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    append(connection, table, pa.Table.from_pylist(rows, table.schema))


def fetch(connection: Connection, sql: str, **values: Any) -> pa.Table:
    """Runs `sql`, whose parameters are written `$name`."""
    return connection.execute(sql, values).to_arrow_table(_ROWS_A_BATCH)


def stream(connection: Connection, sql: str, rows_a_batch: int) -> pa.RecordBatchReader:
    """The connection can do nothing else until the last batch is read."""
    return connection.execute(sql).to_arrow_reader(min(rows_a_batch, _ROWS_A_BATCH))
