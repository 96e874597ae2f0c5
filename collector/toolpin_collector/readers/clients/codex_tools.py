"""A Codex session's tool list, and the scripts with which recent models look tools up and call them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from toolpin_collector.readers.clients.codex_items import members
from toolpin_collector.readers.clients.thread import client_tool, unnamed_members
from toolpin_collector.readers.format import Json
from toolpin_collector.readers.tools import Tool, ToolList
from toolpin_collector.readers.values import encode, parse

SCRIPT_TOOL = "exec"
_DIRECTORY = "ALL_TOOLS"
_CALLS_A_TOOL = re.compile(r"\btools\s*(\[|\.\s*\w+\s*\()")
_MCP_NAME = re.compile(r"(?:\b|(?<=\\n))mcp__\w{1,120}?__\w{1,120}")
_OWN_NAME = re.compile(r'"name":\s*"(\w{1,64})",\s*"description"')
_SECTION = re.compile(r"^(?=##+ )", re.MULTILINE)
_MCP_SECTION = re.compile(r"### `(mcp__\w+)`")
_SHORTEST_DEFINITION = 100  # characters; a declaration alone is longer, and a bare name shorter


class CodexTools:
    def __init__(self) -> None:
        self._loaded: dict[str, Tool] = {}
        self._deferred: dict[str, None] | None = None  # servers; None until the log says
        self._catalog: ToolList | None = None

    def add(self, tools: object) -> None:
        """An `additional_tools` item, which defines what is loaded."""
        added = {tool.entry.name: tool for tool in _loaded(encode(tools))}
        if SCRIPT_TOOL in added:
            self._loaded = {name: tool for name, tool in self._loaded.items() if not tool.entry.server}
        self._loaded, self._catalog = self._loaded | added, None

    def update(self, world: Json) -> None:
        """A `world_state` line, whole or as a patch, which names the deferred servers."""
        groups = (world.get("state") or {}).get("tools")
        if world.get("full") and (groups is not None or self._deferred):
            self._deferred, self._catalog = {}, None
        for group, description in (groups or {}).items():
            if group.startswith("mcp__"):
                server = group[5:].partition("__")[0]
                others = {each: None for each in self._deferred or () if each != server}
                self._deferred, self._catalog = others | ({} if description is None else {server: None}), None

    def defers(self, server: str) -> bool | None:
        """Whether a server's tools are deferred, if the log says."""
        if self._deferred is None:
            return None
        return re.sub(r"\W", "_", server) in self._deferred

    def catalog(self) -> ToolList | None:
        if self._catalog is None and self._deferred is not None:
            servers = map(unnamed_members, sorted(self._deferred))
            self._catalog = ToolList.of([*self._loaded.values(), *servers], partial=True)
        return self._catalog


def looks_up(script: str) -> bool:
    return _DIRECTORY in script


def calls_tools(script: str) -> bool:
    return bool(_CALLS_A_TOOL.search(script))


def looked_up(output: object) -> list[str] | None:
    """The tools whose definitions a lookup printed. None for a list of bare names, which loads nothing."""
    parts = output if isinstance(output, list) else [{"text": output}]
    text = "\n".join(str(part.get("text") or "") for part in parts if isinstance(part, dict))
    names = list(dict.fromkeys(_OWN_NAME.findall(text) or _MCP_NAME.findall(text)))
    return names if len(text) >= _SHORTEST_DEFINITION * len(names) else None


@lru_cache(maxsize=8)
def _loaded(tools: bytes) -> list[Tool]:
    return [each for name, tool in members(parse(tools)) for each in _with_nested(name, tool)]


def _with_nested(name: str, tool: Json) -> Iterator[Tool]:
    """A pinned MCP tool is a section of the script tool's description."""
    own = []
    for section in _SECTION.split(tool.get("description") or "") if name == SCRIPT_TOOL else ():
        if nested := _MCP_SECTION.match(section):
            yield client_tool({"name": nested[1], "description": section[nested.end() :].strip()}, False)
        else:
            own.append(section)
    described = tool | {"description": "".join(own).rstrip()} if own else tool
    yield client_tool(described, bool(tool.get("defer_loading")), name)
