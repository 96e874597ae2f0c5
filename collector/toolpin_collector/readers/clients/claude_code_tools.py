"""A Claude Code session's tool list, pieced together from what its log says about it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Raw
from msgspec.structs import replace

from toolpin_collector.readers.clients.claude_code_lines import Attachment
from toolpin_collector.readers.clients.thread import client_tool, unnamed_members
from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.tools import Tool, ToolList, defined, objects, read_tools
from toolpin_collector.readers.values import parse_raw

SEARCH_TOOL = "ToolSearch"
_PLACEHOLDER = "DeferredToolPlaceholder"  # no tool: it turns deferral on before anything has been found


def listed_at_start(names: Raw, servers: Raw) -> ToolList | None:
    """stream-json lists every tool by name. With tool search on, it does not say which of them are deferred."""
    listed = _names(names)
    if SEARCH_TOOL not in listed:
        return _by_name(listed, False, partial=False) if listed else None
    states = parse_raw(servers)
    pending = [
        _connecting(each["name"])
        for each in (states if isinstance(states, list) else ())
        if isinstance(each, dict)
        and each.get("status") == "pending"
        and isinstance(each.get("name"), str)
        and each["name"]
    ]
    tools = _by_name(listed, None, partial=False)
    return ToolList.of([*tools.tools, *pending]) if pending else tools


def found_definitions(attachment: Attachment) -> list[Tool]:
    return [_tool(tool, True) for tool in objects(parse_raw(attachment.entries))]


def sent_tools(tools: Raw) -> ToolList:
    """The tools of an `api-request-shape`: the loaded ones, and the deferred ones that a search has found."""
    return read_tools(tools, _as_sent)


class TranscriptTools:
    def __init__(self) -> None:
        self._deferred: dict[str, None] = {}
        self._connecting: tuple[str, ...] = ()
        self._loaded: list[Tool] = []
        self._sent: ToolList | None = None

    def update(self, attachment: Attachment) -> bool:
        """Reads a `deferred_tools_delta` or a `prompt_snapshot`, and says whether the list may have changed."""
        if attachment.type == "prompt_snapshot":
            if self._sent or not attachment.tools:
                return False
            self._loaded = read_tools(attachment.tools, _as_sent).tools or self._loaded
            return True
        for name in _names(attachment.removed_names):
            self._deferred.pop(name, None)
        self._deferred.update(dict.fromkeys(_names(attachment.added_names) + _names(attachment.readded_names)))
        self._connecting = _names(attachment.pending_mcp_servers)
        return True

    def send(self, sent: ToolList) -> bool:
        """The request itself beats what the attachments say."""
        if sent is self._sent:
            return False
        self._sent, self._loaded = sent, [tool for tool in sent.tools if not tool.entry.deferred]
        for entry in sent.catalog.entries:
            if entry.deferred:
                self._deferred.setdefault(entry.name)
            else:
                self._deferred.pop(entry.name, None)
        return True

    def catalog(self) -> ToolList | None:
        if not self._loaded and not (self._connecting and self._deferred):
            return _by_name((SEARCH_TOOL, *self._deferred), True, partial=True) if self._deferred else None
        tools = {tool.entry.name: tool for tool in self._loaded or [_named(SEARCH_TOOL, False)]}
        for name in self._deferred:
            entry, definition = tools.get(name) or _named(name, True)
            tools[name] = Tool(
                entry if entry.deferred or name == SEARCH_TOOL else replace(entry, deferred=True), definition
            )
        connecting = map(_connecting, self._connecting if self._deferred else ())
        return ToolList.of([*tools.values(), *connecting], partial=not self._loaded)


def _connecting(server: str) -> Tool:
    """The server is named as the names of its tools will spell it."""
    return Tool(replace(unnamed_members(re.sub(r"[^\w-]", "_", server)).entry, connecting=True), None)


def _as_sent(tools: list[Json], _server: str) -> Iterator[Tool]:
    return (_tool(tool, bool(tool.get("defer_loading"))) for tool in tools if tool.get("name") != _PLACEHOLDER)


@lru_cache(maxsize=4096)
def _named(name: str, deferred: bool | None) -> Tool:
    return _tool({"name": name}, deferred)


@lru_cache(maxsize=64)
def _by_name(names: tuple[str, ...], deferred: bool | None, partial: bool) -> ToolList:
    return ToolList.of((_named(name, deferred) for name in names), partial)


def _tool(tool: Json, deferred: bool | None) -> Tool:
    if isinstance(schema := tool.get("schema"), dict):
        tool = tool | {"input_schema": schema.get("input_schema", schema)}
    if tool.get("name") == SEARCH_TOOL:
        return defined(tool, kind="search", unit="none", deferred=False)
    return client_tool(tool, deferred)


def _names(raw: Raw) -> tuple[str, ...]:
    names = parse_raw(raw) or []
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise Unreadable("a list of tool names holds something else")
    return tuple(names)
