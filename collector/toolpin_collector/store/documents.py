"""Things made from the records, such as results and reports, kept compressed under a kind and a name."""

import time
import zlib
from typing import NamedTuple

from sqlalchemy import Engine, text


class Document(NamedTuple):
    name: str
    saved: float
    body: bytes


class Documents:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def put(self, kind: str, name: str, body: bytes) -> None:
        """Replaces any document of that kind and name."""
        values = {"kind": kind, "name": name, "saved": time.time(), "body": zlib.compress(body)}
        with self._engine.begin() as connection:
            connection.execute(text("DELETE FROM documents WHERE kind = :kind AND name = :name"), values)
            connection.execute(text("INSERT INTO documents VALUES (:kind, :name, :saved, :body)"), values)

    def get(self, kind: str, name: str) -> Document | None:
        query = text("SELECT name, saved, body FROM documents WHERE kind = :kind AND name = :name")
        with self._engine.connect() as connection:
            rows = connection.execute(query, {"kind": kind, "name": name}).all()
        return next((Document(row.name, row.saved, zlib.decompress(row.body)) for row in rows), None)

    def names(self, kind: str) -> list[str]:
        query = text("SELECT name FROM documents WHERE kind = :kind ORDER BY name")
        with self._engine.connect() as connection:
            return list(connection.execute(query, {"kind": kind}).scalars())
