"""Things made from the records, such as results and reports, kept compressed under a kind and a name."""

import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Engine, select

from toolpin_collector.store.failures import recovering
from toolpin_collector.tables import DOCUMENTS


class Document(NamedTuple):
    name: str
    saved: float
    body: bytes


class Documents:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()  # DuckDB aborts one of two transactions that replace the same row

    def put(self, kind: str, name: str, body: bytes) -> None:
        """Replaces any document of that kind and name."""
        insert = DOCUMENTS.insert().values(kind=kind, name=name, saved=time.time(), body=zlib.compress(body))
        with self._lock, recovering(self._engine), self._engine.begin() as connection:
            connection.execute(DOCUMENTS.delete().where(DOCUMENTS.c.kind == kind, DOCUMENTS.c.name == name))
            connection.execute(insert)

    def delete(self, kind: str, names: Iterable[str]) -> None:
        with self._lock, recovering(self._engine), self._engine.begin() as connection:
            connection.execute(DOCUMENTS.delete().where(DOCUMENTS.c.kind == kind, DOCUMENTS.c.name.in_(list(names))))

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

    def _select(self, *conditions: ColumnElement[bool]) -> Iterator[Document]:
        with recovering(self._engine), self._engine.connect() as connection:
            rows = connection.execute(DOCUMENTS.select().where(*conditions).order_by(DOCUMENTS.c.name)).all()
        return (Document(row.name, row.saved, zlib.decompress(row.body)) for row in rows)
