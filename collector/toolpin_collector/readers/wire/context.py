"""Tools that reach the model from outside the tool list: search results, server listings and additions."""

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers import tools
from toolpin_collector.readers.tools import ToolList, connector_name, read_tools
from toolpin_collector.readers.values import encode
from toolpin_collector.readers.wire.shapes import Item

CARRIERS = frozenset(
    {"tool_addition", "tool_removal", "compaction", "additional_tools", "mcp_list_tools", "mcp_tool_listing"}
)


def references(result: Item) -> list[str]:
    """The tools that an Anthropic search result loads, whether the search ran on the server or in the application."""
    listed = result.content.tool_references if isinstance(result.content, Item) else result.blocks
    return [item.tool_name for item in listed or () if item.tool_name]


class Context:
    """Gathered from one request's history and its response."""

    def __init__(self) -> None:
        self.loaded: dict[str, None] = {}
        self._supplied: list[ToolList] = []

    def load(self, names: list[str]) -> None:
        self.loaded.update(dict.fromkeys(names))

    def search_output(self, item: Item) -> list[str]:
        """The names in an OpenAI search result, which also defines them."""
        return self._supply(item.tools, tools.found_by_search).callable_names

    def carry(self, item: Item) -> None:
        """Reads one of the `CARRIERS`."""
        if item.type == "mcp_list_tools":
            self._supply(item.tools, tools.listed_by_openai, item.server_label or "")
        elif item.type == "mcp_tool_listing":
            self._supply(item.tools, tools.listed_by_connector, item.mcp_server_name or "")
        elif item.type == "additional_tools":
            self._add(item.tools)
        elif item.type == "compaction":
            for change in item.tool_changes or ():
                self.carry(change)
        elif item.tool:
            self._change(item)

    def supplied(self, batch: Batch) -> str | None:
        lists = [each for each in self._supplied if each.catalog.entries]
        if len(lists) > 1:
            return ToolList.of(tool for each in lists for tool in each.tools).add_to(batch)
        return lists[0].add_to(batch) if lists else None

    def _change(self, item: Item) -> None:
        if definition := item.tool.get("definition"):
            self._add(msgspec.Raw(encode([definition])))
            return
        server, member = item.tool.get("server_name"), item.tool.get("name")
        name = connector_name(server, member) if server and member else member or server
        if item.type == "tool_addition":
            self.load([name])
        else:
            self.loaded.pop(name, None)

    def _add(self, raw: msgspec.Raw) -> None:
        entries = self._supply(raw, tools.declared).catalog.entries
        self.load([entry.name for entry in entries if not entry.deferred and entry.kind not in ("namespace", "search")])

    def _supply(self, raw: msgspec.Raw, reading: tools.Reading, server: str = "") -> ToolList:
        self._supplied.append(read_tools(raw, reading, server))
        return self._supplied[-1]
