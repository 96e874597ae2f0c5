"""Tools that reach the model from outside the tool list: search results, server listings and additions."""

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.tools import Reading, ToolList, read_tools


class Context:
    """Gathered from one request's history and its response."""

    def __init__(self) -> None:
        self.loaded: dict[str, None] = {}
        self._supplied: list[ToolList] = []

    def load(self, names: list[str]) -> None:
        self.loaded.update(dict.fromkeys(names))

    def supply(self, raw: msgspec.Raw, reading: Reading, server: str = "") -> ToolList:
        self._supplied.append(read_tools(raw, reading, server))
        return self._supplied[-1]

    def add(self, raw: msgspec.Raw, reading: Reading) -> None:
        """Tools that are defined in the conversation are loaded, unless they say that they are deferred."""
        entries = self.supply(raw, reading).catalog.entries
        self.load([entry.name for entry in entries if not entry.deferred and entry.kind not in ("namespace", "search")])

    def supplied(self, batch: Batch) -> str | None:
        lists = [each for each in self._supplied if each.catalog.entries]
        if len(lists) > 1:
            return ToolList.of(tool for each in lists for tool in each.tools).add_to(batch)
        return lists[0].add_to(batch) if lists else None
