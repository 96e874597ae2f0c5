"""The real tools, added to an agent's tools and to each setup that has a bridge."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.link.bridges.rows import Bridging
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.model.evidence import Ints, Setup, Tool
from toolpin_collector.records import Definition


def with_real_tools(
    tools: tuple[Tool, ...], bridging: Bridging, definitions: Mapping[str, Definition], rows: pa.Table
) -> tuple[Tool, ...]:
    """A name that was only ever called, and that no search or list shows, may be no tool at all."""
    by_name = {tool.name: tool for tool in tools}
    used = {name for field in ("calls", "searches", "outcomes") for name in columns.distinct(Flat.of(rows[field])["via"])}
    own = {name for bridge in bridging.bridges for name in (bridge.call, *bridge.lookups)}
    if own.isdisjoint({*by_name, *used}):
        return tools  # a cohort without the bridge
    results = (Flat.of(rows[field])["found"] for field in ("searches", "outcomes"))
    found = {name for lists in results for name in columns.distinct(Flat.of(lists).items)}
    for name in own:
        by_name.setdefault(name, Tool(name, "search", "none", None, None, None, None, offered=True))
    for name, real in bridging.tools.items():
        listed = by_name.get(name)
        definition = (listed and listed.definition) or definitions.get(real.definition or "")
        if listed or definition:
            offered = bool(definition or name in found or (listed and listed.offered))
            by_name[name] = Tool(name, "function", "tool", real.server, real.member, definition, None, offered, True)
    return tuple(by_name[name] for name in sorted(by_name))


def with_bridges(
    setups: tuple[Setup, ...], of_request: Ints, requests: pa.Table, tools: tuple[Tool, ...], bridging: Bridging
) -> tuple[Setup, ...]:
    if not bridging.bridges:
        return setups
    index = {tool.name: place for place, tool in enumerate(tools)}
    calls, searches = Flat.of(requests["calls"]), Flat.of(requests["searches"])
    called, inner = columns.indexes(calls["name"], list(index)), columns.flags(calls["via"].is_valid())
    through = columns.indexes(pa.concat_arrays([pc.coalesce(calls["via"], calls["name"]), searches["via"]]), list(index))
    through_in = of_request[np.append(calls.row, searches.row)]
    behind = np.flatnonzero([tool.bridged and tool.offered for tool in tools])

    def completed(place: int, setup: Setup) -> Setup:
        present = {*setup.tools.tolist(), *through[through_in == place].tolist()}
        for bridge in bridging.bridges:
            own = [index[name] for name in (bridge.call, *bridge.lookups) if name in index]
            if own and (own[0] in present or setup.partial and present.intersection(own)):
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
