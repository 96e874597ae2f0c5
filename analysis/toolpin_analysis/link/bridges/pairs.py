"""Which bridges an agent has, by its tool lists and by what the readers saw go through one."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.link.bridges.names import common_start
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.platforms.bridges import product_of
from toolpin_collector.bridges.lists import bridges_in
from toolpin_collector.bridges.pairs import Bridge, Shape, find_bridges
from toolpin_collector.rows import Traffic

_LEAST_USE = 0.1  # of all calls, for a bridge that may as well stand beside the real tools
_MOST_LISTS = 30  # the most used; an agent whose list keeps changing has the same bridge in each


def bridges_of(traffic: Traffic) -> list[Bridge]:
    calls, searches, tool_results = (Flat.of(traffic.rows[field]) for field in ("calls", "searches", "outcomes"))
    ran = tool_results.items.filter(tool_results["found"].is_null())
    calling = {*columns.distinct(calls["via"]), *columns.distinct(pc.struct_field(ran, "via"))}
    searching = columns.distinct(searches["via"])
    found = {bridge.call: bridge for bridge in _listed(traffic)}
    for bridge in find_bridges(Shape(name, None, None) for name in sorted({*calling, *searching})):
        found.setdefault(bridge.call, bridge)
    for call in sorted(calling):
        if call not in found or not found[call].search:
            found[call] = _paired(
                call, [name for name in searching if all(name not in b.lookups for b in found.values())]
            )
    if not found:
        return []
    used = [
        pc.coalesce(calls["via"], calls["name"]),
        pc.coalesce(tool_results["via"], tool_results["name"]),
        searches["via"],
    ]
    uses = Counter(name for names in used for name in names.drop_null().to_pylist())
    return [bridge for bridge in found.values() if _stands_before_tools(bridge, uses)]


def _listed(traffic: Traffic) -> list[Bridge]:
    """A list with definitions knows more than one with names alone, so its bridge comes last and wins."""
    keys = [key for field in ("catalog", "supplied") for key in _most_used(traffic.rows[field])]
    lists = [traffic.catalogs[key].entries for key in keys if key in traffic.catalogs]
    lists.sort(key=lambda entries: any(entry.definition for entry in entries))
    return [bridge for entries in lists for bridge in bridges_in(entries, traffic.definitions)]


def _most_used(lists: pa.ChunkedArray) -> list[str]:
    counts = pc.value_counts(lists.drop_null()).to_pylist()
    return [each["values"] for each in sorted(counts, key=lambda each: (-each["counts"], each["values"]))[:_MOST_LISTS]]


def _paired(call: str, searches: list[str]) -> Bridge:
    """The search tools whose names begin most like the call tool's, as those of one MCP server do."""
    nearest = sorted(searches, key=lambda name: -len(common_start(name, call)))
    search, describe, *_ = [*nearest, None, None]
    return Bridge(search, call, describe)


def _stands_before_tools(bridge: Bridge, uses: Counter[str]) -> bool:
    """With good pins a bridge may never be used. But a lone call tool, or one of some gateways, hides nothing."""
    if bridge.search and not product_of(bridge.product).lists_tools:
        return True
    own = sum(uses[name] for name in (bridge.call, *bridge.lookups))
    return own > 0 and own >= _LEAST_USE * uses.total()
