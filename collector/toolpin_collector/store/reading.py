"""Handing out the stored traffic, one agent at a time."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple, TypeVar

import msgspec
import pyarrow as pa
from sqlalchemy import Connection, Engine

from toolpin_collector.records import Catalog, Definition
from toolpin_collector.rows import Traffic
from toolpin_collector.store.arrow import as_table, fetch

_Body = TypeVar("_Body")

# Copies of one request can carry different agent names. All go to the best-named, so the request counts once.
_CONTESTED = """
    WITH copies AS (
        SELECT r.id, coalesce(named.id, r.id) AS request, r.agent, r.naming
        FROM records r LEFT JOIN (
            SELECT request_id, min(id) AS id FROM records WHERE request_id <> id GROUP BY request_id
        ) named ON r.id = named.request_id
    ), owners AS (
        SELECT request, first(agent ORDER BY naming DESC, agent) AS owner FROM copies
        WHERE request IN (SELECT request FROM copies GROUP BY request HAVING min(hash(agent)) <> max(hash(agent)))
        GROUP BY request
    )
    SELECT DISTINCT id, owner FROM copies JOIN owners USING (request)
"""
_IN_WINDOW = "coalesce(start, imported) >= $since AND coalesce(start, imported) < $until"
_AGENTS = f"""
    SELECT DISTINCT coalesce(owner, agent) AS agent FROM records LEFT JOIN contested USING (id)
    WHERE kind = 'request' AND {_IN_WINDOW} ORDER BY agent
"""
_ROWS = f"""
    SELECT * FROM records WHERE agent = $agent AND {_IN_WINDOW} AND id NOT IN (SELECT id FROM contested)
    UNION ALL
    SELECT * FROM records WHERE {_IN_WINDOW} AND id IN (SELECT id FROM contested WHERE owner = $agent)
"""


class Extent(NamedTuple):
    """The times of the first and last stored request, in epoch seconds."""

    first: float
    last: float


class Reader:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def traffic(self, since: float = 0, until: float = math.inf, agent: str | None = None) -> Iterator[Traffic]:
        with self._engine.begin() as connection, as_table(connection, "contested", fetch(connection, _CONTESTED)):
            listed = fetch(connection, "SELECT server, catalog FROM listings ORDER BY imported, catalog").to_pydict()
            servers = dict(zip(listed["server"], listed["catalog"], strict=True))
            for name in fetch(connection, _AGENTS, since=since, until=until)["agent"].to_pylist():
                if agent in (None, name):
                    rows = fetch(connection, _ROWS, agent=name, since=since, until=until)
                    yield _with_catalogs(connection, name, rows, servers)

    def extent(self) -> Extent | None:
        query = "SELECT min(t) AS first, max(t) AS last FROM (SELECT coalesce(start, imported) AS t FROM records)"
        with self._engine.connect() as connection:
            extent = Extent(**fetch(connection, query).to_pylist()[0])
        return None if extent.first is None else extent

    def agents(self) -> list[str]:
        with self._engine.connect() as connection:
            return list(fetch(connection, "SELECT DISTINCT agent FROM records ORDER BY agent")["agent"].to_pylist())

    def catalog_ids(self) -> set[str]:
        with self._engine.connect() as connection:
            return set(fetch(connection, "SELECT id FROM catalogs")["id"].to_pylist())


def _with_catalogs(connection: Connection, agent: str, rows: pa.Table, servers: dict[str, str]) -> Traffic:
    wanted = {*rows["catalog"].unique().to_pylist(), *rows["supplied"].unique().to_pylist(), *servers.values()}
    catalogs = _bodies(connection, "catalogs", wanted, Catalog)
    defined = {entry.definition for catalog in catalogs.values() for entry in catalog.entries}
    listings = {server: catalogs[catalog] for server, catalog in servers.items() if catalog in catalogs}
    return Traffic(agent, rows, catalogs, _bodies(connection, "definitions", defined, Definition), listings)


def _bodies(connection: Connection, table: str, ids: Collection[str | None], shape: type[_Body]) -> dict[str, _Body]:
    with as_table(connection, "wanted", pa.table({"id": pa.array(list(ids), pa.string())})):
        found = fetch(connection, f"SELECT id, body FROM {table} SEMI JOIN wanted USING (id)").to_pydict()
    return dict(zip(found["id"], map(msgspec.json.Decoder(shape).decode, found["body"]), strict=True))
