"""A request's `tools` list as the provider sees it: what is loaded, what is deferred, and what each costs."""

import hashlib
import json
import zlib
from collections.abc import Collection, Iterator
from typing import Any, Literal

from toolpin.demo.models import Model

Tool = dict[str, Any]
CLIENT_SEARCH = "find_tools"
CONNECTOR = "hub"
WEB_SEARCH: Tool = {"type": "web_search_20250305", "name": "web_search"}
_WEB_SEARCH_TOKENS = 1600

_SEARCH_TOOLS: dict[tuple[str, bool], Tool] = {
    ("anthropic", False): {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"},
    ("openai", False): {"type": "tool_search"},
    ("anthropic", True): {
        "name": CLIENT_SEARCH,
        "description": "Find and load more tools. Describe the job in a few words; the matching tools become callable.",
        "input_schema": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    },
    ("openai", True): {
        "type": "tool_search",
        "execution": "client",
        "description": "Find and load more tools. Describe the job in a few words; the matching tools become callable.",
        "parameters": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    },
}


def with_search(tools: list[Tool], pins: Collection[str] = (), *, client_side: bool = False) -> list[Tool]:
    """A list of loaded tools, with a search tool added and every function but `pins` deferred."""

    def deferring(tool: Tool) -> Tool:
        if tool.get("type") == "mcp_toolset":
            configs = {member["name"]: {"defer_loading": False} for member in tool["tools"] if member["name"] in pins}
            return {**tool, "default_config": {"defer_loading": True}, "configs": configs}
        return tool if tool is WEB_SEARCH or tool["name"] in pins else {**tool, "defer_loading": True}

    return [_SEARCH_TOOLS["openai" if "parameters" in tools[0] else "anthropic", client_side], *map(deferring, tools)]


def behind_connector(tools: list[Tool]) -> list[Tool]:
    """The same tools on an MCP server that Anthropic calls itself."""
    return [{"type": "mcp_toolset", "mcp_server_name": CONNECTOR, "tools": tools}]


def in_namespaces(tools: list[Tool], size: int = 9) -> list[Tool]:
    """The same list, with its deferred functions in namespaces that are described by the names of their members."""
    deferred = [tool for tool in tools if tool.get("defer_loading")]
    groups = [deferred[start : start + size] for start in range(0, len(deferred), size)]
    return [tool for tool in tools if not tool.get("defer_loading")] + [
        {"type": "namespace", "name": f"group_{n}", "description": ", ".join(t["name"] for t in group), "tools": group}
        for n, group in enumerate(groups)
    ]


def words_of(name: str) -> list[str]:
    return [word for word in name.split("_") if word not in ("", "mcp")]


class Toolset:
    def __init__(self, tools: list[Tool], model: Model, token_drift: float, bills_deferred_schemas: bool) -> None:
        self.tools = tools
        self.digest = _digest(tools)
        self.search: Literal["server", "client"] | None = None
        self.search_name = ""
        self.deferred: dict[str, int] = {}
        """The tokens that each deferred tool adds when it is found."""
        self.namespaces: dict[str, str] = {}
        self.run_by_provider: set[str] = set()
        self.loaded_tokens = 0
        self.definitions: dict[str, Tool] = {}
        self._model = model
        self._token_drift = token_drift
        self._bills_deferred_schemas = bills_deferred_schemas
        self._neighbours: dict[str, list[str]] = {}
        for tool in tools:
            self._add(tool)
        self.prefix = _digest([tool for tool in tools if not tool.get("defer_loading")])
        self.refusal = _refusal(tools, model, self.search == "server" and not self.deferred)

    def neighbours(self, name: str) -> list[str]:
        """The deferred tools that a keyword search for `name` would also return, best first."""
        if name not in self._neighbours:
            words = set(words_of(name))
            ranked = sorted(
                (-len(words.intersection(words_of(other))), zlib.crc32(f"{name}{other}".encode()), other)
                for other in self.deferred
                if other != name
            )
            self._neighbours[name] = [other for shared, _, other in ranked if shared]
        return self._neighbours[name]

    def _add(self, tool: Tool, namespace: str | None = None) -> None:
        kind = tool.get("type", "")
        if kind == "namespace":
            self.loaded_tokens += self._count(f"{tool['name']} {tool.get('description', '')}")
            for member in tool["tools"]:
                self._add(member, tool["name"])
        elif kind == "mcp_toolset":
            for member in tool["tools"]:
                config = tool.get("configs", {}).get(member["name"], tool.get("default_config", {}))
                self._add_function(member | config, tool["mcp_server_name"])
                self.run_by_provider.add(member["name"])
        elif tool is WEB_SEARCH:
            self.loaded_tokens += _WEB_SEARCH_TOKENS
            self.run_by_provider.add(tool["name"])
        elif kind.startswith("tool_search") and tool.get("execution") != "client":
            self.search, self.search_name = "server", tool.get("name", "")
            self.loaded_tokens += self._model.search_tool_tokens
        elif kind == "tool_search" or tool["name"] == CLIENT_SEARCH:
            self.search = self.search or "client"
            self.loaded_tokens += self._count(self._rendered(tool))
        else:
            self._add_function(tool, namespace)

    def _add_function(self, tool: Tool, namespace: str | None) -> None:
        name, prefix = tool["name"], f"{namespace}_" if namespace == CONNECTOR else ""
        tokens = self._count(self._rendered({**tool, "name": prefix + name}))
        self.definitions[name] = tool
        if namespace:
            self.namespaces[name] = namespace
        if not tool.get("defer_loading"):
            self.loaded_tokens += tokens
            return
        self.deferred[name] = tokens
        if self._model.provider == "openai" and not namespace:
            stub = self._count(f"{name} {tool.get('description', '')}")
            self.loaded_tokens += tokens if self._bills_deferred_schemas else stub

    def _rendered(self, tool: Tool) -> str:
        if self._model.provider == "anthropic":
            return json.dumps({key: tool.get(key) for key in ("name", "description", "input_schema")})
        fields = "".join(_signature(tool.get("parameters") or {}))
        return f"// {tool.get('description', '')}\ntype {tool.get('name', '')} = (_: {{\n{fields}}}) => any;"

    def _count(self, text: str) -> int:
        return round(self._model.count(text) * self._token_drift)


def _signature(schema: Tool) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        kind = " | ".join(f'"{value}"' for value in field.get("enum", [])) or field.get("type", "any")
        yield f"// {field.get('description', '')}\n{name}: {kind},\n"
        yield from _signature(field)


def _digest(tools: list[Tool]) -> str:
    return hashlib.sha256(json.dumps(tools).encode()).hexdigest()[:32]


def _refusal(tools: list[Tool], model: Model, nothing_to_find: bool) -> str | None:
    if model.provider == "openai":
        return "tools.tool_search requires at least one deferred tool." if nothing_to_find else None
    if tools and all(tool.get("defer_loading") for tool in tools):
        return "At least one tool must have defer_loading=false. All tools cannot be deferred."
    for tool in tools:
        if tool.get("defer_loading") and tool.get("cache_control"):
            return f"Tool '{tool['name']}' cannot have both defer_loading=true and cache_control set."
    return None
