"""Tool lists as catalogs."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import xxhash

from toolpin_collector.batch import Batch
from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.values import parse_raw
from toolpin_collector.records import MAX_DEFERRED_TOOLS, MAX_TOOLS, Catalog, Definition, Entry, PinUnit

_SCHEMA_KEYS = ("input_schema", "parameters", "inputSchema", "format")
_VERSION = re.compile(r"(_use)?(_toolset|_preview)?(_\d{4}_?\d\d_?\d\d)?$")
_CACHE_BYTES = 32 * 2**20
_MAX_LIST_OBJECTS = 250_000
_SPARE_REPEATS = 100  # a list may hold every tool twice, and this many more


class TooManyTools(Unreadable):
    """A list is past a limit, so another way of reading it would not help."""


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

    def add_to(self, batch: Batch) -> str:
        if self.catalog.id not in batch.catalogs:
            batch.catalogs[self.catalog.id] = self.catalog
            batch.definitions.update(self.definitions)
        return self.catalog.id


Reading = Callable[[list[Json], str], Iterator[Tool]]


class _Recent:
    """An agent sends the same list on every request, so each is parsed once."""

    def __init__(self) -> None:
        self._lists: dict[tuple[bytes, Reading, str], ToolList] = {}
        self._bytes = 0

    def get(self, raw: msgspec.Raw, reading: Reading, server: str) -> ToolList:
        key = (xxhash.xxh3_128_digest(raw), reading, server)
        if (known := self._lists.get(key)) is None:
            known = ToolList.of(_within_limits(reading(_parse_list(raw), server)))
            if self._bytes > _CACHE_BYTES:
                self._lists, self._bytes = {}, 0
            self._lists[key] = known
            self._bytes += len(raw) + 256 * (1 + len(known.catalog.entries))
        return known


_recent = _Recent()


def _parse_list(raw: msgspec.Raw) -> list[Json]:
    if len(raw) > _MAX_LIST_OBJECTS and bytes(raw).count(b"{") > _MAX_LIST_OBJECTS:
        raise TooManyTools(f"a tool list is past the limit of {_MAX_LIST_OBJECTS:,} JSON objects")
    tools = parse_raw(raw)
    if isinstance(tools, list) and len(tools) > MAX_TOOLS:
        raise TooManyTools(f"a tool list has {len(tools):,} tools, and the limit is {MAX_TOOLS:,}")
    return objects(tools)


def _within_limits(tools: Iterable[Tool]) -> Iterator[Tool]:
    """Stops at the first tool past a limit, so that the rest cost nothing."""
    names = set()
    for count, tool in enumerate(tools, 1):
        names.add(tool.entry.name)
        if count > 2 * len(names) + _SPARE_REPEATS:
            raise TooManyTools("a tool list repeats the same names over and over")
        if len(names) > MAX_TOOLS:
            raise TooManyTools(f"a tool list is past the limit of {MAX_TOOLS:,} tools")
        yield tool


def read_tools(raw: msgspec.Raw, reading: Reading, server: str = "") -> ToolList:
    return _recent.get(raw, reading, server)


def objects(tools: Any) -> list[Json]:
    if tools is not None and not (isinstance(tools, list) and set(map(type, tools)) <= {dict}):
        raise Unreadable("`tools` is not a list of objects")
    return tools or []


def member_name(group: str | None, name: str) -> str:
    """OpenAI calls a deferred function that has no namespace with its own name as the namespace."""
    return f"{group}.{name}" if group and group != name else name


def named(name: str | None) -> str:
    if not name:
        raise Unreadable("a tool call has no name")
    return name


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


def plain_tool(tool: Json) -> Tool:
    """A function, a search tool or one of a provider's own, which every provider declares alike."""
    kind, deferred = tool.get("type") or "function", bool(tool.get("defer_loading"))
    if kind in ("function", "custom"):
        inner = tool.get(kind) or tool  # Chat Completions wraps the definition
        return defined(inner, deferred=deferred or bool(inner.get("defer_loading")))
    name = tool.get("name") or unversioned(kind)
    if kind.removeprefix("openrouter:").startswith("tool_search"):
        return defined(tool | {"name": name}, kind="search", unit="none", deferred=deferred)
    # Anthropic's own tools have a name or are toolsets, and can be deferred. OpenAI's have only a type, and cannot.
    deferred = deferred or any(each and each.get("defer_loading") for each in (tool.get("configs") or {}).values())
    unit: PinUnit = "tool" if tool.get("name") or "_toolset_" in kind else "none"
    return Tool(Entry(name, "provider", unit, deferred=deferred), None)
