"""Every tool that an agent's traffic mentions, described once."""

from collections.abc import Iterable, Mapping

import msgspec
import pyarrow as pa

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.link.search_names import is_plainly_search
from toolpin_analysis.model.evidence import Tool
from toolpin_analysis.platforms import client_of
from toolpin_collector.records import Entry
from toolpin_collector.rows import Traffic


def describe_tools(traffic: Traffic, rows: pa.Table, catalog_ids: Iterable[str], host: str) -> tuple[Tool, ...]:
    """`catalog_ids` run from the oldest in use to the newest, whose description of a tool wins."""
    entries: dict[str, Entry] = {}
    definitions: dict[str, str] = {}
    counted: dict[str, int] = {}
    for catalog_id in catalog_ids:
        for entry in traffic.catalogs[catalog_id].entries:
            earlier = entries.get(entry.name)
            if entry == earlier:
                continue
            entries[entry.name] = _keeping_spelling(entry, earlier, host)
            if entry.definition:
                definitions[entry.name] = entry.definition
            if entry.tokens is not None:
                counted[entry.name] = entry.tokens
    # A coding client defines what a search found, which does not show the rest of that server.
    lists = (traffic.catalogs[key] for key in columns.distinct(rows["catalog"]) if key in traffic.catalogs)
    listed = {entry.name for catalog in lists for entry in catalog.entries} if client_of(host).coding else entries
    tools = {
        name: Tool(
            name,
            entry.kind,
            entry.unit,
            entry.server,
            entry.member,
            traffic.definitions.get(definitions.get(name, "")),
            counted.get(name),
            offered=name in listed,
        )
        for name, entry in entries.items()
    }
    for name in _idle_search_tools(entries, rows):
        tools[name] = tools[name]._replace(kind="search", unit="none")
    toolsets = {tool.server: tool for tool in tools.values() if tool.kind == "toolset"}
    for name, server in _mentioned(rows).items():
        if name not in tools:
            tools[name] = _undeclared(name, server, host, toolsets)
    _add_listings(tools, traffic, toolsets, host)
    for name, tool in tools.items():
        if tool.server and tool.server.startswith(client_of(host).supplied_servers):
            tools[name] = tool._replace(unit="none")
    return tuple(tools[name] for name in sorted(tools))


def listed_tools(traffic: Traffic) -> list[Tool]:
    """Each under the name that its server gives it."""
    entries = (entry for listing in traffic.listings.values() for entry in listing.entries)
    return [
        Tool(e.name, e.kind, e.unit, e.server, e.member, traffic.definitions.get(e.definition or ""), None, False)
        for e in entries
    ]


def _keeping_spelling(entry: Entry, earlier: Entry | None, host: str) -> Entry:
    """A member read from a tool's name has lost punctuation, which a config needs."""
    own = earlier.member if earlier else None
    if own and own != entry.member and client_of(host).spelt(own) == entry.member:
        return msgspec.structs.replace(entry, member=own)
    return entry


def _idle_search_tools(entries: Mapping[str, Entry], rows: pa.Table) -> list[str]:
    """An application's own search tool shows itself by what it finds. With good pins it may never find anything."""
    deferred = {name for name, entry in entries.items() if entry.deferred}
    if not deferred or any(entry.kind == "search" for entry in entries.values()):
        return []
    found = Flat.of(rows["outcomes"])["found"]
    in_use = {*columns.distinct(Flat.of(rows["calls"])["name"]), *columns.distinct(Flat.of(rows["loaded"]).items)}
    if found.null_count < len(found) or in_use & deferred:
        return []
    return [name for name in entries if name not in deferred and is_plainly_search(name)]


def _mentioned(rows: pa.Table) -> dict[str, str | None]:
    """The server, if known, of each name in a call, an outcome or a search result."""
    calls, tool_results, searches = (Flat.of(rows[field]) for field in ("calls", "outcomes", "searches"))
    lists = (searches["found"], tool_results["found"], rows["loaded"])
    servers: dict[str, str | None] = {name: None for names in lists for name in columns.distinct(Flat.of(names).items)}
    for items in (tool_results, calls):
        pairs = pa.table({"name": items["name"], "server": items["server"]}).group_by("name", use_threads=False)
        for name, server in zip(
            *pairs.aggregate([("server", "max")]).select(["name", "server_max"]).to_pydict().values(), strict=True
        ):
            if name is not None:
                servers[name] = server or servers.get(name)
    return servers


def _undeclared(name: str, server: str | None, host: str, toolsets: Mapping[str | None, Tool]) -> Tool:
    server = server or max((s for s in toolsets if s and name.startswith(s)), key=len, default=None)
    if server is None:
        if not client_of(host).coding:
            return Tool(name, "function", "tool", None, None, None, None, offered=False)
        return Tool(name, "builtin", "none", None, None, None, None, offered=False)
    unit = toolsets[server].unit if server in toolsets else "tool" if not client_of(host).coding else "server"
    after = name.partition(server)[2]
    member = after[2:] if after.startswith("__") else after[1:] or name
    return Tool(name, "function", unit, server, member, None, None, offered=server in toolsets)


def _add_listings(tools: dict[str, Tool], traffic: Traffic, toolsets: Mapping[str | None, Tool], host: str) -> None:
    """A server's own list defines its tools, and names the rest of them where the log shows only those in use."""
    for server, listing in traffic.listings.items():
        members = {t.member: t for t in tools.values() if t.server == server and t.kind == "function" and t.member}
        prefix = next((tool.name.removesuffix(member) for member, tool in members.items()), None)
        unlisted = server in toolsets or (
            client_of(host).coding and members and not any(t.offered for t in members.values())
        )
        if unlisted and prefix is None:
            prefix = server + ("." if toolsets[server].unit == "server" else "_")
        for entry in listing.entries:
            member = entry.member or entry.name
            tool = members.get(member)
            if tool is None and unlisted:
                tool = _undeclared(f"{prefix}{member}", server, host, toolsets)
            if tool is not None:
                listed = traffic.definitions.get(entry.definition or "")
                tools[tool.name] = tool._replace(definition=tool.definition or listed, offered=True)
