"""Things made from the records, such as results and reports, kept compressed under a kind and a name."""

import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, insert, select

from toolpin_collector.store.connections import Database
from toolpin_collector.store.failures import recovering
from toolpin_collector.store.replacing import Replacing
from toolpin_collector.store.sql_tables import DOCUMENTS

_WHOLE = select(DOCUMENTS.c.name, DOCUMENTS.c.saved, DOCUMENTS.c.body)


class Document(NamedTuple):
    name: str
    saved: float
    body: bytes


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._replacing = Replacing(database, DOCUMENTS)

    def put(self, kind: str, name: str, body: bytes) -> None:
        """Replaces any document of that kind and name."""
        row = {"kind": kind, "name": name, "saved": time.time(), "body": zlib.compress(body, level=1)}
        with self._without(kind, [name]) as connection:
            connection.execute(insert(DOCUMENTS), row)

    def delete(self, kind: str, names: Iterable[str]) -> None:
        with self._without(kind, list(names)):
            pass

    @contextmanager
    def together(self) -> Iterator[None]:
        """What is put and deleted within it is stored whole or not at all, and cannot be read until it ends."""
        with recovering(self._database), self._database.one_commit():
            yield

    def get(self, kind: str, name: str) -> Document | None:
        return next(_unpacked(self._select(_WHOLE.where(DOCUMENTS.c.name == name), kind)), None)

    def all(self, kind: str) -> Iterator[Document]:
        return _unpacked(self._select(_WHOLE, kind))

    def names(self, kind: str) -> list[str]:
        return [name for (name,) in self._select(select(DOCUMENTS.c.name), kind)]

    def _without(self, kind: str, names: list[str]) -> AbstractContextManager[Connection]:
        return self._replacing.without((DOCUMENTS.c.kind == kind) & DOCUMENTS.c.name.in_(names))

    def _select(self, query: Select[*tuple[Any, ...]], kind: str) -> Sequence[Any]:
        with recovering(self._database), self._database.statements() as connection:
            return connection.execute(query.where(DOCUMENTS.c.kind == kind).order_by(DOCUMENTS.c.name)).all()


def _unpacked(rows: Sequence[Any]) -> Iterator[Document]:
    return (Document(name, saved, zlib.decompress(body)) for name, saved, body in rows)
