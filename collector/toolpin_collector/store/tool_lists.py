"""The tool lists and definitions that rows refer to."""

from collections.abc import Collection, Mapping

import msgspec
import pyarrow as pa

from toolpin_collector.records import Catalog, Definition
from toolpin_collector.rows import Traffic
from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.delegated import split_delegated
from toolpin_collector.store.patches import Row, read_catalogs


def listed_servers(connection: Connection) -> dict[str, str]:
    """Each server's latest list."""
    listed = fetch(connection, "SELECT server, catalog FROM all_listings ORDER BY imported, catalog")
    return dict(zip(*listed.to_pydict().values(), strict=True))


class ToolLists:
    """The tool lists of `rows`, which may belong to many agents: a query costs as much for one agent as for all."""

    def __init__(self, connection: Connection, rows: pa.Table, servers: Mapping[str, str]) -> None:
        self._servers = servers
        stored = _by_id(connection, "all_catalogs", self._named_in(rows))
        bases = _by_id(connection, "all_catalogs", {row["base"] for row in stored})
        self._catalogs, self._definitions = read_catalogs(stored + bases)
        for row in _by_id(connection, "all_definitions", _defined_in(self._catalogs) - self._definitions.keys()):
            self._definitions[row["id"]] = msgspec.json.decode(row["body"], type=Definition)

    def traffic(self, agent: str, rows: pa.Table) -> Traffic:
        """Some of the rows, with only what they refer to."""
        catalogs = {key: self._catalogs[key] for key in sorted(self._named_in(rows) & self._catalogs.keys())}
        definitions = {key: self._definitions[key] for key in sorted(_defined_in(catalogs) & self._definitions.keys())}
        listings = {server: catalogs[key] for server, key in self._servers.items() if key in catalogs}
        own, delegated = split_delegated(rows)
        return Traffic(agent, own, catalogs, definitions, listings, delegated=delegated)

    def _named_in(self, rows: pa.Table) -> set[str]:
        named = (rows[column].unique().drop_null().to_pylist() for column in ("catalog", "supplied"))
        return set(self._servers.values()).union(*named)


def with_tool_lists(connection: Connection, agent: str, rows: pa.Table, servers: Mapping[str, str]) -> Traffic:
    return ToolLists(connection, rows, servers).traffic(agent, rows)


def _defined_in(catalogs: Mapping[str, Catalog]) -> set[str]:
    return {entry.definition for catalog in catalogs.values() for entry in catalog.entries if entry.definition}


def _by_id(connection: Connection, view: str, ids: Collection[str | None]) -> list[Row]:
    if not any(ids):
        return []
    with as_table(connection, "wanted", pa.table({"id": pa.array(list(ids), pa.string())})):
        return list(fetch(connection, f"FROM {view} SEMI JOIN wanted USING (id)").to_pylist())
