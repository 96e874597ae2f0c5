"""Where a server commits a few rows at a time.

DuckDB needs about 7 ms to commit even one row of a table as wide as `records`, and 1 ms for a single blob. So a small
batch is committed to `inbox` as Arrow bytes. Its rows move to `records` with the others before anything reads them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from toolpin_collector.rows import with_null_columns
from toolpin_collector.store.arrow import append, create, fetch
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.tables import INBOX, RECORDS

_MOST_ROWS_A_BATCH = 200
_MOST_BYTES = 2 * 2**20
_UNKNOWN = _MOST_BYTES


class Inbox:
    """Only the holder of the writer's lock may change it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._committed_bytes = self._bytes = _UNKNOWN  # a killed server leaves its rows here

    @property
    def is_empty(self) -> bool:
        return not self._committed_bytes

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """The other methods take its connection."""
        try:
            with self._database.transaction(reads_records=False) as connection:
                yield connection
        except BaseException:
            self._bytes = _UNKNOWN
            raise
        finally:
            self._committed_bytes = self._bytes

    def add(self, connection: Connection, rows: pa.Table, may_wait: bool) -> None:
        """Rows reach `records` in the order in which they came."""
        if may_wait and len(rows) <= _MOST_ROWS_A_BATCH and self._bytes < _MOST_BYTES:
            body = _packed(rows)
            connection.execute("INSERT INTO inbox VALUES (?)", [body])
            self._bytes += len(body)
        else:
            self.empty(connection)
            append(connection, RECORDS, rows)

    def empty(self, connection: Connection) -> None:
        if self._bytes and (waiting := waiting_rows(connection)):
            append(connection, RECORDS, waiting)
            # DuckDB would keep the space of deleted rows.
            connection.execute("DROP TABLE inbox")
            create(connection, INBOX)
        self._bytes = 0


def waiting_rows(connection: Connection) -> pa.Table | None:
    if not (bodies := fetch(connection, "SELECT body FROM inbox")["body"]):
        return None
    rows = pa.concat_tables(pa.ipc.open_stream(body.as_buffer()).read_all() for body in bodies)
    # The toolpin that was killed may have been an older one, with fewer columns.
    return with_null_columns(rows.combine_chunks(), RECORDS.schema)


def _packed(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write_table(rows)
    return bytes(sink.getvalue())
