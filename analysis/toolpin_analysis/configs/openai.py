"""OpenAI's Responses API: a function over the application's own tool list."""

from toolpin_analysis.configs.advice import NEW_SESSIONS_ONLY, Advice, Draft
from toolpin_analysis.configs.pins_code import pins_code
from toolpin_analysis.configs.quoting import python_set
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse

_WHOLE_LIST = "Pass it every tool that should be loaded, including any that only your own search supplies today."
DESCRIBE_NAMESPACES = "Rewrite each description in NEW_NAMESPACES to say what it is for: the model chooses by it."
_SEARCH = '''\
from copy import copy

# A pin is (namespace, name).
{pins.constants}\
PINNED_SERVERS = {servers}
# Functions to put in a namespace, such as {{"billing": ("Invoices and refunds.", {{"get_invoice", "refund"}})}}
NEW_NAMESPACES = {namespaces}


def with_advice(tools{pins.parameter}):
    """Keep PINS loaded and defer the other tools. Send with_advice(tools) in place of tools."""

    def marked(tool, namespace=None):
        tool = _copied(tool)
        if tool["type"] == "namespace":
            tool["tools"] = [marked(member, tool["name"]) for member in tool["tools"]]
        elif tool["type"] == "mcp":
            tool["defer_loading"] = tool["server_label"] not in PINNED_SERVERS
        elif tool["type"] in ("function", "custom"):
            tool.get("function", tool)["defer_loading"] = (namespace, _name(tool)) not in {pins.chosen}
        return tool

    tools = sorted(map(marked, tools), key=_name)
    for name, (description, members) in NEW_NAMESPACES.items():
        if moved := [tool for tool in tools if tool["type"] == "function" and _name(tool) in members]:
            tools = [tool for tool in tools if tool not in moved]
            moved = [{{"type": "function", **tool["function"]}} if "function" in tool else tool for tool in moved]
            tools.append({{"type": "namespace", "name": name, "description": description, "tools": moved}})
    search = [tool for tool in tools if tool["type"].endswith("tool_search")] or [{{"type": "tool_search"}}]
    tools = [tool for tool in tools if tool not in search]
    # A hosted search with nothing to find is a 400.
    parts = [part for tool in tools for part in tool.get("tools", [tool.get("function", tool)])]
    defers = any(part.get("defer_loading") for part in parts)
    return search + tools if defers or search[0].get("execution") == "client" else tools
'''
_LOAD_ALL = '''\
from copy import copy


def with_advice(tools):
    """Load every tool and drop the search tool. Send with_advice(tools) in place of tools."""

    def loaded(tool):
        tool = _copied(tool)
        if tool["type"] == "namespace":
            tool["tools"] = [loaded(member) for member in tool["tools"]]
        tool.get("function", tool).pop("defer_loading", None)
        return tool

    return sorted((tool for tool in map(loaded, tools) if not tool["type"].endswith("tool_search")), key=_name)
'''
_HELPERS = '''

def _copied(tool):
    """copy() keeps the classes by which the SDK finds a pydantic tool's model."""
    tool = tool.to_dict() if hasattr(tool, "to_dict") else copy(tool)
    if "function" in tool:
        tool["function"] = copy(tool["function"])
        tool.pop("defer_loading", None)
    return tool


def _name(tool):
    return tool.get("function", tool).get("name") or tool.get("server_label", tool["type"])
'''


def fits(result: CohortResult) -> bool:
    if result.host != "api":
        return False
    # Telemetry often leaves the API out. A verdict of search means that the analysis found it supported.
    return result.api == "responses" or (result.api is None and result.provider == "openai")


def write(advice: Advice) -> Draft:
    if not advice.searches:
        return Draft("python", _LOAD_ALL + _HELPERS, [NEW_SESSIONS_ONLY, _WHOLE_LIST])
    pins = pins_code(advice, _pins_by_namespace)
    notes = [
        NEW_SESSIONS_ONLY,
        _WHOLE_LIST,
        "Keep the search items, and each function_call's namespace, in the history.",
    ]
    if advice.result.api is None:
        notes.append("This needs the Responses API: Chat Completions cannot defer tools.")
    if advice.namespaces:
        notes.append(DESCRIBE_NAMESPACES)
    elif any(tool.kind == "function" and tool.server is None for tool in advice.result.tools):
        notes.append(
            "A deferred function outside a namespace still shows its name and description. To hide those too, "
            "fill in NEW_NAMESPACES, with under ten functions in each."
        )
    snippet = _SEARCH.format(pins=pins, servers=python_set(advice.servers), namespaces=new_namespaces(advice))
    return Draft("python", snippet + _HELPERS, [*advice.server_notes(), *notes])


def _pins_by_namespace(pins: list[ToolUse]) -> list[tuple[str | None, str]]:
    functions = (tool for tool in pins if tool.pin_unit == "tool")
    return [(tool.server, tool.member) if tool.member else (None, tool.name) for tool in functions]


def new_namespaces(advice: Advice) -> str:
    """Until a person describes a namespace, its members' names do: that is also what the forecast priced."""
    entries = [
        f"    {name!r}: ({', '.join(members)!r}, {{{', '.join(map(repr, members))}}}),\n"
        for name, members in advice.namespaces.items()
    ]
    return f"{{\n{''.join(entries)}}}" if entries else "{}"
