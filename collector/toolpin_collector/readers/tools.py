"""Tool lists in any provider's shape, as catalogs."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import xxhash
from msgspec.structs import replace

from toolpin_collector.batch import Batch
from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.values import encode, parse_raw
from toolpin_collector.records import MAX_DEFERRED_TOOLS, MAX_TOOLS, Catalog, Definition, Entry, PinUnit

_SCHEMA_KEYS = ("input_schema", "parameters", "inputSchema", "format")
_VERSION = re.compile(r"(_use)?(_toolset|_preview)?(_\d{4}_?\d\d_?\d\d)?$")
_CACHE_BYTES = 32 * 2**20


class Tool(NamedTuple):
    entry: Entry
    definition: Definition | None


class ToolList(NamedTuple):
    catalog: Catalog
    definitions: dict[str, Definition]

    @classmethod
    def of(cls, tools: Iterable[Tool], partial: bool = False) -> "ToolList":
        """Of tools with one name the last counts. Raises for a list that is past the limits in `records`."""
        unique = {tool.entry.name: tool for tool in tools}.values()
        if len(unique) > MAX_TOOLS:
            raise Unreadable(f"a tool list has {len(unique):,} tools, and the limit is {MAX_TOOLS:,}")
        if (deferred := sum(bool(tool.entry.deferred) for tool in unique)) > MAX_DEFERRED_TOOLS:
            raise Unreadable(f"a tool list defers {deferred:,} tools, and the limit is {MAX_DEFERRED_TOOLS:,}")
        checked = Batch()
        catalog = Catalog.of([tool.entry for tool in unique], partial)
        checked.add_catalog(catalog, [tool.definition for tool in unique if tool.definition])
        return cls(catalog, checked.definitions)

    @property
    def tools(self) -> list[Tool]:
        return [Tool(entry, self.definitions.get(entry.definition or "")) for entry in self.catalog.entries]

    @property
    def callable_names(self) -> list[str]:
        return [entry.name for entry in self.catalog.entries if entry.kind != "namespace"]

    def add_to(self, batch: Batch, known_as: str | None = None) -> str:
        catalog_id = known_as or self.catalog.id
        if catalog_id not in batch.catalogs:
            batch.catalogs[catalog_id] = replace(self.catalog, id=catalog_id)
            batch.definitions.update(self.definitions)
        return catalog_id


Reading = Callable[[list[Json], str], Iterator[Tool]]


class _Recent:
    """An agent sends the same list on every request, so each is parsed once."""

    def __init__(self) -> None:
        self._lists: dict[tuple[bytes, Reading, str], ToolList] = {}
        self._bytes = 0

    def get(self, raw: msgspec.Raw, reading: Reading, server: str) -> ToolList:
        key = (xxhash.xxh3_128_digest(raw), reading, server)
        if (known := self._lists.get(key)) is None:
            known = ToolList.of(reading(objects(parse_raw(raw)), server))
            if self._bytes > _CACHE_BYTES:
                self._lists, self._bytes = {}, 0
            self._lists[key] = known
            self._bytes += len(raw) + 256 * (1 + len(known.catalog.entries))
        return known


_recent = _Recent()


def read_tools(raw: msgspec.Raw, reading: Reading | None = None, server: str = "") -> ToolList:
    return _recent.get(raw, reading or declared, server)


def add_tools(tools: list[Json], batch: Batch) -> str:
    """Adds a request's tool list to the batch, and gives the id of its catalog."""
    return read_tools(msgspec.Raw(encode(tools))).add_to(batch)


def objects(tools: Any) -> list[Json]:
    if tools is not None and not (isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools)):
        raise Unreadable("`tools` is not a list of objects")
    return tools or []


def member_name(group: str | None, name: str) -> str:
    """OpenAI calls a deferred function that has no namespace with its own name as the namespace."""
    return f"{group}.{name}" if group and group != name else name


def connector_name(server: str, name: str) -> str:
    return f"{server}_{name}"


def unversioned(tool_type: str) -> str:
    """The name of a provider's tool that has only a type, such as `web_search_preview_2025_03_11`."""
    return _VERSION.sub("", tool_type, count=1)


def defined(tool: Json, **fields: Any) -> Tool:
    """A tool that has a name and, unless the log holds names alone, a description or a schema."""
    name, description = tool.get("name"), tool.get("description")
    if not isinstance(name, str) or not name:
        raise Unreadable("a tool has no name")
    schema = next((tool[key] for key in _SCHEMA_KEYS if tool.get(key) is not None), None)
    is_bare = description is None and schema is None
    definition = None if is_bare else Definition.of(name, description, schema, tool.get("input_examples"))
    return Tool(Entry(**{"name": name, "definition": definition and definition.id, **fields}), definition)


