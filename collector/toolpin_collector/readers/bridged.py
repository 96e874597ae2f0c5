"""What goes through a bridge, as calls and searches under the real tools' names."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toolpin_collector.bridges.lists import bridges_in
from toolpin_collector.bridges.names import called_tools, found_tools, query_of
from toolpin_collector.bridges.pairs import Bridge, bridge_by_name
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.records import Call, Catalog, Definition, Id, Name, Names, Query, Record, Search, ToolResult

_KEPT_LISTS = 256
_known_lists: dict[tuple[str, tuple[Bridge, ...]], tuple[list[Bridge], bool]] = {}


class Bridged(Struct, omit_defaults=True, gc=False):
    """One use of the bridge's tool `via`: a call if it has `called`, a result if it has `found`, else a search.

    The exporters send these in place of arguments and results.
    """

    id: Id
    via: Name
    called: Names | None = None  # empty where the arguments do not show the tool
    found: Names | None = None
    query: Query | None = None


class Bridges:
    """Reads the calls of one request. Without a whole tool list, a tool's name has to show what it is."""

    def __init__(
        self, options: ReadOptions, catalog: Catalog | None = None, definitions: Mapping[str, Definition] | None = None
    ) -> None:
        self._options = options
        self._listed, whole = _listed(catalog, definitions or {}, options.bridges) if catalog else ([], False)
        self._by_name = not whole

    @property
    def may_be_used(self) -> bool:
        return bool(self._listed) or self._by_name

    def lists(self, name: str) -> Bridge | None:
        for bridge in self._listed:
            if name == bridge.call or name in bridge.lookups:
                return bridge
        return None

    def of(self, name: str) -> Bridge | None:
        return self.lists(name) or (bridge_by_name(name, self._options.bridges) if self._by_name else None)

    def call(self, name: str, call_id: str | None, arguments: Any) -> list[Bridged]:
        if not (call_id and (bridge := self.of(name))):
            return []
        if name == bridge.call:
            return [Bridged(call_id, name, called=called_tools(arguments, bridge.tool, bridge.server))]
        return [Bridged(call_id, name, query=query_of(arguments, bridge.query) if self._options.keep_queries else None)]

    def result(self, name: str | None, call_id: str | None, content: Any) -> list[Bridged]:
        """A request that continues a stored response does not say whose result it holds, and `name` is then None."""
        bridge = self.of(name) if name else next(iter(self._listed), None)
        if not (call_id and bridge and bridge.search) or name == bridge.call:
            return []
        found = found_tools(content, bool(name and bridge.call), bridge.tool)
        return [] if found is None else [Bridged(call_id, name or bridge.search, found=found)]


def _listed(
    catalog: Catalog, definitions: Mapping[str, Definition], described: tuple[Bridge, ...]
) -> tuple[list[Bridge], bool]:
    """A list's bridges, and whether it names every tool. An agent sends the same list on every request."""
    key = catalog.id, described
    if (found := _known_lists.get(key)) is None:
        if len(_known_lists) >= _KEPT_LISTS:
            _known_lists.clear()
        whole = not (catalog.partial or any(entry.kind == "toolset" for entry in catalog.entries))
        found = _known_lists[key] = bridges_in(catalog.entries, definitions, described), whole
    return found


def add_bridged(record: Record, uses: Iterable[Bridged]) -> None:
    """Puts each use in the place of the call with its id. The record's lists are replaced, and not changed."""
    for use in uses:
        if use.found is not None:
            _add_found(record, use)
            continue
        call = next((each for each in record.calls if each.id == use.id and not each.via), None)
        if call is None:
            continue
        place = record.calls.index(call)
        record.calls = [*record.calls[:place], *_inner_calls(call, use.called), *record.calls[place + 1 :]]
        if use.called is None:
            beside = call.server_side and any(each.pass_index == call.pass_index for each in record.searches)
            search = Search(call.server_side, call.id, None, use.query, None, beside, call.pass_index, call.name)
            record.searches = [*record.searches, search]


def add_bridged_result(record: Record, bridges: Bridges, arguments: Any, content: Any) -> None:
    """For a span or an event of one tool call, which the record holds as its only tool result."""
    (own,) = record.tool_results
    name, call_id = own.name or "", own.id or "unnumbered"
    for use in bridges.call(name, call_id, arguments):
        if use.called is None:
            for result in bridges.result(name, call_id, content):
                record.tool_results, record.searches = [], [Search(False, own.id, result.found, use.query, via=name)]
        else:
            calls = _inner_calls(Call(name, own.id, own.server), use.called)
            record.tool_results = [ToolResult(each.id, each.name, each.server, own.failed, via=name) for each in calls]


def _inner_calls(call: Call, called: list[str] | None) -> list[Call]:
    """A call that does not show its tool keeps the bridge's name. Of several, the first keeps the id."""
    if called is None:
        return []
    if not called:
        return [replace(call, via=call.name)]
    ids = [call.id, *(call.id and f"{call.id}#{place}" for place in range(1, len(called)))]
    return [
        replace(call, name=name, id=own, server=name.rpartition("/")[0] or None, via=call.name)
        for name, own in zip(called, ids, strict=True)
    ]


def _add_found(record: Record, use: Bridged) -> None:
    if any(search.id == use.id and search.via for search in record.searches):
        record.searches = [replace(each, found=use.found) if each.id == use.id else each for each in record.searches]
        return
    own = next((each for each in record.tool_results if each.id == use.id), ToolResult(use.id))
    if own.found is None:
        others = [each for each in record.tool_results if each is not own]
        record.tool_results = [*others, replace(own, found=use.found, via=use.via)]
