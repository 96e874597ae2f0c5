"""Which tools each request had, and which of them were deferred."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.link.deferral import Deferral
from toolpin_analysis.link.events import Events
from toolpin_analysis.link.sessions import Timeline
from toolpin_analysis.link.slow_servers import with_slow_pins
from toolpin_analysis.link.unlisted import Search, by_search
from toolpin_analysis.model.evidence import Flags, Floats, Ints, Setup, Strategy, Tool
from toolpin_analysis.platforms import client_of
from toolpin_analysis.stats.arrays import sorted_distinct
from toolpin_collector.records import Catalog, Entry

_UNLOGGED = Catalog("unlogged", [], partial=True)
_MOST_NEW_BUILT_INS = 3  # that a build may defer beyond those that its client is known to


@dataclass(frozen=True)
class _Seen:
    """What the requests with one catalog show of it."""

    called: Ints
    found: Ints
    supplied: list[Entry]
    searched: bool
    search: Search | None  # what sessions with no tool list show, as a group
    direct: Ints  # called by the model itself, and not from a script
    deferred_count: float
    needs_search: Callable[[], Floats]  # by tool; worked out only where flags are missing


def link_setups(
    timeline: Timeline, catalogs: Mapping[str, Catalog], tools: tuple[Tool, ...], events: Events, host: str
) -> tuple[tuple[Setup, ...], Ints]:
    """The distinct setups, and each request's."""
    requests = timeline.requests
    used = [catalogs[key] for key in columns.distinct(requests["catalog"]) if key in catalogs]
    of_request = _inherited(timeline, columns.indexes(requests["catalog"], [c.id for c in used]), host)
    if events.list_from is not None:
        kept, of_request = np.unique(np.append(of_request[events.list_from], -1), return_inverse=True)
        used, of_request = [used[index] for index in kept[1:]], of_request[:-1] - 1
    session, client = timeline.session[: timeline.count], client_of(host)
    # A client refuses a call of a tool that it lacks or has not loaded, so a failure proves no pin.
    ran = (events.calls.failed != 1) | (not client.coding)
    by_model = ran & ~(_in_scripts(timeline, tools, events) & client.coding)
    deferral = Deferral(timeline, events, tools, by_model, client.coding)
    versions = columns.distinct(requests["client_version"])
    can_pin = np.array([*map(client.can_pin, versions), True])[columns.indexes(requests["client_version"], versions)]
    search: dict[int, Search] = {}
    if (unlogged := _uses_unlogged_tools(timeline, of_request, events)).any():
        for state, own in (
            by_search(timeline, unlogged, can_pin, events, deferral, tools, client)
            if client.coding
            else [(None, unlogged)]
        ):
            if state:
                search[len(used)] = state
            of_request[own] = len(used)
            used.append(_UNLOGGED)
    beside_change: set[int] = set()
    # A list of names alone looks the same before and after a change of pins.
    for index in [i for i, catalog in enumerate(used) if _searches_without_flags(catalog) or search.get(i) == "on"]:
        if (cut := deferral.pins_changed_at(of_request == index)) is not None:
            of_request[(of_request == index) & (session >= cut)] = len(used)
            beside_change |= {index, len(used)}
            if index in search:
                search[len(used)] = search[index]
            used.append(used[index])

    supplied_ids = [key for key in columns.distinct(requests["supplied"]) if key in catalogs]
    found_request = events.search_request[events.found_search]
    called = _by_setup(of_request[events.calls.request[ran]], events.calls.tool[ran], len(used))
    direct = _by_setup(of_request[events.calls.request[by_model]], events.calls.tool[by_model], len(used))
    found = _by_setup(of_request[found_request], events.found_tool, len(used))
    supplied = _by_setup(of_request, columns.indexes(requests["supplied"], supplied_ids), len(used))
    searched = np.isin(np.arange(len(used)), of_request[events.search_request])
    deferred_count = np.full(len(used) + 1, np.nan)
    np.fmax.at(deferred_count, of_request, columns.floats(requests["deferred_count"]))

    flagless = [_searches_without_flags(catalog) for catalog in used]
    ready = np.array([not _connecting(catalog) for catalog in used], dtype=np.bool_)
    could_search = np.append((searched | np.array(flagless, dtype=np.bool_)) & ready, False)[of_request]
    pinnable = np.array([tool.kind == "function" for tool in tools], dtype=np.bool_)

    def needs_search(index: int) -> Floats:
        own = of_request == index
        needs = deferral.needs_search(own, could_search, index in beside_change)
        return needs if can_pin[own].any() else np.where(pinnable, 1, needs)

    builder = _Builder(tools, host)
    setups = []
    for index, catalog in enumerate(used):
        extra = [entry for key in supplied[index] for entry in catalogs[supplied_ids[key]].entries]
        count, needs = float(deferred_count[index]), partial(needs_search, index)
        state = search.get(index)
        searches = bool(searched[index]) or state == "on"
        seen = _Seen(called[index], found[index], extra, searches, state, direct[index], count, needs)
        if emulated := bool(events.emulating) and any(entry.name in events.emulating for entry in catalog.entries):
            catalog = msgspec.structs.replace(catalog, entries=[_as_loaded(entry) for entry in catalog.entries])
        setup = builder.build(catalog, seen)
        setups.append(replace(setup, strategy="search", emulated=True) if emulated else setup)
    return with_slow_pins(setups, of_request, session, tools)