def declared(tools: list[Json], _server: str = "") -> Iterator[Tool]:
    for tool in tools:
        found = list(_declared(tool))
        if found and tool.get("cache_control"):
            found[-1] = Tool(replace(found[-1].entry, cache_marker=True), found[-1].definition)
        yield from found


def found_by_search(tools: list[Json], _server: str = "") -> Iterator[Tool]:
    for entry, definition in declared(tools):
        yield Tool(replace(entry, deferred=entry.kind != "namespace"), definition)


def listed_by_connector(tools: list[Json], server: str) -> Iterator[Tool]:
    for tool in tools:
        yield defined(tool, name=connector_name(server, tool.get("name", "")), server=server, member=tool.get("name"))


def listed_by_openai(tools: list[Json], server: str) -> Iterator[Tool]:
    return (_member(tool, server, "server", None) for tool in tools)


def _declared(tool: Json) -> Iterator[Tool]:
    kind = tool.get("type") or "function"
    deferred = bool(tool.get("defer_loading"))
    if "cachePoint" in tool:
        return
    if spec := tool.get("toolSpec"):
        yield defined(spec | {"inputSchema": (spec.get("inputSchema") or {}).get("json")}, deferred=False)
    elif kind in ("function", "custom"):
        inner = tool.get(kind) or tool  # Chat Completions wraps the definition
        yield defined(inner, deferred=deferred or bool(inner.get("defer_loading")))
    elif kind.startswith("tool_search"):
        yield defined(
            tool | {"name": tool.get("name") or unversioned(kind)}, kind="search", unit="none", deferred=deferred
        )
    elif kind == "namespace":
        group = defined(tool, kind="namespace", unit="none", server=tool.get("name"), deferred=False)
        yield group
        for member in objects(tool.get("tools")):
            yield _member(member, group.entry.name, "tool", bool(member.get("defer_loading")))
    elif kind == "mcp":
        yield from _openai_server(tool, deferred)
    elif kind == "mcp_toolset":
        yield from _connector_toolset(tool)
    else:
        yield _provider_tool(tool, kind, deferred)


def _member(tool: Json, group: str, unit: PinUnit, deferred: bool | None) -> Tool:
    name = tool.get("name", "")
    return defined(tool, name=member_name(group, name), unit=unit, server=group, member=name, deferred=deferred)


def _provider_tool(tool: Json, kind: str, deferred: bool) -> Tool:
    """Anthropic's own tools have a name or are toolsets, and can be deferred. OpenAI's have only a type, and cannot."""
    configs = (tool.get("configs") or {}).values()
    deferred = deferred or any(config and config.get("defer_loading") for config in configs)
    unit: PinUnit = "tool" if tool.get("name") or "_toolset_" in kind else "none"
    return Tool(Entry(tool.get("name") or unversioned(kind), "provider", unit, deferred=deferred), None)


def _openai_server(tool: Json, deferred: bool) -> Iterator[Tool]:
    server, allowed = tool["server_label"], tool.get("allowed_tools")
    names = allowed.get("tool_names") if isinstance(allowed, dict) else allowed
    label = {"name": server, "description": tool.get("server_description")}
    if names:
        yield defined(label, kind="namespace", unit="none", server=server, deferred=False)
        yield from (_member({"name": name}, server, "server", deferred) for name in names)
    else:
        yield defined(label, kind="toolset", unit="server", server=server, deferred=deferred)


def _connector_toolset(tool: Json) -> Iterator[Tool]:
    server, configs = tool["mcp_server_name"], tool.get("configs") or {}
    default = {"enabled": True, "defer_loading": False} | _stated(tool.get("default_config"))
    members = objects(tool.get("tools"))
    if not members and default["enabled"]:
        yield Tool(Entry(server, "toolset", server=server, deferred=bool(default["defer_loading"])), None)
    for entry, definition in listed_by_connector(members or [{"name": name} for name in configs], server):
        config = default | _stated(configs.get(entry.member))
        if config["enabled"]:
            yield Tool(replace(entry, deferred=bool(config["defer_loading"])), definition)


def _stated(config: Json | None) -> Json:
    return {key: value for key, value in (config or {}).items() if value is not None}
