"""One name for each tool behind a bridge. Calls, search results, listings and lists may each spell it their way."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from toolpin_collector.bridges.pairs import Bridge, prefix_of
from toolpin_collector.records import Catalog, Entry

_FEWEST_SHARED = 3  # names that show a listing to be the bridge's, where its own name does not
_NEARLY_ALL = 0.9


class RealTool(NamedTuple):
    name: str  # the one that it has in a tool list, once it is pinned there
    server: str | None
    member: str  # the one that the bridge knows it by, within `server`
    definition: str | None


class RealTools:
    """`uses` counts the calls of each name that went through a bridge, with 0 for one that was only found."""

    def __init__(self, uses: Counter[str], listings: Mapping[str, Catalog], bridges: list[Bridge]) -> None:
        self._uses = uses
        self._own = {name for bridge in bridges for name in (bridge.call, *bridge.lookups)}
        self._prefixes = sorted({prefix_before(bridge) for bridge in bridges} - {""})
        self.by_name: dict[str, RealTool] = {}  # by each of its spellings
        self._by_key: dict[str, list[str]] = {}
        self._by_member: dict[str, list[str]] = {}
        for name, _ in uses.most_common():
            server, _, member = name.rpartition("/")
            self._add(RealTool(name, server or None, member, None))
        seen = set(self.by_name.values())
        for server, listing in listings.items():
            self._add_listing(server, listing.entries, len(seen))
        defined = sum(bool(self.by_name[tool.name].definition) for tool in seen)
        self.whole = defined > 0 and defined >= _NEARLY_ALL * len(seen)

    def take_listed_names(self, always: set[str], ever: set[str], coding: bool) -> None:
        """A pinned tool takes the name that it has in tool lists. `always` are in every list that has a bridge."""
        listed = {_key(name): name for name in sorted(ever - self._own)}
        taken: set[str] = set()
        renamed = {}
        for tool in dict.fromkeys(self.by_name.values()):  # the most used first
            spellings = [prefix + name for prefix in self._prefixes for name in (tool.name, tool.member)]
            if not coding:
                # An agent's own tool may have the short name of a server's.
                spellings += [tool.name] if tool.member in always else [tool.name, tool.member]
            name = next((listed[key] for key in map(_key, spellings) if key in listed), None)
            if name and name not in taken:
                taken.add(name)
                renamed[tool] = tool._replace(name=name)
            elif self._prefixes and tool.name in ever:  # a client has a built-in tool of that name
                renamed[tool] = tool._replace(name=self._prefixes[0] + tool.name)
        self.by_name = {name: renamed.get(tool, tool) for name, tool in self.by_name.items()}

    def _add(self, tool: RealTool) -> None:
        if same := self._same(tool):
            self.by_name[tool.name] = self.by_name[same]
            return
        self._index(tool)

    def _index(self, tool: RealTool) -> None:
        self.by_name[tool.name] = tool
        self._by_key.setdefault(_key(tool.name), []).append(tool.name)
        self._by_member.setdefault(tool.member, []).append(tool.name)

    def _same(self, tool: RealTool) -> str | None:
        """`server/tool` is also `server__tool`, and it is `tool` alone where no other server has one."""
        if tool.name in self.by_name:
            return tool.name
        for name in self._by_key.get(_key(tool.name), ()):
            if tool.server or self.by_name[name].server:
                return name
        namesakes = [self.by_name[name] for name in self._by_member.get(tool.member, ())]
        return namesakes[0].name if len(namesakes) == 1 and not (tool.server and namesakes[0].server) else None

    def _add_listing(self, listed_as: str, entries: Iterable[Entry], seen: int) -> None:
        servers = {_key(tool.server) for tool in self.by_name.values() if tool.server}
        tools = [_listed_tool(entry, listed_as, servers) for entry in entries]
        tools = [tool for tool in tools if all(prefix_of(name, tool.member) is None for name in self._own)]
        shared = sum(bool(self._same(tool)) for tool in tools)
        if not (_key(listed_as) in servers or 0 < min(_FEWEST_SHARED, seen, len(tools)) <= shared):
            return
        defined = {}
        for tool in tools:
            same = self._same(tool)
            if same and self.by_name[same] not in defined:
                defined[self.by_name[same]] = self.by_name[same]._replace(definition=tool.definition)
            elif tool.name not in self.by_name:
                self._index(tool)
        self.by_name = {name: defined.get(tool, tool) for name, tool in self.by_name.items()}


def _listed_tool(entry: Entry, listed_as: str, servers: set[str]) -> RealTool:
    """A listing's own name is its tools' server only if the bridge calls it that too."""
    member = entry.member or entry.name
    server = entry.server if entry.server != listed_as or _key(listed_as) in servers else None
    return RealTool(f"{server}/{member}" if server else member, server, member, entry.definition)


def prefix_before(bridge: Bridge) -> str:
    """What a client put before the names of both tools, such as `mcp__gateway__`."""
    prefix = re.sub(r"[A-Za-z0-9]*$", "", common_start(bridge.call, bridge.search or ""))
    # Some bridges begin both of their own names alike.
    return re.sub(r"(?<![A-Za-z0-9])(mcp_tool_|tool_|mcp-)$", "", prefix)


def common_start(name: str, other: str) -> str:
    return "".join(own for own, _ in takewhile(lambda pair: pair[0] == pair[1], zip(name, other, strict=False)))


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name)
