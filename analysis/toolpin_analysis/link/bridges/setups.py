"""The real tools, added to an agent's tools and to each setup that has a bridge."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.link.bridges.rows import Bridging
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.model.evidence import Ints, Setup, Tool
from toolpin_collector.records import ToolKind
from toolpin_collector.rows import Traffic


def with_real_tools(
    tools: tuple[Tool, ...], bridging: Bridging, traffic: Traffic, rows: pa.Table, catalog_ids: list[str]
) -> tuple[Tool, ...]:
    """`catalog_ids` end with the newest. A name that was called, and that no search or list shows, may be no tool."""
    if not bridging.bridges:
        return tools
    latest = traffic.catalogs[catalog_ids[-1]].entries if catalog_ids else []
    by_name = {tool.name: tool for tool in tools}
    used = {
        name for field in ("calls", "searches", "outcomes") for name in columns.distinct(Flat.of(rows[field])["via"])
    }
    own = {name for bridge in bridging.bridges for name in (bridge.call, *bridge.lookups)}
    if own.isdisjoint({*by_name, *used}):
        return tools  # a cohort without the bridge
    results = (Flat.of(rows[field])["found"] for field in ("searches", "outcomes"))
    found = {name for lists in results for name in columns.distinct(Flat.of(lists).items)}
    for bridge in bridging.bridges:
        for name in (bridge.call, *bridge.lookups):
            # A call tool becomes part of the search only once its calls are told from searches.
            kind: ToolKind = "function" if name == bridge.call else "search"
            tool = by_name.get(name) or Tool(name, kind, "none", None, None, None, None, offered=True)
            by_name[name] = tool._replace(kind=kind, unit="none")
    for name, real in bridging.tools.items():
        listed = by_name.get(name)
        definition = (listed and listed.definition) or traffic.definitions.get(real.definition or "")
        if listed or definition:
            offered = bool(definition or name in found or (listed and listed.offered))
            # To a coding client a server is something to pin, and it knows none behind the bridge.
            server = None if bridging.coding else real.server
            by_name[name] = Tool(name, "function", "tool", server, real.member, definition, None, offered, bridged=True)
    if any(entry.name in own for entry in latest) or (bridging.coding and used):
        # Nothing shows that the agent's other tools could go behind the bridge. With no other search, they stay.
        searches = Flat.of(rows["searches"])["via"]
        defers = any(entry.deferred for entry in latest) or (bridging.coding and searches.null_count > 0)
        beside = () if defers else by_name if bridging.coding else [entry.name for entry in latest]
        by_name |= {name: by_name[name]._replace(unit="none") for name in beside if not by_name[name].bridged}
    return tuple(by_name[name] for name in sorted(by_name))


def with_bridges(
    setups: tuple[Setup, ...], of_request: Ints, requests: pa.Table, tools: tuple[Tool, ...], bridging: Bridging
) -> tuple[Setup, ...]:
    if not bridging.bridges:
        return setups
    index = {tool.name: place for place, tool in enumerate(tools)}
    calls, searches = Flat.of(requests["calls"]), Flat.of(requests["searches"])
    called, inner = columns.indexes(calls["name"], list(index)), columns.flags(calls["via"].is_valid())
    through = columns.indexes(
        pa.concat_arrays([pc.coalesce(calls["via"], calls["name"]), searches["via"]]), list(index)
    )
    through_in = of_request[np.append(calls.row, searches.row)]
    behind = np.flatnonzero([tool.bridged and tool.offered for tool in tools])

    def completed(place: int, setup: Setup) -> Setup:
        present = {*setup.tools.tolist(), *through[through_in == place].tolist()}
        for bridge in bridging.bridges:
            own = [index[name] for name in (bridge.call, *bridge.lookups) if name in index]
            if own and (own[0] in present or (setup.partial and present.intersection(own))):
                here = of_request[calls.row] == place
                # A partial list takes whatever was called as loaded.
                hidden = np.setdiff1d(called[here & inner], called[here & ~inner]) if setup.partial else behind[:0]
                return replace(_with_tools(setup, own, behind, hidden), bridge=bridge, bridge_listed=bridging.whole)
        return setup

    return tuple(completed(place, setup) for place, setup in enumerate(setups))


def _with_tools(setup: Setup, own: list[int], behind: Ints, hidden: Ints) -> Setup:
    loaded, deferred = np.setdiff1d(own, setup.tools), np.setdiff1d(behind, setup.tools)
    added = len(loaded) + len(deferred)
    shares = np.where(np.isin(setup.tools, np.setdiff1d(hidden, own)), 1.0, setup.deferred)
    return replace(
        setup,
        tools=np.concatenate([setup.tools, loaded, deferred]),
        deferred=np.concatenate([shares, np.zeros(len(loaded)), np.ones(len(deferred))]),
        definitions=setup.definitions + (None,) * added,
        cache_marked=np.append(setup.cache_marked, np.zeros(added, np.bool_)),
        has_search_tool=True,
        strategy="search",
    )