def _connecting(catalog: Catalog) -> tuple[str, ...]:
    return tuple(entry.server for entry in catalog.entries if entry.connecting and entry.server)


def _as_loaded(entry: Entry) -> Entry:
    return msgspec.structs.replace(entry, deferred=bool(entry.deferred))


def _inherited(timeline: Timeline, catalog: Ints, host: str) -> Ints:
    """A continuation, and any request of a coding client, has the tools of the last request that showed them."""
    session, place = timeline.session[: timeline.count], np.arange(timeline.count)
    lacks = (catalog < 0) & (columns.flags(timeline.requests["inherits"]) | client_of(host).coding)
    shown = np.flatnonzero(catalog >= 0)
    before = columns.latest_match(session[shown], place[shown], session[lacks], place[lacks])
    source = np.where(before >= 0, before, columns.lookup(session[shown], session[lacks]))
    catalog[lacks] = columns.pick(catalog[shown], source)
    return catalog


def _in_scripts(timeline: Timeline, tools: tuple[Tool, ...], events: Events) -> Flags:
    """By call. A script can call a deferred tool that nothing looked up, and its request then lists it as loaded."""
    loaded = Flat.of(timeline.requests["loaded"])
    pairs = loaded.row << 32 | columns.indexes(loaded.items, [tool.name for tool in tools])
    return columns.is_in(events.calls.request << 32 | events.calls.tool, pairs)


def _uses_unlogged_tools(timeline: Timeline, of_request: Ints, events: Events) -> Flags:
    """A request with no catalog had no tools, unless its session used some and never showed any."""
    session = timeline.session[: timeline.count]
    active = np.isin(session, session[np.concatenate([events.calls.request, events.search_request])])
    return (active | (of_request < 0).all()) & ~np.isin(session, session[of_request >= 0])


