"""A Claude Code session's tool list, pieced together from what its log says about it."""

from functools import lru_cache

from msgspec import Raw

from toolpin_collector.readers.clients.claude_code_lines import Attachment
from toolpin_collector.readers.clients.thread import client_tool
from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.tools import Tool, ToolList, defined, objects
from toolpin_collector.readers.values import parse_raw

SEARCH_TOOL = "ToolSearch"


def listed_at_start(names: Raw) -> ToolList | None:
    """stream-json lists every tool by name. With tool search on, it does not say which of them are deferred."""
    listed = _names(names)
    return _by_name(listed, None if SEARCH_TOOL in listed else False, partial=False) if listed else None


def found_definitions(attachment: Attachment) -> list[Tool]:
    return [_tool(tool, True) for tool in objects(parse_raw(attachment.entries))]


class TranscriptTools:
    def __init__(self) -> None:
        self._deferred: dict[str, None] = {}
        self._snapshot: list[Json] = []

    def update(self, attachment: Attachment) -> ToolList | None:
        """The tool list after a `deferred_tools_delta` or a `prompt_snapshot`."""
        self._snapshot = objects(parse_raw(attachment.tools)) or self._snapshot
        for name in _names(attachment.removed_names):
            self._deferred.pop(name, None)
        self._deferred.update(dict.fromkeys(_names(attachment.added_names) + _names(attachment.readded_names)))
        if not self._snapshot:
            return _by_name((SEARCH_TOOL, *self._deferred), True, partial=True) if self._deferred else None
        tools = {tool.get("name"): tool for tool in self._snapshot}
        tools |= {name: {"name": name} for name in self._deferred if name not in tools}
        return ToolList.of(_tool(tool, name in self._deferred) for name, tool in tools.items())


@lru_cache(maxsize=64)
def _by_name(names: tuple[str, ...], deferred: bool | None, partial: bool) -> ToolList:
    return ToolList.of((_tool({"name": name}, deferred) for name in names), partial)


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
