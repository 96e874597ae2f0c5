"""What went through a bridge, as the line's `bridged`: the names of tools, in place of arguments and results."""

import functools
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toolpin_exporter._bridge_names import called_tools, found_tools, query_of
from toolpin_exporter._bridge_pairs import Bridge, Shape, bridge_by_name, find_bridges
from toolpin_exporter._json import Json, child, kind, objects
from toolpin_exporter._turns import last_turn, response_turn
from toolpin_exporter._warnings import warn_once


@dataclass(frozen=True)
class Bridges:
    """The bridges of one tool list. Where the provider calls an MCP server itself, the list need not show its tools."""

    listed: tuple[Bridge, ...]
    described: tuple[Bridge, ...]
    has_servers: bool

    def of(self, name: str) -> Bridge | None:
        listed = next((each for each in self.listed if name == each.call or name in each.lookups), None)
        return listed or (bridge_by_name(name, self.described) if self.has_servers else None)


def bridges_in(tools: list[Json]) -> Bridges | None:
    described = _described(os.environ.get("TOOLPIN_BRIDGES") or "[]")
    listed = tuple(find_bridges(_shapes(tools, ""), described))
    has_servers = any(kind(tool) in ("mcp", "mcp_toolset") for tool in tools)
    return Bridges(listed, described, has_servers) if listed or has_servers else None


@functools.cache
def _described(setting: str) -> tuple[Bridge, ...]:
    try:
        rows = json.loads(setting)
        if all(isinstance(value, str) and value for row in rows for value in row.values()):
            return tuple(Bridge(**row) for row in rows)
    except (ValueError, TypeError, AttributeError):
        pass
    warn_once('TOOLPIN_BRIDGES is ignored: write it as [{"search": "find", "call": "run", "tool": "name"}]')
    return ()


def _shapes(tools: list[Json], prefix: str) -> Iterator[Shape]:
    for tool in tools:
        if kind(tool) == "namespace":
            yield from _shapes(objects(tool.get("tools")), f"{tool.get('name')}.")
            continue
        own = child(tool, "function") or child(tool, "toolSpec") or tool
        schema = own.get("input_schema") or own.get("parameters") or child(own, "inputSchema").get("json")
        if isinstance(name := own.get("name"), str) and not kind(tool).startswith("tool_search"):
            yield Shape(prefix + name, own.get("description"), schema)


def read_bridged(request: Json, response: Json, bridges: Bridges, keep_queries: bool) -> list[Json]:
    """The results that follow the model's last turn, then the calls of this one."""
    history, turn = objects(request.get("messages") or request.get("input")), response_turn(response)
    start, end = last_turn(history)
    names = {call_id: name for call_id, name, _ in _calls([*history[start:end], *turn])}

    def results(items: list[Json]) -> Iterator[Json]:
        for call_id, content in _results(items):
            # A request that continues a stored response does not say whose result it holds.
            name = names.get(call_id)
            bridge = bridges.of(name) if name else next(iter(bridges.listed), None)
            if bridge and bridge.search and name != bridge.call:
                found = found_tools(content, bool(name and bridge.call), bridge.tool)
                if found is not None:
                    yield {"id": call_id, "via": name or bridge.search, "found": found}

    calls = (_use(call, bridge, keep_queries) for call in _calls(turn) if (bridge := bridges.of(call[1])))
    uses = (*results(history[end:]), *calls, *results(turn))
    return [use for use in uses if use["id"] and isinstance(use["id"], str)]


def _use(call: tuple[Any, str, Any], bridge: Bridge, keep_queries: bool) -> Json:
    call_id, name, arguments = call
    if name == bridge.call:
        return {"id": call_id, "via": name, "called": called_tools(arguments, bridge.tool, bridge.server)}
    query = query_of(arguments, bridge.query) if keep_queries else None
    return {"id": call_id, "via": name} | ({"query": query} if query else {})


def _calls(turn: list[Json]) -> Iterator[tuple[Any, str, Any]]:
    for item in turn:
        for call in objects(item.get("tool_calls")):
            yield call.get("id"), str(child(call, "function").get("name")), child(call, "function").get("arguments")
        for block in objects(item.get("content")) or (item,):
            if use := child(block, "toolUse"):
                yield use.get("toolUseId"), str(use.get("name")), use.get("input")
            elif kind(block) in ("tool_use", "mcp_tool_use"):
                yield block.get("id"), _name(block.get("server_name"), "_", block), block.get("input")
            elif kind(block) in ("function_call", "mcp_call"):
                name = _name(block.get("namespace") or block.get("server_label"), ".", block)
                yield block.get("call_id") or block.get("id"), name, block.get("arguments")


def _name(group: object, separator: str, call: Json) -> str:
    name = str(call.get("name"))
    return f"{group}{separator}{name}" if group and group != name else name


def _results(items: list[Json]) -> Iterator[tuple[Any, Any]]:
    for item in items:
        if item.get("role") == "tool":
            yield item.get("tool_call_id"), item.get("content") or ""
            continue
        for block in objects(item.get("content")) or (item,):
            if result := child(block, "toolResult"):
                yield result.get("toolUseId"), result.get("content")
            elif kind(block) in ("tool_result", "mcp_tool_result", "function_call_output", "mcp_call"):
                content = block.get("output", block.get("content") or "")
                yield block.get("tool_use_id") or block.get("call_id") or block.get("id"), content
