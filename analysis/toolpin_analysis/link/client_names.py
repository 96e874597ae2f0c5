"""One name for each tool and server of a coding client, whichever source shows it.

A server is spelt one way in a config and another in a tool's name. Spans hash both. A server that is listed twice, to
pin some of its tools, gives those a second name. An exchange log does not know which tools are the client's own.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import msgspec
import pyarrow as pa

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.platforms.clients import Client
from toolpin_collector.client_logs import PINNED_SUFFIX
from toolpin_collector.records import Entry
from toolpin_collector.rows import Traffic

HASHED_NAME = re.compile(r"[0-9a-f]{64}/[0-9a-f]{64}")
_NAMING_COLUMNS = ("calls", "searches", "outcomes", "loaded")


def under_config_names(traffic: Traffic, client: Client) -> Traffic:
    listings = {listing.id for listing in traffic.listings.values()}
    lists = {key: catalog for key, catalog in traffic.catalogs.items() if key not in listings}
    entries = {entry for catalog in lists.values() for entry in catalog.entries}
    called = _called(traffic.rows)
    names = _Names(client, traffic, [*((entry.name, entry.server) for entry in entries), *called])
    changed = {entry: new for entry in entries if (new := names.entry(entry)) != entry}
    names.tools |= {old.name: new.name for old, new in changed.items() if old.name != new.name}
    catalogs = dict(traffic.catalogs)
    for key, catalog in lists.items() if changed else ():
        # Of a tool that is offered under two names, the loaded one counts.
        described = [changed.get(entry, entry) for entry in catalog.entries]
        loaded = {entry.name: entry for entry in described if entry.deferred is False}
        unique = {entry.name: loaded.get(entry.name, entry) for entry in described}
        catalogs[key] = msgspec.structs.replace(catalog, entries=list(unique.values()))
    rows = traffic.rows
    if names.tools or names.servers:
        for column in _NAMING_COLUMNS:
            renamed = names.applied(rows[column].combine_chunks(), names.tools)
            rows = rows.set_column(rows.schema.get_field_index(column), rows.schema.field(column), renamed)
    return replace(traffic, rows=rows, catalogs=catalogs)


def _called(rows: pa.Table) -> set[tuple[str, str | None]]:
    called: set[tuple[str, str | None]] = set()
    for items in (Flat.of(rows["calls"]), Flat.of(rows["outcomes"])):
        pairs = pa.table({"name": items["name"], "server": items["server"]}).group_by(["name", "server"]).aggregate([])
        called.update((each["name"], each["server"]) for each in pairs.to_pylist() if each["name"])
    return called


class _Names:
    """`tools` and `servers` hold what changes."""

    def __init__(self, client: Client, traffic: Traffic, seen: list[tuple[str, str | None]]) -> None:
        self._client, self._listings = client, traffic.listings
        logged = sorted({server for _, server in seen if server})
        unfolded = [server.removesuffix(PINNED_SUFFIX) or server for server in logged]
        # The config's spelling is the one that a name could not have.
        by_rank = sorted([*unfolded, *self._listings], key=lambda s: (s in self._listings, s != client.spelt(s)))
        spelling = {client.spelt(server): server for server in by_rank}
        self._known = sorted({*logged, *self._listings}, key=len, reverse=True)
        self.servers = {
            old: new for old, own in zip(logged, unfolded, strict=True) if (new := spelling[client.spelt(own)]) != old
        }
        self.tools: dict[str, str] = {}
        for name, server in seen:
            if server and server.endswith(PINNED_SUFFIX) and (member := client.member_in(name, server)):
                self.tools[name] = client.name_of(self.servers.get(server, server), member)
        self._hashed_servers: dict[str, str] = {}
        if hidden := {name for name, _ in seen if HASHED_NAME.fullmatch(name)}:
            self._resolve(hidden, seen)

    def entry(self, entry: Entry) -> Entry:
        if entry.kind == "function" and entry.unit == "tool":
            entry = self._from_the_wire(entry)
        elif entry.kind == "namespace" and entry.server and not self._is_server(entry):
            return msgspec.structs.replace(entry, server=None)
        old = entry.server
        if old is None or (server := self.servers.get(old, old.removesuffix(PINNED_SUFFIX) or old)) == old:
            return entry
        entry = msgspec.structs.replace(entry, server=server)
        if not (old.endswith(PINNED_SUFFIX) and entry.member):
            return entry
        # Without the server's list, nothing else shows that the rest of it is left out.
        unit = entry.unit if server in self._listings else "tool"
        name = self._client.name_of(server, entry.member)
        return msgspec.structs.replace(entry, name=name, unit=unit, deferred=bool(entry.deferred))

    def applied(self, values: pa.Array, changes: Mapping[str, str]) -> pa.Array:
        """`values` with the names in it changed, at any depth."""
        if pa.types.is_list(values.type):
            items = self.applied(values.values, changes)
            offsets = pa.array(values.offsets.to_numpy())
            return pa.ListArray.from_arrays(offsets, items, type=values.type, mask=values.is_null())
        if pa.types.is_struct(values.type):
            by_field = {"name": self.tools, "found": self.tools, "server": self.servers}
            parts = dict(zip(values.type.names, values.flatten(), strict=True))
            parts |= {field: self.applied(parts[field], own) for field, own in by_field.items() if field in parts}
            if "server" in parts and self._hashed_servers:
                hidden = columns.indexes(values.field("name"), list(self._hashed_servers))
                found = pa.array(list(self._hashed_servers.values())).take(pa.array(hidden, mask=hidden < 0))
                parts["server"] = parts["server"].fill_null(found)
            return pa.StructArray.from_arrays(list(parts.values()), fields=list(values.type))
        encoded = values.dictionary_encode()
        return pa.array([changes.get(old, old) for old in encoded.dictionary.to_pylist()], values.type).take(
            encoded.indices
        )

    def _is_server(self, namespace: Entry) -> bool:
        return namespace.name.startswith(self._client.tool_name.partition("{")[0])

    def _from_the_wire(self, entry: Entry) -> Entry:
        name = entry.member if entry.member and self._client.split(entry.member, self._known) else entry.name
        if parts := self._client.split(name, self._known):
            return msgspec.structs.replace(entry, name=name, unit="server", server=parts[0], member=parts[1])
        return msgspec.structs.replace(entry, kind="builtin", unit="none", server=None, member=None)

    def _resolve(self, hidden: set[str], seen: Iterable[tuple[str, str | None]]) -> None:
        known = {(server, self._client.member_in(name, server)) for name, server in seen if server}
        for server, listing in self._listings.items():
            known |= {(each, entry.member) for each in (server, server + PINNED_SUFFIX) for entry in listing.entries}
        for server, member in known:
            name = "/".join(hashlib.sha256((part or "").encode()).hexdigest() for part in (server, member))
            if member and name in hidden:
                own = self._hashed_servers[name] = self.servers.get(server, server.removesuffix(PINNED_SUFFIX))
                self.tools[name] = self._client.name_of(own, member)
