"""Codex names one tool in three ways: in a call, in a search result and in an MCP event. All become one name."""

import re
from collections.abc import Iterator

from toolpin_collector.readers.clients.thread import client_tool
from toolpin_collector.readers.format import Json
from toolpin_collector.readers.tools import Tool, member_name, objects
from toolpin_collector.records import Call

_NOT_IN_NAMES = re.compile(r"\W")
_PLAIN_NAMESPACE = "functions"


def call_name(item: Json) -> str:
    return _name(item.get("namespace"), item.get("name") or item["type"].removesuffix("_call"))


def found_tools(tools: object) -> list[Tool]:
    return [client_tool(tool, True, name) for name, tool in members(tools)]


def own_tools(tools: object) -> list[Tool]:
    """The tools that the application around Codex adds."""
    return [client_tool(tool, bool(tool.get("deferLoading")), name) for name, tool in members(tools)]


def mcp_end(event: Json) -> tuple[Call, str] | None:
    """The MCP call that an event ends, if it does, and its member. Both keep the spelling that a config needs."""
    item = event.get("item") or {}
    if event.get("type") == "mcp_tool_call_end":
        target, call_id, result = event["invocation"], event.get("call_id"), event.get("result") or {}
        failed = "Err" in result or (result.get("Ok") or {}).get("isError")
    elif event.get("type") == "item_completed" and item.get("type") == "McpToolCall":
        target, call_id = item, item.get("id")
        failed = item.get("status") == "failed" or (item.get("result") or {}).get("isError")
    else:
        return None
    name = _NOT_IN_NAMES.sub("_", f"mcp__{target['server']}__{target['tool']}")
    return Call(name, call_id or None, target["server"], bool(failed)), target["tool"]


def mcp_exchange(event: Json) -> tuple[object, object]:
    """The arguments and the result of the MCP call that an event ends."""
    if item := event.get("item"):
        return item.get("arguments"), item.get("result")
    return event["invocation"].get("arguments"), (event.get("result") or {}).get("Ok")


def members(tools: object) -> Iterator[tuple[str, Json]]:
    for tool in objects(tools):
        if tool.get("type") == "namespace":
            yield from ((_name(tool["name"], member["name"]), member) for member in objects(tool.get("tools")))
        else:
            yield _name(tool.get("namespace"), tool["name"]), tool


def _name(namespace: str | None, name: str) -> str:
    if namespace == _PLAIN_NAMESPACE:
        return name
    if not namespace or namespace == name or not namespace.startswith("mcp__"):
        return member_name(namespace, name)
    # An app's tools are in `mcp__codex_apps__<app>`, and their names go on from there: `_fetch_pr`.
    return namespace + name if "__" in namespace[5:] and name.startswith("_") else f"{namespace.rstrip('_')}__{name}"
