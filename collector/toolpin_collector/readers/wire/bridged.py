"""The arguments and results of a bridge's tools, in each provider's shape."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from msgspec import Raw

from toolpin_collector.readers.bridged import Bridged, Bridges
from toolpin_collector.readers.tools import member_name
from toolpin_collector.readers.values import parse_raw
from toolpin_collector.readers.wire.history import made_by_model
from toolpin_collector.readers.wire.shapes import Item
from toolpin_collector.records import Record


def read_bridged(history: list[Item], turn: list[Item], record: Record, bridges: Bridges) -> Iterator[Bridged]:
    """The results that follow the model's last turn, then the calls of this one, which `record` lists already."""
    fresh = list(takewhile(lambda item: not made_by_model(item), reversed(history)))[::-1]
    before = list(takewhile(made_by_model, reversed(history[: len(history) - len(fresh)])))
    asked = {call_id: name for call_id, name, _ in _calls(before)}
    for call_id, result in _results(fresh):
        if call_id not in asked or bridges.of(asked[call_id]):
            yield from bridges.result(asked.get(call_id), call_id, _content(result))
    own = {call.id: call.name for call in record.calls if bridges.of(call.name)}
    for call_id, _, arguments in _calls(turn):
        if call_id in own:
            yield from bridges.call(own[call_id], call_id, parse_raw(arguments))
    for call_id, result in _results(turn):  # of an MCP server that the provider called
        if call_id in own:
            yield from bridges.result(own[call_id], call_id, _content(result))


def _calls(turn: list[Item]) -> Iterator[tuple[str | None, str, Raw]]:
    for item in turn:
        for call in item.tool_calls or ():
            if call.function and call.function.name:
                yield call.id, call.function.name, call.function.arguments
        for block in item.blocks or (item,):
            if use := block.converse_call:
                yield use.id, use.name or "", use.input
            elif block.name and block.type in ("tool_use", "mcp_tool_use"):
                yield block.id, block.name, block.input
            elif block.name and block.type in ("function_call", "mcp_call"):
                yield block.call_id or block.id, member_name(block.namespace, block.name), block.arguments


def _results(items: list[Item]) -> Iterator[tuple[str | None, Item]]:
    for item in items:
        if item.role == "tool":
            yield item.tool_call_id, item
            continue
        for block in item.blocks or (item,):
            if block.converse_result:
                yield block.converse_result.id, block
            elif block.type in ("tool_result", "mcp_tool_result", "function_call_output", "mcp_call"):
                yield block.tool_use_id or block.call_id or block.id, block


def _content(result: Item) -> Any:
    if result.converse_result:
        return parse_raw(result.converse_result.content)
    if result.output:
        return parse_raw(result.output)
    if isinstance(result.content, list):
        return [{"text": parse_raw(part.text)} for part in result.content]
    return result.content or ""
