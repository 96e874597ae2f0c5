"""An agent's rows and tool lists, made to agree on what went through its bridges."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import pyarrow as pa

from toolpin_analysis.link import columns
from toolpin_analysis.link.bridges.names import RealTool, RealTools, prefix_before
from toolpin_analysis.link.bridges.pairs import bridges_of
from toolpin_analysis.link.columns import Flat
from toolpin_collector.bridges.pairs import Bridge
from toolpin_collector.records import Catalog, Entry
from toolpin_collector.rows import Traffic

Item = dict[str, Any]
_FIELDS = ("calls", "searches", "outcomes")


@dataclass(frozen=True)
class Bridging:
    bridges: list[Bridge] = field(default_factory=list)
    tools: dict[str, RealTool] = field(default_factory=dict)  # by name
    coding: bool = False
    whole: bool = False  # a listing names them all, and not only those that the traffic shows


def through_bridges(traffic: Traffic, coding: bool) -> tuple[Traffic, Bridging]:
    bridges, rows = bridges_of(traffic), traffic.rows
    if not (bridges or columns.distinct(Flat.of(rows["searches"])["via"])):
        return traffic, Bridging()
    calls, searches, tool_results = lists = [rows[name].fill_null([]).to_pylist() for name in _FIELDS]
    lookups = {name for bridge in bridges for name in bridge.lookups}
    _undo_unpaired(calls, searches, lookups)
    _keep_results_of_searches(calls, searches, tool_results, lookups)
    _name_from_tool_spans(calls, tool_results, rows["trace"].to_pylist(), {bridge.call for bridge in bridges})

    real = RealTools(_uses(calls, searches, tool_results), traffic.listings, bridges)
    sent = [traffic.catalogs[key] for key in columns.distinct(rows["catalog"]) if key in traffic.catalogs]
    with_bridge = [each for each in sent if any(e.name == bridge.call for e in each.entries for bridge in bridges)]
    names = [{entry.name for entry in catalog.entries} for catalog in with_bridge]
    direct = {call["name"] for row in calls for call in row if not call["via"]}
    real.take_listed_names(set.intersection(*names) if names else set(), direct.union(*names), coding)
    _rename(lists, real.by_name)

    for name, values in zip(_FIELDS, lists, strict=True):
        column = rows.schema.field(name)
        rows = rows.set_column(rows.schema.get_field_index(name), column, pa.array(values, column.type))
    catalogs = {**traffic.catalogs, **{each.id: _as_sent(each, bridges, coding) for each in with_bridge}}
    pins = {pin.name: pin for each in with_bridge for bridge in bridges for pin in _evident_pins(each, bridge, coding)}
    tools = pins | {tool.name: tool for tool in real.by_name.values()} if bridges else {}
    return replace(traffic, rows=rows, catalogs=catalogs), Bridging(bridges, tools, coding, real.whole)


def _undo_unpaired(calls: list[list[Item]], searches: list[list[Item]], lookups: set[str]) -> None:
    """A reader with no tool list goes by a name. Without a call tool beside it, that was an ordinary call."""
    for own_calls, own_searches in zip(calls, searches, strict=True):
        for search in [each for each in own_searches if each["via"] and each["via"] not in lookups]:
            own_searches.remove(search)
            own_calls.append(search | {"name": search["via"], "via": None})


def _keep_results_of_searches(
    calls: list[list[Item]], searches: list[list[Item]], tool_results: list[list[Item]], lookups: set[str]
) -> None:
    """A result that could not be read is not an empty one, and a list of tools from another call is no search's."""
    asked = {search["id"] for row in searches for search in row if search["via"]}
    asked |= {call["id"] for row in calls for call in row if call["name"] in lookups}
    asked.discard(None)
    for row in tool_results:
        for outcome in row:
            if outcome["via"] and outcome["found"] is not None and outcome["id"] not in asked:
                outcome["found"] = outcome["via"] = None
        row[:] = [each for each in row if each["id"] not in asked or each["found"] is not None]


def _name_from_tool_spans(
    calls: list[list[Item]], tool_results: list[list[Item]], traces: list[int | None], call_tools: set[str]
) -> None:
    """Telemetry may hold a call's arguments only on the span of the tool that ran it."""
    ran: dict[tuple[int | None, int], Item] = {
        (trace, outcome["id"]): outcome
        for trace, row in zip(traces, tool_results, strict=True)
        for outcome in row
        if trace and outcome["id"] and _is_inner(outcome)
    }
    for trace, row in zip(traces, calls, strict=True) if ran else ():
        for call in row:
            if call["name"] in call_tools and (span := ran.get((trace, call["id"]))):
                call.update({key: span[key] for key in ("name", "server", "via")})


def _is_inner(item: Item) -> bool:
    return bool(item["via"]) and item.get("found") is None and item.get("name") not in (None, item["via"])


def _uses(calls: list[list[Item]], searches: list[list[Item]], tool_results: list[list[Item]]) -> Counter[str]:
    uses = Counter(item["name"] for row in (*calls, *tool_results) for item in row if _is_inner(item))
    found = {name for row in (*searches, *tool_results) for item in row if item["via"] for name in item["found"] or ()}
    return Counter({name: uses[name] for name in sorted({*uses, *found})})


def _rename(lists: list[list[list[Item]]], tools: dict[str, RealTool]) -> None:
    for item in (item for rows in lists for row in rows for item in row if item["via"]):
        if _is_inner(item):
            item["name"], item["server"] = tools[item["name"]][:2]
        elif item.get("found"):
            item["found"] = list(dict.fromkeys(tools[name].name for name in item["found"]))


def _evident_pins(catalog: Catalog, bridge: Bridge, coding: bool) -> list[RealTool]:
    """A pin that is older than the traffic was never searched for, but it may carry the name of the bridge's server."""
    own, prefix = [*bridge.lookups, bridge.call], prefix_before(bridge)
    names = [entry.name for entry in catalog.entries if entry.kind == "function" or entry.name in own]
    # An unknown bridge may begin all of its own tools alike, and those cannot go behind it.
    names_server = prefix and (bridge.product or coding or "__" in prefix)
    others = [name for name in names if name not in own and name.startswith(prefix)]
    evident = names_server and bridge.call in names
    return [RealTool(name, None, name.removeprefix(prefix), None) for name in others] if evident else []


def _as_sent(catalog: Catalog, bridges: list[Bridge], coding: bool) -> Catalog:
    """Where a list has lost its defer flags, a bridge shows that what it lists is loaded."""
    lookups = {name for bridge in bridges for name in bridge.lookups}
    flagless = not (coding or any(entry.kind == "search" and entry.name not in lookups for entry in catalog.entries))

    def as_sent(entry: Entry) -> Entry:
        if entry.name in lookups:
            entry = msgspec.structs.replace(entry, kind="search", unit="none")
        return msgspec.structs.replace(entry, deferred=bool(entry.deferred)) if flagless else entry

    return msgspec.structs.replace(catalog, entries=list(map(as_sent, catalog.entries)))
