"""Anthropic's Messages API: a function over the application's own tool list, and `mcp_toolset` entries."""

from toolpin_analysis.configs.advice import NEW_SESSIONS_ONLY, Advice, Draft
from toolpin_analysis.configs.pins_code import pins_code
from toolpin_analysis.configs.quoting import as_json, python_set
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse

SEARCH_TOOL = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
_BEDROCK = (
    'Bedrock is reported to refuse the BM25 search. There, put {"type": "tool_search_tool_regex_20251119", "name": '
    '"tool_search_tool_regex"} in your list, and it is used instead.'
)

# No breakpoint is ever added: a fifth one, or a short-lived one ahead of a long-lived one, is a 400.
_SEARCH = '''\
from copy import copy

{pins.constants}{constants}

def with_advice(tools{pins.parameter}):
    """Keep PINS loaded and defer the other tools. Send with_advice(tools) in place of tools."""
    tools = sorted(map(_definition, tools), key=_name)
    markers = [marker for tool in tools if (marker := tool.pop("cache_control", None))]
    search, loaded, deferred = [], [], []
    for tool in tools:
        kind = tool.get("type") or "custom"
        if "tool_search" in kind{own_search}:
            tool.pop("defer_loading", None)
            search.append(tool)
{toolsets}\
        elif kind not in ("custom", "function"):
            (deferred if tool.get("defer_loading") else loaded).append(tool)
        elif _name(tool) in {pins.chosen}:
            tool.pop("defer_loading", None)
            loaded.append(tool)
        else:
            deferred.append({{**tool, "defer_loading": True}})
    loaded = (search or [{search_tool}]) + loaded
    if markers:
        loaded[-1]["cache_control"] = markers[-1]
    return [_sendable(tool) for tool in loaded + deferred]
'''
_HELPERS = '''

def _definition(tool):
    tool = {**tool.to_dict(), "object": tool} if hasattr(tool, "to_dict") else dict(tool)
    if "function" in tool:  # LiteLLM's shape, which may carry these marks inside too
        tool["function"] = inner = dict(tool["function"])
        tool.update({key: inner.pop(key) for key in ("defer_loading", "cache_control") if key in inner})
    return tool


def _name(tool):
    return tool.get("function", tool).get("name") or tool.get("mcp_server_name", "")


def _sendable(definition):
    """An SDK tool object, such as a @beta_tool, stays runnable."""
    tool = definition.pop("object", None)
    if not hasattr(tool, "call"):
        return definition
    if definition != tool.to_dict():
        tool = copy(tool)
        tool.to_dict = lambda: definition
    return tool
'''
_DEFER_TOOLSETS = """\
        elif kind == "mcp_toolset":
            pinned = {name for server, name in MCP_PINS if server == tool["mcp_server_name"]}
            configs = tool.get("configs") or {}
            tool["default_config"] = {**tool.get("default_config", {}), "defer_loading": True}
            tool["configs"] = {
                name: {**configs.get(name, {}), "defer_loading": name not in pinned}
                for name in sorted({*configs, *pinned})
            }
            deferred.append(tool)
"""
_LOAD_ALL = '''\
from copy import copy

{constants}
def with_advice(tools):
    """Load every tool and drop the search tool. Send with_advice(tools) in place of tools."""
    tools = sorted(map(_definition, tools), key=_name)
    markers = [marker for tool in tools if (marker := tool.pop("cache_control", None))]
    loaded = []
    for tool in tools:
        kind = tool.get("type") or "custom"
        if "tool_search" in kind{own_search}:
            continue
{toolsets}\
        tool.pop("defer_loading", None)
        loaded.append(tool)
    if markers and loaded:
        loaded[-1]["cache_control"] = markers[-1]
    return [_sendable(tool) for tool in loaded]
'''
_LOAD_TOOLSETS = """\
        if kind == "mcp_toolset":
            configs = tool.get("configs") or {}
            tool["default_config"] = {**tool.get("default_config", {}), "defer_loading": False}
            tool["configs"] = {name: {**config, "defer_loading": False} for name, config in configs.items()}
"""


