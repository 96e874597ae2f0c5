"""Things made from the records, such as results and reports, kept compressed under a kind and a name."""

import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Engine, text

from toolpin_collector.store.failures import recovering

_DELETE = text("DELETE FROM documents WHERE kind = :kind AND name = :name")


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
        values = {"kind": kind, "name": name, "saved": time.time(), "body": zlib.compress(body)}
        with self._lock, recovering(self._engine), self._engine.begin() as connection:
            connection.execute(_DELETE, values)
            connection.execute(text("INSERT INTO documents VALUES (:kind, :name, :saved, :body)"), values)

    def delete(self, kind: str, names: Iterable[str]) -> None:
        with self._lock, recovering(self._engine), self._engine.begin() as connection:
            for name in names:
                connection.execute(_DELETE, {"kind": kind, "name": name})

    def get(self, kind: str, name: str) -> Document | None:
        return next(self._select("kind = :kind AND name = :name", kind=kind, name=name), None)

    def all(self, kind: str) -> Iterator[Document]:
        return self._select("kind = :kind", kind=kind)

    def names(self, kind: str) -> list[str]:
        query = text("SELECT name FROM documents WHERE kind = :kind ORDER BY name")
        with recovering(self._engine), self._engine.connect() as connection:
            return list(connection.execute(query, {"kind": kind}).scalars())

    def _select(self, condition: str, **values: str) -> Iterator[Document]:
        query = text(f"SELECT name, saved, body FROM documents WHERE {condition} ORDER BY name")
        with recovering(self._engine), self._engine.connect() as connection:
            rows = connection.execute(query, values).all()
        return (Document(row.name, row.saved, zlib.decompress(row.body)) for row in rows)
