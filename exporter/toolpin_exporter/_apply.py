"""Turns a recommendation into a tool list."""

import copy
import re
from collections.abc import Iterable, Mapping
from typing import Any

from toolpin_exporter._advice import Advice, is_for_a_bridge, read_advice
from toolpin_exporter._json import Json, child, kind, objects
from toolpin_exporter._scope import as_name, current_task
from toolpin_exporter._tools import is_chat_tool, is_search_tool

_ANTHROPIC_SEARCH = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
_OPENAI_SEARCH = {"type": "tool_search"}
_ANTHROPIC_TYPE = re.compile(r"mcp_toolset|tool_search_tool.*|.*_\d{8}")  # its own tools are versioned by date
_OBJECT = "toolpin:object"  # carries an SDK's tool object beside its definition


def apply(
    tools: Iterable[Any],
    recommendation: Mapping[str, Any],
    *,
    search_tool: str | None = None,
    api: str | None = None,
    task: str | None = None,
) -> list[Any]:
    """A new tool list for Anthropic Messages or OpenAI Responses, in the same order, with the advice applied.

    `recommendation` is one entry of a result's `agents`, its `verdict`, or the output of `toolpin config --target
    json`. `search_tool` names a search tool of your own on Anthropic, which then stands in for the provider's.
    `api` is `messages` or `responses`, for tools in Chat Completions' shape that LiteLLM sends on to that API.
    Where the advice pins by task, `task` chooses the pins. Its default is the context's label.
    """
    advice = read_advice(recommendation, as_name(task) or current_task())
    definitions = [_definition(tool, position) for position, tool in enumerate(tools)]
    api = _api_of(definitions, api or recommendation.get("api"))
    if advice.strategy != "unknown" and api and not is_for_a_bridge(recommendation):
        definitions = _advised(definitions, advice, api, search_tool, recommendation)
    return list(map(_sendable, definitions))


def _api_of(tools: list[Json], stated: object) -> str | None:
    """The API that the list is written for. None for Chat Completions, which has no tool search."""
    if any("input_schema" in tool or _ANTHROPIC_TYPE.fullmatch(kind(tool)) for tool in tools):
        return "messages"
    if stated in ("messages", "responses") and any(map(is_chat_tool, tools)):
        return str(stated)
    # The OpenAI SDK takes its own pydantic tools, which have that shape, on Responses too.
    pydantic = stated != "chat" and all(hasattr(tool.get("function"), "model") for tool in tools)
    return "responses" if pydantic or not all(map(is_chat_tool, tools)) else None


def _advised(
    tools: list[Json], advice: Advice, api: str, search_tool: str | None, recommendation: Mapping[str, Any]
) -> list[Json]:
    if search_tool is None and advice.strategy == "search":
        search_tool = _search_tool_seen(tools, recommendation)
    searching = any(map(_defers_some, tools)) and any(_is_search(tool, search_tool) for tool in tools)
    if advice.strategy == "search" and searching and not advice.change:
        return tools  # other pins may score a little better, but would not repay the rewrite of the cache
    return _for_anthropic(tools, advice, search_tool) if api == "messages" else _for_responses(tools, advice)


def _search_tool_seen(tools: list[Json], recommendation: Mapping[str, Any]) -> str | None:
    """A whole entry of `agents` says which tools the agent was seen to search with."""
    seen = child(dict(recommendation), "search").get("tools") or ()
    return next((tool["name"] for tool in tools if "input_schema" in tool and tool.get("name") in seen), None)


def _definition(tool: Any, position: int) -> Json:
    if isinstance(tool, dict):
        return copy.copy(tool)  # keeps the dict subclasses by which an SDK finds a tool's argument model
    if not callable(getattr(tool, "to_dict", None)):
        raise TypeError(f"tools[{position}] is a {type(tool).__name__}; apply() takes dicts and the SDKs' tool objects")
    return {**tool.to_dict(), _OBJECT: tool}


def _sendable(definition: Json) -> Any:
    """An object that runs its tool, such as a `@beta_tool`, stays one."""
    tool = definition.pop(_OBJECT, None)
    if tool is not None and definition == tool.to_dict():
        return tool
    if not hasattr(tool, "call"):
        return definition
    tool = copy.copy(tool)
    tool.to_dict = lambda: definition
    return tool


def _name(tool: Json) -> Any:
    return (tool[kind(tool)] if is_chat_tool(tool) else tool).get("name")


def _is_search(tool: Json, own_search: str | None) -> bool:
    return is_search_tool(tool) or (own_search is not None and _name(tool) == own_search)


def _defers_some(tool: Json) -> bool:
    parts = [tool, child(tool, "function"), child(tool, "default_config"), *objects([*child(tool, "configs").values()])]
    return any(part.get("defer_loading") for part in parts + objects(tool.get("tools")))


def _flagged(tool: Json, deferred: bool) -> Json:
    tool = copy.copy(tool)
    if function := child(tool, "function"):  # the OpenAI SDK reads the flag here, and LiteLLM here or outside
        tool["function"] = _flagged(function, deferred and hasattr(function, "model"))
    if deferred:
        tool["defer_loading"] = True
    elif tool.get("defer_loading"):
        del tool["defer_loading"]
    return tool


def _for_anthropic(tools: list[Json], advice: Advice, own_search: str | None) -> list[Json]:
    if own_search and advice.strategy == "search" and not any(_name(tool) == own_search for tool in tools):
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
        elif kind(tool) in ("", "custom", "function"):
            result.append(_flagged(tool, advice.defers(_name(tool))))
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


def _pinned_members(tools: list[Json], advice: Advice) -> dict[str, list[str]]:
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


def _for_responses(tools: list[Json], advice: Advice) -> list[Json]:
    result = _grouped([_responses_tool(tool, advice) for tool in tools], advice.namespaces)
    if any(map(_defers_some, result)):
        return result if any(map(is_search_tool, result)) else [dict(_OPENAI_SEARCH), *result]
    # A client-side search beside a list that defers nothing finds tools that are kept elsewhere.
    keep_own = not any(map(_defers_some, tools))
    return [tool for tool in result if not is_search_tool(tool) or (keep_own and tool.get("execution") == "client")]


def _grouped(tools: list[Json], namespaces: Mapping[str, list[str]]) -> list[Json]:
    """Each new namespace goes last, described by its members' names."""
    for name, members in namespaces.items():
        if moved := [tool for tool in tools if kind(tool) == "function" and _name(tool) in members]:
            tools = [tool for tool in tools if kind(tool) != "function" or _name(tool) not in members]
            functions = [_as_responses_function(tool) for tool in moved]
            tools.append({"type": "namespace", "name": name, "description": ", ".join(members), "tools": functions})
    return tools


def _as_responses_function(tool: Json) -> Json:
    tool.pop(_OBJECT, None)
    return (
        {key: value for key, value in (tool | tool["function"]).items() if key != "function"}
        if is_chat_tool(tool)
        else tool
    )


def _responses_tool(tool: Json, advice: Advice) -> Json:
    if kind(tool) in ("function", "custom"):
        return _flagged(tool, advice.defers(_name(tool)))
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
