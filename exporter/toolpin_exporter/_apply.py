"""Turns a recommendation into a tool list."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from toolpin_exporter._json import Json, child, kind, objects
from toolpin_exporter._tools import is_chat_tool

_ANTHROPIC_SEARCH = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
_OPENAI_SEARCH = {"type": "tool_search"}


@dataclass(frozen=True)
class _Advice:
    strategy: str
    change: bool
    pins: frozenset[str]
    servers: frozenset[str] | None

    def defers(self, name: object) -> bool:
        return self.strategy == "search" and name not in self.pins

    def loads_server(self, server: object) -> bool:
        return self.strategy == "load_all" or server in (self.servers or ())


def apply(tools: Iterable[Any], recommendation: Mapping[str, Any], *, search_tool: str | None = None) -> list[Any]:
    """A new tool list for Anthropic Messages or OpenAI Responses, in the same order, with the advice applied.

    `recommendation` is one entry of a result's `agents`, its `verdict`, or the output of `toolpin config --target
    json`. `search_tool` names a search tool of your own on Anthropic, which then stands in for the provider's.
    """
    advice = _read_advice(recommendation)
    tools = [_copy(tool, position) for position, tool in enumerate(tools)]
    if advice.strategy == "unknown" or all(is_chat_tool(tool) for tool in tools):
        return list(tools)
    if search_tool is None and advice.strategy == "search":
        search_tool = _search_tool_seen(tools, recommendation)
    searching = any(map(_defers_some, tools)) and any(_is_search(tool, search_tool) for tool in tools)
    if advice.strategy == "search" and searching and not advice.change:
        return list(tools)  # other pins may score a little better, but would not repay the rewrite of the cache
    if any(map(_is_anthropic_tool, tools)):
        return _for_anthropic(tools, advice, search_tool)
    return _for_responses(tools, advice)


def _read_advice(recommendation: Any) -> _Advice:
    verdict = recommendation.get("verdict", recommendation) if isinstance(recommendation, Mapping) else None
    if not isinstance(verdict, Mapping) or verdict.get("strategy") not in ("search", "load_all", "unknown"):
        raise ValueError(
            "recommendation needs a 'strategy' of search, load_all or unknown: pass one entry of a result's 'agents', "
            "or the parsed output of `toolpin config --target json`"
        )
    if (
        "current_strategy" in verdict
        and verdict["strategy"] != "unknown"
        and (verdict.get("hold") or not verdict.get("change"))
    ):
        verdict = _setup_in_use(verdict)
    for key in ("pins", "servers"):
        names = verdict.get(key) or []
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"the recommendation's '{key}' must be a list of names")
    servers = verdict.get("servers")
    return _Advice(
        strategy=verdict["strategy"],
        change=bool(verdict.get("change", True)),
        pins=frozenset(verdict.get("pins") or ()),
        servers=None if servers is None else frozenset(servers),
    )


def _setup_in_use(verdict: Mapping[str, Any]) -> Json:
    """A whole verdict names the best pins even when it advises no change, or its advice is on hold."""
    return {key: verdict.get(f"current_{key}") for key in ("strategy", "pins", "servers")} | {"change": False}


def _search_tool_seen(tools: list[Json], recommendation: Mapping[str, Any]) -> str | None:
    """A whole entry of `agents` says which tools the agent was seen to search with."""
    seen = child(dict(recommendation), "search").get("tools") or ()
    return next((tool["name"] for tool in tools if "input_schema" in tool and tool.get("name") in seen), None)


def _copy(tool: Any, position: int) -> Json:
    if not isinstance(tool, dict):
        raise TypeError(f"tools[{position}] is a {type(tool).__name__}; apply() takes the definitions as dicts")
    return copy.copy(tool)  # keeps the dict subclasses by which an SDK finds a tool's argument model


def _is_anthropic_tool(tool: Json) -> bool:
    return "input_schema" in tool or kind(tool) == "mcp_toolset" or kind(tool).startswith("tool_search_tool")


def _is_search(tool: Json, own_search: str | None) -> bool:
    return kind(tool).startswith("tool_search") or (own_search is not None and tool.get("name") == own_search)


def _defers_some(tool: Json) -> bool:
    parts = [tool, child(tool, "default_config"), *objects([*child(tool, "configs").values()])]
    return any(part.get("defer_loading") for part in parts + objects(tool.get("tools")))


def _flagged(tool: Json, deferred: bool) -> Json:
    tool = copy.copy(tool)
    if deferred:
        tool["defer_loading"] = True
    elif tool.get("defer_loading"):
        del tool["defer_loading"]
    return tool


def _for_anthropic(tools: list[Json], advice: _Advice, own_search: str | None) -> list[Json]:
    if own_search and advice.strategy == "search" and not any(tool.get("name") == own_search for tool in tools):
        raise ValueError(f"search_tool {own_search!r} is not in the list of tools")
    markers = [tool for tool in tools if tool.get("cache_control")]
    marker = markers[-1].pop("cache_control") if markers else None
    members = _pinned_members(tools, advice)
    result = []
    for tool in tools:
        if kind(tool) == "mcp_toolset" and not advice.loads_server(tool.get("mcp_server_name")):
            result.append(_configured(tool, members[tool["mcp_server_name"]]))
        elif kind(tool) == "mcp_toolset" or advice.strategy == "load_all" or _is_search(tool, own_search):
            result.append(_configured(_flagged(tool, False), None))
        elif kind(tool) in ("", "custom"):
            result.append(_flagged(tool, advice.defers(tool.get("name"))))
        else:  # the provider's own tools are never deferred on toolpin's advice
            result.append(_flagged(tool, False) if tool.get("name") in advice.pins else tool)
    if not any(map(_defers_some, result)):
        result = [tool for tool in result if not _is_search(tool, own_search)]
    elif not any(_is_search(tool, own_search) for tool in result):
        result.insert(0, dict(_ANTHROPIC_SEARCH))
    for tool in filter(_defers_some, result):
        tool.pop("cache_control", None)
    if marker and result:
        next(tool for tool in reversed(result) if not _defers_some(tool))["cache_control"] = marker
    return result


def _pinned_members(tools: list[Json], advice: _Advice) -> dict[str, list[str]]:
    """Each MCP server's pins. `git_hub_x` belongs to the server `git_hub` sooner than to `git`."""
    toolsets = {tool["mcp_server_name"]: tool for tool in tools if kind(tool) == "mcp_toolset"}
    members: dict[str, list[str]] = {server: [] for server in toolsets}
    for pin in sorted(advice.pins - {tool.get("name") for tool in tools}):
        for server in sorted(toolsets, key=len, reverse=True):
            name, listed = pin.removeprefix(f"{server}_"), objects(toolsets[server].get("tools"))
            if name != pin and (not listed or any(tool.get("name") == name for tool in listed)):
                members[server].append(name)
                break
    return members


def _configured(toolset: Json, pinned: list[str] | None) -> Json:
    """Defer all of a toolset but `pinned`, or with None, nothing. What is enabled stays as it is."""
    configs = {name: _without_flag(config) for name, config in child(toolset, "configs").items()}
    for name in pinned or ():
        configs[name] = configs.get(name, {}) | {"defer_loading": False}
    default = _without_flag(toolset.get("default_config")) | ({} if pinned is None else {"defer_loading": True})
    configs = {name: configs[name] for name in sorted(configs) if configs[name]}
    rest = copy.copy(toolset)
    for key, value in (("default_config", default), ("configs", configs)):
        rest.pop(key, None)
        if value:
            rest[key] = value
    return rest


def _without_flag(config: Json | None) -> Json:
    return {key: value for key, value in (config or {}).items() if key != "defer_loading"}


def _for_responses(tools: list[Json], advice: _Advice) -> list[Json]:
    result = [_responses_tool(tool, advice) for tool in tools]
    if any(map(_defers_some, result)):
        return result if any(kind(tool) == "tool_search" for tool in result) else [dict(_OPENAI_SEARCH), *result]
    # A client-side search beside a list that defers nothing finds tools that are kept elsewhere.
    keep_own = not any(map(_defers_some, tools))
    return [tool for tool in result if kind(tool) != "tool_search" or (keep_own and tool.get("execution") == "client")]


def _responses_tool(tool: Json, advice: _Advice) -> Json:
    if kind(tool) in ("function", "custom") and not is_chat_tool(tool):
        return _flagged(tool, advice.defers(tool.get("name")))
    if kind(tool) == "namespace":
        whole = advice.loads_server(tool["name"])
        tool["tools"] = [
            _flagged(member, not whole and advice.defers(f"{tool['name']}.{member.get('name')}"))
            for member in tool["tools"]
        ]
    elif kind(tool) == "mcp":
        # A server loads only whole. `servers` is the best choice of those; without it, one pin is enough.
        label = tool["server_label"]
        has_pin = advice.servers is None and any(pin.startswith(f"{label}.") for pin in advice.pins)
        return _flagged(tool, not (advice.loads_server(label) or has_pin))
    return tool
