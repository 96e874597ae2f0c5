"""Tool lists that a framework states in a shape of its own, with its own word for the defer flag."""

from collections.abc import Iterator

from msgspec.structs import replace

from toolpin_collector.readers.format import Json
from toolpin_collector.readers.otlp.attributes import mapping, mappings
from toolpin_collector.readers.tools import Tool, defined
from toolpin_collector.records import Entry


def of_pydantic_ai(parameters: Json) -> list[Json] | None:
    """From `model_request_parameters`. None for releases that do not say there which tools are deferred."""
    if not isinstance(visibility := parameters.get("tool_visibility"), dict):
        return None
    tools = [
        {
            "name": tool.get("name"),
            "description": tool.get("description"),
            "parameters": tool.get("parameters_json_schema"),
            "deferred": bool(tool.get("defer_loading")) or visibility.get(tool.get("name"), "visible") != "visible",
            "searches": tool.get("tool_kind") == "tool-search",
        }
        for key in ("function_tools", "output_tools")
        for tool in mappings(parameters.get(key))
    ]
    hosted = any(tool.get("kind") == "tool_search" for tool in mappings(parameters.get("native_tools")))
    if hosted and not any(tool["searches"] for tool in tools):
        tools.append({"name": "tool_search", "deferred": False, "searches": True})
    return tools


def pydantic_ai_tools(tools: list[Json], _server: str) -> Iterator[Tool]:
    for tool in tools:
        search = {"kind": "search", "unit": "none"} if tool["searches"] else {}
        yield defined(tool, deferred=tool["deferred"], **search)


def states_vercel_options(tools: list[Json]) -> bool:
    """The Vercel AI SDK leaves `providerOptions` out where there are none, so one tool's shows that none was lost."""
    return any("providerOptions" in tool for tool in tools)


def vercel_tools(tools: list[Json], _server: str) -> Iterator[Tool]:
    for tool in tools:
        options = [mapping(each) for each in mapping(tool.get("providerOptions")).values()]
        found = defined(tool, deferred=any(each.get("deferLoading") for each in options))
        if tool.get("type") not in ("provider", "provider-defined"):
            yield found
        elif "tool_search" in str(tool.get("id")):
            yield Tool(replace(found.entry, kind="search", unit="none"), None)
        else:
            yield Tool(Entry(found.entry.name, "provider", "none", deferred=found.entry.deferred), None)
