"""A request's tool list. Gateways mix the providers' shapes, so each tool is told by its own."""

from collections.abc import Iterator

from msgspec.structs import replace

from toolpin_collector.readers.format import Json
from toolpin_collector.readers.tools import Reading, Tool
from toolpin_collector.readers.wire import anthropic, bedrock, openai


def declared(tools: list[Json], _server: str = "") -> Iterator[Tool]:
    for tool in tools:
        found = list(_reading(tool)([tool], ""))
        if found and tool.get("cache_control"):
            found[-1] = Tool(replace(found[-1].entry, cache_marker=True), found[-1].definition)
        yield from found


def _reading(tool: Json) -> Reading:
    if not bedrock.TOOL_KEYS.isdisjoint(tool):
        return bedrock.declared
    return openai.declared if tool.get("type") in ("namespace", "mcp") else anthropic.declared
