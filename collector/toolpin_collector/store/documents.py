"""Things made from the records, such as results and reports, kept compressed under a kind and a name."""

import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, true

from toolpin_collector.store.connections import Database
from toolpin_collector.store.failures import recovering
from toolpin_collector.tables import DOCUMENTS

_FEWEST_DEAD_BYTES = 2_000_000
_WHOLE = select(DOCUMENTS.c.name, DOCUMENTS.c.saved, DOCUMENTS.c.body)
_DEFINITION = "SELECT sql FROM duckdb_tables() WHERE table_name = 'documents' AND database_name = current_database()"


class Document(NamedTuple):
    name: str
    saved: float
    body: bytes


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()  # DuckDB aborts one of two transactions that replace the same row
        self._dead_bytes = 0

    def put(self, kind: str, name: str, body: bytes) -> None:
        """Replaces any document of that kind and name."""
        row = {"kind": kind, "name": name, "saved": time.time(), "body": zlib.compress(body, level=1)}
        with self._without(kind, [name]) as connection:
            connection.execute(insert(DOCUMENTS), row)

    def delete(self, kind: str, names: Iterable[str]) -> None:
        with self._without(kind, list(names)):
            pass

    def get(self, kind: str, name: str) -> Document | None:
        return next(_unpacked(self._select(_WHOLE.where(DOCUMENTS.c.name == name), kind)), None)

    def all(self, kind: str) -> Iterator[Document]:
        return _unpacked(self._select(_WHOLE, kind))

    def names(self, kind: str) -> list[str]:
        return [name for (name,) in self._select(select(DOCUMENTS.c.name), kind)]

    @contextmanager
    def _without(self, kind: str, names: list[str]) -> Iterator[Connection]:
        named = (DOCUMENTS.c.kind == kind) & DOCUMENTS.c.name.in_(names)
        with self._lock, recovering(self._database), self._database.statements() as connection:
            # DuckDB keeps a deleted row's space until its whole row group is dead, which here is never.
            if self._dead_bytes > _FEWEST_DEAD_BYTES and self._dead_bytes > _bytes(connection, true()):
                _rewrite(connection)
                self._dead_bytes = 0
            self._dead_bytes += _bytes(connection, named)
            connection.execute(delete(DOCUMENTS).where(named))
            yield connection

    def _select(self, query: Select[*tuple[Any, ...]], kind: str) -> Sequence[Any]:
        with recovering(self._database), self._database.statements() as connection:
            return connection.execute(query.where(DOCUMENTS.c.kind == kind).order_by(DOCUMENTS.c.name)).all()


def _unpacked(rows: Sequence[Any]) -> Iterator[Document]:
    return (Document(name, saved, zlib.decompress(body)) for name, saved, body in rows)


def _bytes(connection: Connection, condition: ColumnElement[bool]) -> int:
    return int(connection.scalar(select(func.sum(func.octet_length(DOCUMENTS.c.body))).where(condition)) or 0)


def _rewrite(connection: Connection) -> None:
    """By the table's own definition, which has its constraints."""
    definition = connection.exec_driver_sql(_DEFINITION).scalar_one()
    connection.exec_driver_sql("CREATE TEMP TABLE kept AS FROM documents; DROP TABLE documents")
    connection.exec_driver_sql(f"{definition} INSERT INTO documents FROM kept")
