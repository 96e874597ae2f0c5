"""What requests and settings say of tools and models, beyond the tool list."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.model.evidence import Ints, Setup, Tool
from toolpin_collector.readers.values import provider_of


def under_model_names(rows: pa.Table, models: Mapping[str, str]) -> pa.Table:
    """`models` gives the model behind each opaque id, such as that of a deployment."""
    at = columns.indexes(rows["model"], list(models))
    if (at < 0).all():
        return rows
    for name, values in (("model", list(models.values())), ("provider", list(map(provider_of, models.values())))):
        named = pa.array(values, pa.string()).take(pa.array(at, mask=at < 0))
        rows = rows.set_column(rows.schema.get_field_index(name), name, pc.coalesce(named, rows[name]))
    return rows


def with_forced(tools: tuple[Tool, ...], requests: pa.Table) -> tuple[Tool, ...]:
    if not (names := set(columns.distinct(Flat.of(requests["forced"]).items))):
        return tools
    return tuple(tool._replace(forced=True) if names & {tool.name, tool.server} else tool for tool in tools)


def with_router_search(
    setups: tuple[Setup, ...], of_request: Ints, requests: pa.Table, tools: tuple[Tool, ...]
) -> tuple[tuple[Setup, ...], Ints]:
    """A request can ask a router to search with no tool in its list. The same list is then another setup."""
    gaps = Flat.of(requests["gaps"])
    if not (marks := {"router_searches", "router_defers"}.intersection(columns.distinct(gaps.items))):
        return setups, of_request
    extended, of_request = list(setups), of_request.copy()
    for mark in sorted(marks):
        routed = gaps.row[columns.flags(pc.equal(gaps.items, mark))]
        listed = of_request[routed]
        for index in np.unique(listed[listed >= 0]).tolist():
            of_request[routed[listed == index]] = len(extended)
            extended.append(_routed(setups[index], tools, defers=mark == "router_defers"))
    used, of_request = np.unique(np.append(of_request, -1), return_inverse=True)
    return tuple(extended[index] for index in used[1:]), of_request[:-1] - 1


def _routed(setup: Setup, tools: tuple[Tool, ...], defers: bool) -> Setup:
    if not defers:
        return replace(setup, has_search_tool=True)
    deferred = np.array([tools[index].kind == "function" for index in setup.tools], np.float64)
    return replace(setup, has_search_tool=True, strategy="search", deferred=deferred, router_defers=True)
