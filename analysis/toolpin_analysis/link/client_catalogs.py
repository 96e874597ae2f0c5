"""Completing a coding client's tool lists from its servers' own, where its log shows which servers it had."""

from collections import defaultdict
from dataclasses import replace

import msgspec
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.platforms.clients import Client
from toolpin_collector.records import Catalog, Entry
from toolpin_collector.rows import Traffic

_FEWEST_BUILT_INS = 10  # a custom agent can have fewer, and its count then proves nothing
_BUILT_IN_TOKENS = (4000, 9000)  # public logs with no server have from 4,426 to 7,582
_CHARACTERS_A_TOKEN = 3.7  # by the client's own count of 65 MCP tools


def with_listed_tools(traffic: Traffic, client: Client) -> Traffic:
    rows = traffic.rows
    if client.most_built_ins and traffic.listings and rows["catalog"].null_count == len(rows):
        return _by_size(traffic, client)
    used = [traffic.catalogs[key] for key in columns.distinct(rows["catalog"]) if key in traffic.catalogs]
    if not (incomplete := [each for each in used if each.total is not None or _unnamed_servers(each)]):
        return traffic
    members = _members(traffic, client, used if client.names_all_deferred else [])
    called = {name for field in ("calls", "outcomes") for name in columns.distinct(Flat.of(rows[field])["server"])}
    whole = {each.id: _completed(each, members, client, called) for each in incomplete}
    return replace(traffic, catalogs={**traffic.catalogs, **whole})


def _by_size(traffic: Traffic, client: Client) -> Traffic:
    """An older build counts only the tokens of all its definitions. They show whether it had the listed servers."""
    rows, entries = traffic.rows, [entry for own in _members(traffic, client, []).values() for entry in own]
    definitions = filter(None, (traffic.definitions.get(entry.definition or "") for entry in entries))
    listed = sum(len(f"{each.name}{each.description}{each.parameters}") for each in definitions) / _CHARACTERS_A_TOKEN
    left = columns.floats(rows["definition_tokens"]) - listed
    fitting = rows["session"].filter((left >= _BUILT_IN_TOKENS[0]) & (left <= _BUILT_IN_TOKENS[1]))
    whole = Catalog("listed", entries, partial=True, names_servers=True)
    own = pc.if_else(pc.is_in(rows["session"], fitting.combine_chunks().drop_null()), whole.id, rows["catalog"])
    rows = rows.set_column(rows.schema.get_field_index("catalog"), rows.schema.field("catalog"), own)
    return replace(traffic, rows=rows, catalogs={**traffic.catalogs, whole.id: whole})


def _unnamed_servers(catalog: Catalog) -> list[str]:
    """The servers that are deferred or still connecting, of which the log names no tool."""
    named = {entry.server for entry in catalog.entries if entry.kind == "function" and entry.deferred}
    return [e.server for e in catalog.entries if e.kind == "namespace" and e.server and e.server not in named]


def _members(traffic: Traffic, client: Client, whole_lists: list[Catalog]) -> dict[str, list[Entry]]:
    """By server, all its tools: as the client named them once it had connected, else as it lists them itself."""
    logged: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in (entry for catalog in whole_lists for entry in catalog.entries):
        if entry.server and entry.kind == "function":
            logged[entry.server][entry.name] = entry
    listed = {
        server: [
            Entry(client.name_of(server, each.name), "function", "server", server, each.name, each.definition)
            for each in listing.entries
        ]
        for server, listing in traffic.listings.items()
    }
    return listed | {server: list(entries.values()) for server, entries in logged.items()}


def _completed(catalog: Catalog, members: dict[str, list[Entry]], client: Client, called: set[str]) -> Catalog:
    if catalog.total is None:
        unnamed = _unnamed_servers(catalog)
        servers = [server for server in unnamed if server in members]
        every = servers == unnamed and catalog.partial and not client.names_all_deferred
    else:
        servers, every = _servers_by_count(catalog.total, members, client, called)
    present, deferred = {entry.name for entry in catalog.entries}, catalog.total is None or None
    added = [each for server in servers for each in members[server] if each.name not in present]
    entries = [*catalog.entries, *(msgspec.structs.replace(each, deferred=deferred) for each in added)]
    return msgspec.structs.replace(catalog, entries=entries, names_servers=every)


def _servers_by_count(
    total: int, members: dict[str, list[Entry]], client: Client, called: set[str]
) -> tuple[list[str], bool]:
    """The listed servers that a count of tools has room for, and whether they leave only the client's own."""

    def left(servers: list[str]) -> int:
        return total - sum(len(members[server]) for server in servers)

    listed = sorted(members)
    in_use = [server for server in listed if server in called]
    for servers in (listed, in_use):
        if _FEWEST_BUILT_INS <= left(servers) <= client.most_built_ins and servers and called <= set(servers):
            return servers, True
    return next((servers for servers in (listed, in_use) if left(servers) >= _FEWEST_BUILT_INS), []), False
