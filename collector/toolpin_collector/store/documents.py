"""Things made from the records, such as results and reports, kept compressed under a kind and a name."""

import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, func, select, text

from toolpin_collector.store.failures import recovering
from toolpin_collector.tables import DOCUMENTS

_FEWEST_DEAD_BYTES = 2_000_000


class Document(NamedTuple):
    name: str
    saved: float
    body: bytes


class Documents:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()  # DuckDB aborts one of two transactions that replace the same row
        self._dead_bytes = 0

    def put(self, kind: str, name: str, body: bytes) -> None:
        """Replaces any document of that kind and name."""
        with self._changing(DOCUMENTS.c.kind == kind, DOCUMENTS.c.name == name) as connection:
            packed = zlib.compress(body, level=1)
            connection.execute(DOCUMENTS.insert().values(kind=kind, name=name, saved=time.time(), body=packed))

    def delete(self, kind: str, names: Iterable[str]) -> None:
        with self._changing(DOCUMENTS.c.kind == kind, DOCUMENTS.c.name.in_(list(names))):
            pass

    def get(self, kind: str, name: str) -> Document | None:
        return next(self._select(DOCUMENTS.c.kind == kind, DOCUMENTS.c.name == name), None)

    def all(self, kind: str) -> Iterator[Document]:
        return self._select(DOCUMENTS.c.kind == kind)

    def names(self, kind: str) -> list[str]:
        with recovering(self._engine), self._engine.connect() as connection:
            return list(
                connection.execute(
                    select(DOCUMENTS.c.name).where(DOCUMENTS.c.kind == kind).order_by(DOCUMENTS.c.name)
                ).scalars()
            )

    @contextmanager
    def _changing(self, *deleted: ColumnElement[bool]) -> Iterator[Connection]:
        with self._lock, recovering(self._engine), self._engine.begin() as connection:
            # DuckDB keeps a deleted row's space until its whole row group is dead, which here is never.
            if self._dead_bytes > _FEWEST_DEAD_BYTES and self._dead_bytes > _bytes(connection):
                _rewrite(connection)
                self._dead_bytes = 0
            self._dead_bytes += _bytes(connection, *deleted)
            connection.execute(DOCUMENTS.delete().where(*deleted))
            yield connection

    def _select(self, *conditions: ColumnElement[bool]) -> Iterator[Document]:
        with recovering(self._engine), self._engine.connect() as connection:
            rows = connection.execute(DOCUMENTS.select().where(*conditions).order_by(DOCUMENTS.c.name)).all()
        return (Document(row.name, row.saved, zlib.decompress(row.body)) for row in rows)


def _bytes(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return int(connection.scalar(select(func.sum(func.octet_length(DOCUMENTS.c.body))).where(*conditions)) or 0)


def _rewrite(connection: Connection) -> None:
    connection.execute(text("CREATE TEMP TABLE kept AS FROM documents"))
    DOCUMENTS.drop(connection)
    DOCUMENTS.create(connection)
    connection.execute(text("INSERT INTO documents FROM kept"))
    connection.execute(text("DROP TABLE kept"))
