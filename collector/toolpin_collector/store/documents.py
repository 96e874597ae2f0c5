"""Things made from the records, such as results and reports, kept compressed under a kind and a name."""

import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from toolpin_collector.store.arrow import append, fetch
from toolpin_collector.store.connections import Connection, Database
from toolpin_collector.store.failures import recovering
from toolpin_collector.tables import DOCUMENTS

_FEWEST_DEAD_BYTES = 2_000_000
_NAMED = "kind = $kind AND list_contains($names, name)"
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
            append(connection, DOCUMENTS, pa.Table.from_pylist([row], DOCUMENTS.schema))

    def delete(self, kind: str, names: Iterable[str]) -> None:
        with self._without(kind, list(names)):
            pass

    def get(self, kind: str, name: str) -> Document | None:
        return next(_unpacked(self._select("*", "kind = $kind AND name = $name", kind=kind, name=name)), None)

    def all(self, kind: str) -> Iterator[Document]:
        return _unpacked(self._select("*", "kind = $kind", kind=kind))

    def names(self, kind: str) -> list[str]:
        return list(self._select("name", "kind = $kind", kind=kind)["name"].to_pylist())

    @contextmanager
    def _without(self, kind: str, names: list[str]) -> Iterator[Connection]:
        with self._lock, recovering(self._database), self._database.transaction() as connection:
            # DuckDB keeps a deleted row's space until its whole row group is dead, which here is never.
            if self._dead_bytes > _FEWEST_DEAD_BYTES and self._dead_bytes > _bytes(connection, "true"):
                _rewrite(connection)
                self._dead_bytes = 0
            self._dead_bytes += _bytes(connection, _NAMED, kind=kind, names=names)
            fetch(connection, f"DELETE FROM documents WHERE {_NAMED}", kind=kind, names=names)
            yield connection

    def _select(self, columns: str, condition: str, **values: object) -> pa.Table:
        with recovering(self._database), self._database.connect() as connection:
            return fetch(connection, f"SELECT {columns} FROM documents WHERE {condition} ORDER BY name", **values)


def _unpacked(rows: pa.Table) -> Iterator[Document]:
    return (Document(row["name"], row["saved"], zlib.decompress(row["body"])) for row in rows.to_pylist())


def _bytes(connection: Connection, condition: str, **values: object) -> int:
    query = f"SELECT sum(octet_length(body)) FROM documents WHERE {condition}"
    return int(fetch(connection, query, **values)[0][0].as_py() or 0)


def _rewrite(connection: Connection) -> None:
    """By the table's own definition, which has its constraints."""
    definition = fetch(connection, _DEFINITION)["sql"][0].as_py()
    fetch(connection, "CREATE TEMP TABLE kept AS FROM documents; DROP TABLE documents")
    fetch(connection, f"{definition} INSERT INTO documents FROM kept")
