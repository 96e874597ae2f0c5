"""OpenAI's Responses API: a function over the application's own tool list."""

from toolpin_analysis.configs.advice import NEW_SESSIONS_ONLY, Advice, Draft
from toolpin_analysis.configs.quoting import python_set
from toolpin_analysis.result import AgentResult

_WHOLE_LIST = "Pass it every tool that should be loaded, including any that only your own search supplies today."
_SEARCH = '''\
PINS = {pins}  # (namespace, name)
PINNED_SERVERS = {servers}
# Optional, for functions outside a namespace: {{"billing": ("Invoices and refunds.", {{"get_invoice", "refund"}})}}
NEW_NAMESPACES = {{}}


def with_advice(tools):
    """Keep PINS loaded and defer the other tools. Send with_advice(tools) in place of tools."""

    def marked(tool, namespace=None):
        if tool["type"] == "namespace":
            return {{**tool, "tools": [marked(member, tool["name"]) for member in tool["tools"]]}}
        if tool["type"] == "mcp":
            return {{**tool, "defer_loading": tool["server_label"] not in PINNED_SERVERS}}
        if tool["type"] in ("function", "custom"):
            return {{**tool, "defer_loading": (namespace, tool["name"]) not in PINS}}
        return tool

    tools = sorted(map(marked, tools), key=lambda tool: tool.get("name") or tool.get("server_label", tool["type"]))
    for name, (description, members) in NEW_NAMESPACES.items():
        if moved := [tool for tool in tools if tool["type"] == "function" and tool["name"] in members]:
            tools = [tool for tool in tools if tool not in moved]
            tools.append({{"type": "namespace", "name": name, "description": description, "tools": moved}})
    search = [tool for tool in tools if tool["type"] == "tool_search"] or [{{"type": "tool_search"}}]
    tools = [tool for tool in tools if tool["type"] != "tool_search"]
    # A hosted search with nothing to find is a 400.
    defers = any(member.get("defer_loading") for tool in tools for member in tool.get("tools", [tool]))
    return search + tools if defers or search[0].get("execution") == "client" else tools
'''
_LOAD_ALL = '''\
def with_advice(tools):
    """Load every tool and drop the search tool. Send with_advice(tools) in place of tools."""

    def loaded(tool):
        if tool["type"] == "namespace":
            return {**tool, "tools": [loaded(member) for member in tool["tools"]]}
        return {key: value for key, value in tool.items() if key != "defer_loading"}

    tools = [loaded(tool) for tool in tools if tool["type"] != "tool_search"]
    return sorted(tools, key=lambda tool: tool.get("name") or tool.get("server_label", tool["type"]))
'''


def fits(result: AgentResult) -> bool:
    if result.host != "api":
        return False
    # Telemetry often leaves the API out. A verdict of search means that the analysis found it supported.
    return result.api == "responses" or (result.api is None and result.provider == "openai")


def write(advice: Advice) -> Draft:
    if not advice.searches:
        return Draft("python", _LOAD_ALL, [NEW_SESSIONS_ONLY, _WHOLE_LIST])
    functions = [tool for tool in advice.pins if tool.pin_unit == "tool"]
    pins = python_set((tool.server, tool.member) if tool.member else (None, tool.name) for tool in functions)
    notes = [
        NEW_SESSIONS_ONLY,
        _WHOLE_LIST,
        "Keep the search items, and each function_call's namespace, in the history.",
    ]
    if advice.result.api is None:
        notes.append("This needs the Responses API: Chat Completions cannot defer tools.")
    if any(tool.kind == "function" and tool.server is None for tool in advice.result.tools):
        notes.append(
            "A deferred function outside a namespace still shows its name and description. To hide those too, "
            "fill in NEW_NAMESPACES, with under ten functions in each."
        )
    snippet = _SEARCH.format(pins=pins, servers=python_set(advice.servers))
    return Draft("python", snippet, [*advice.server_notes(), *notes])