def _by_setup(setup: Ints, value: Ints, setups: int) -> list[Ints]:
    width = int(value.max(initial=0)) + 1
    pairs = sorted_distinct((setup * width + value)[(setup >= 0) & (value >= 0)])
    return np.split(pairs % width, np.searchsorted(pairs // width, np.arange(1, setups)))


def _searches_without_flags(catalog: Catalog) -> bool:
    return any(e.deferred is None for e in catalog.entries) and any(e.kind == "search" for e in catalog.entries)


class _Builder:
    def __init__(self, tools: tuple[Tool, ...], host: str) -> None:
        self._tools, self._coding = tools, client_of(host).coding
        self._deferred_built_in = np.array([t.name in client_of(host).defers_built_ins for t in tools], np.bool_)
        self._index = {tool.name: index for index, tool in enumerate(tools)}
        self._kind = np.array([tool.kind for tool in tools], dtype=np.object_)
        self._members: dict[str | None, list[int]] = {}
        for index, tool in enumerate(tools):
            if tool.server and tool.kind == "function":
                self._members.setdefault(tool.server, []).append(index)

    def build(self, catalog: Catalog, seen: _Seen) -> Setup:
        entries = {self._index[entry.name]: entry for entry in catalog.entries}
        stated = {index: entry.deferred for index, entry in entries.items()}
        self._add_unlisted(stated, catalog, seen)
        tools = np.fromiter(stated, np.int64, len(stated))
        deferred = np.array(list(stated.values()), dtype=np.float64)
        kind = self._kind[tools]
        deferred[kind == "search"] = 0
        # A coding client supplies its own search tool, and its logs need not list it.
        can_search = seen.searched or bool((kind == "search").any() or (self._coding and (deferred == 1).any()))
        unstated = np.isnan(deferred)
        if can_search and unstated.any():
            left = seen.deferred_count - np.nansum(deferred)
            deferred[unstated] = self._inferred(tools[unstated], seen.needs_search(), left)
        # A client offers its search tool only while it defers something, which its log need not name.
        defers_unnamed = self._coding and (
            _searches_without_flags(catalog) or (catalog.partial and (can_search or bool((kind == "namespace").any())))
        )
        strategy: Strategy = "search" if seen.searched or np.nansum(deferred) > 0 or defers_unnamed else "load_all"
        flag_lost = (unstated & (kind == "function")).any() or catalog is _UNLOGGED or catalog.total is not None
        # With search on, a client would have had to look an MCP tool up first.
        called_unfound = self._coding and any(self._tools[tool].server for tool in seen.direct.tolist())
        if strategy == "load_all" and not can_search and flag_lost and (not called_unfound or seen.search == "unknown"):
            strategy = "unknown"
        listed = [entries.get(index) for index in stated]
        definitions = tuple(entry.definition if entry else None for entry in listed)
        marked = np.array([bool(entry and entry.cache_marker) for entry in listed], dtype=np.bool_)
        incomplete = catalog.partial or self._finds_unlisted(catalog, seen)
        shares, can_search = np.nan_to_num(deferred), can_search or defers_unnamed
        setup = Setup(
            tools, shares, definitions, marked, can_search, strategy, incomplete, catalog.names_servers, catalog.total
        )
        return replace(setup, connecting=_connecting(catalog))

    def _finds_unlisted(self, catalog: Catalog, seen: _Seen) -> bool:
        """OpenAI's client-side search may draw on a store of tools that no request lists."""
        if self._coding or not seen.supplied:
            return False
        names = {entry.name for entry in catalog.entries}
        servers = {entry.server for entry in catalog.entries if entry.kind == "toolset"}
        return any(
            e.name not in names and e.server not in servers and self._index[e.name] in seen.found for e in seen.supplied
        )

    def _add_unlisted(self, stated: dict[int, bool | None], catalog: Catalog, seen: _Seen) -> None:
        defaults = {entry.server: entry.deferred for entry in catalog.entries if entry.kind == "toolset"}
        for server, deferred in defaults.items():
            for index in self._members.get(server, ()):
                stated.setdefault(index, deferred)
        for index in seen.found.tolist():
            stated.setdefault(index, True)
        lists_search = any(entry.kind == "search" for entry in catalog.entries)
        for entry in (each for each in seen.supplied if not (each.kind == "search" and lists_search)):
            index = self._index[entry.name]
            if index not in stated or (self._coding and (stated[index] is None or entry.deferred is False)):
                stated[index] = entry.deferred
        if self._coding:
            # A tool is pinned apart from its server only to keep the rest deferred.
            for server in {self._tools[index].server for index, deferred in stated.items() if deferred is False}:
                stated |= {index: True for index in self._members.get(server, ()) if stated.get(index, False) is None}
        if catalog.partial:
            # A partial list names what is deferred, so a tool that is called from outside it was loaded.
            for index in seen.called.tolist():
                stated.setdefault(index, None if catalog is _UNLOGGED else False)
        if catalog is _UNLOGGED:
            for server in sorted({self._tools[index].server or "" for index in stated}):
                for index in self._members.get(server, ()):
                    stated.setdefault(index, None)
        elif catalog.partial and self._coding:
            self._add_loaded_servers(stated, catalog)

    def _add_loaded_servers(self, stated: dict[int, bool | None], catalog: Catalog) -> None:
        """A server that was called, and of which the list names nothing, is loaded whole."""
        named = {entry.server for entry in catalog.entries}
        named |= {self._tools[index].server for index, deferred in stated.items() if deferred is not False}
        for server in sorted({self._tools[index].server or "" for index in stated} - named):
            for index in self._members.get(server, ()):
                if self._tools[index].offered:
                    stated.setdefault(index, False)

    def _inferred(self, tools: Ints, needs_search: Floats, deferred_count: float) -> Floats:
        """With search on, what was never seen in use is deferred; built-ins share what the client's count leaves."""
        deferred = needs_search[tools]
        unseen = np.isnan(deferred)
        deferred[unseen] = self._kind[tools[unseen]] == "function"
        built_in = unseen & (self._kind[tools] == "builtin")
        usual, left = self._deferred_built_in[tools[built_in]], deferred_count - deferred.sum()
        # The count includes servers that connected after the list was logged. Only old builds defer every built-in.
        keeps_some = (needs_search[tools[self._kind[tools] == "builtin"]] == 0).any()
        counts_others = keeps_some and left > usual.sum() + _MOST_NEW_BUILT_INS
        if built_in.any() and not (np.isnan(left) or counts_others):
            deferred[built_in] = np.clip(left / built_in.sum(), 0, 1)
        else:
            deferred[built_in] = usual
        return deferred