def fits(result: CohortResult) -> bool:
    speaks_messages = result.api == "messages" or (result.api is None and result.provider == "anthropic")
    return result.host == "api" and speaks_messages


def has_toolsets(result: CohortResult) -> bool:
    return fits(result) and bool(_toolset_servers(result))


def write(advice: Advice) -> Draft:
    own_search = own_search_tools(advice.result)
    toolsets = has_toolsets(advice.result)
    constants = f"SEARCH_TOOLS = {python_set(own_search)}\n" if own_search else ""
    is_own_search = " or _name(tool) in SEARCH_TOOLS" if own_search else ""
    if not advice.searches:
        snippet = _LOAD_ALL.format(
            constants=constants and f"{constants}\n",
            own_search=is_own_search,
            toolsets=_LOAD_TOOLSETS if toolsets else "",
        )
        return Draft("python", snippet + _HELPERS, [NEW_SESSIONS_ONLY])
    members = pins_code(advice, lambda pins: ((t.server, t.member) for t in pins if _in_toolset(t)), "MCP_PINS")
    if toolsets:
        constants += members.constants
    snippet = _SEARCH.format(
        pins=pins_code(advice, lambda pins: (tool.name for tool in pins if not _in_toolset(tool))),
        constants=constants,
        own_search=is_own_search,
        toolsets=_DEFER_TOOLSETS.replace("MCP_PINS", members.chosen) if toolsets else "",
        search_tool=str(SEARCH_TOOL).replace("'", '"'),
    )
    notes = [
        NEW_SESSIONS_ONLY,
        "Send the whole list with every request, deferred tools too, and keep the search blocks in the history.",
        "A cache breakpoint in the list moves to the last loaded tool, because a deferred tool may not carry one.",
    ]
    if not advice.result.search.tools:
        notes.append(_BEDROCK)
    return Draft("python", snippet + _HELPERS, notes)


def write_toolsets(advice: Advice) -> Draft:
    entries: list[object] = [_toolset(advice, server) for server in _toolset_servers(advice.result)]
    notes = ["Merge these into the request's tools, and keep any enabled keys that your entries have."]
    if not advice.searches:
        notes.append("Remove the search tool, and defer_loading from each entry's configs.")
    else:
        notes.append("Remove defer_loading from other configs. Put cache_control on the search tool, not on a toolset.")
        if not advice.result.search.tools:
            entries.insert(0, SEARCH_TOOL)
    if any(tool.pin_unit == "tool" and not tool.server for tool in advice.result.tools):
        notes.append("This agent has tools of its own too. The anthropic target covers both kinds.")
    if advice.task_pins:
        notes.append("These entries hold the shared pins alone. The anthropic target picks the pins by task.")
    return Draft("json", as_json(entries), [*notes, NEW_SESSIONS_ONLY])


def _toolset(advice: Advice, server: str) -> dict[str, object]:
    entry: dict[str, object] = {
        "type": "mcp_toolset",
        "mcp_server_name": server,
        "default_config": {"defer_loading": advice.searches},
    }
    pinned = [tool.member for tool in advice.pins if tool.server == server and _in_toolset(tool)]
    if advice.searches and pinned:
        entry["configs"] = {member: {"defer_loading": False} for member in pinned}
    return entry


def own_search_tools(result: CohortResult) -> list[str]:
    return [name for name in result.search.tools if not name.startswith(("tool_search_tool_", "openrouter:"))]


def _toolset_servers(result: CohortResult) -> list[str]:
    offered = (tool for tool in result.tools if tool.in_catalog and tool.pin_unit != "none")
    return sorted({tool.server for tool in offered if tool.server and (tool.kind == "toolset" or _in_toolset(tool))})


def _in_toolset(tool: ToolUse) -> bool:
    return tool.server is not None and tool.name == f"{tool.server}_{tool.member}"
