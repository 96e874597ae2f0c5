"""Joins what spans records, in any arrival order: copies, sessions, inherited tools, searches and their results."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.link.bridges.rows import Bridging, through_bridges
from toolpin_analysis.link.bridges.setups import with_bridges, with_real_tools
from toolpin_analysis.link.bridges.unread import with_searches_excused
from toolpin_analysis.link.client_catalogs import with_listed_tools
from toolpin_analysis.link.client_names import HASHED_NAME, under_config_names
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.link.copies import merge_copies
from toolpin_analysis.link.emulated import with_emulated_searches
from toolpin_analysis.link.events import Events, join_events
from toolpin_analysis.link.implausible import without_implausible, without_spikes, without_stalls
from toolpin_analysis.link.requested import under_model_names, with_forced, with_router_search
from toolpin_analysis.link.searches import judge_searches, with_likely_results
from toolpin_analysis.link.session_table import Marks, describe_sessions, main_models, read_marks
from toolpin_analysis.link.sessions import Timeline, arrange
from toolpin_analysis.link.setups import link_setups
from toolpin_analysis.link.tools import describe_tools, listed_tools
from toolpin_analysis.link.traces import join_traces
from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Passes, Requests, Route, SetAside, Tool, Totals
from toolpin_analysis.platforms.clients import APPLICATION, client_of
from toolpin_analysis.stats.arrays import sorted_distinct
from toolpin_collector.rows import TOKEN_COLUMNS, Traffic

_RECENT_SHARE = 0.2
# Any log has a few requests that were cut off, so these gaps count only from a share of the requests.
_NOTABLE_SESSIONS = 0.1
_NO_SEARCH = "searches_unlogged"
_NOTABLE_FROM = {"replies_unlogged": 0.5, "output_partial": 0.1, "replies_pending": 0.02}


def link(traffic: Traffic, models: Mapping[str, str] | None = None) -> Evidence:
    """`traffic` must hold at least one request. `models` is the setting that names the model behind an id."""
    if models:
        delegated = None if traffic.delegated is None else under_model_names(traffic.delegated, models)
        traffic = replace(traffic, rows=under_model_names(traffic.rows, models), delegated=delegated)
    as_stored = traffic
    if client := next((each for each in map(client_of, columns.distinct(traffic.rows["host"])) if each.coding), None):
        traffic = with_listed_tools(under_config_names(traffic, client), client)
    traffic, bridging = through_bridges(traffic, coding=client is not None)
    every, set_aside = without_implausible(traffic.rows)
    is_outcome = columns.flags(pc.equal(every["kind"], "outcome"))
    rows = every.filter(~is_outcome) if is_outcome.any() else every
    timeline = arrange(merge_copies(join_traces(rows), traffic.catalogs))
    marks = read_marks(timeline, every.filter(is_outcome), rows)
    return _evidence(traffic, bridging, timeline, marks, set_aside, cache(lambda: _link_subagents(as_stored, models)))


def _evidence(
    traffic: Traffic,
    bridging: Bridging,
    timeline: Timeline,
    marks: Marks,
    set_aside: tuple[SetAside, ...],
    linked_subagents: Callable[[], list[Evidence]],
) -> Evidence:
    rows = timeline.requests
    by_time = np.argsort(timeline.time[: timeline.count], kind="stable")
    reported = Flat.of(rows["passes"])
    models = sorted({*columns.distinct(timeline.rows["model"]), *columns.distinct(reported["model"])})
    model = columns.indexes(rows["model"], models)
    main_model = main_models(timeline, model)
    main = by_time[(model == main_model[timeline.session[: timeline.count]])[by_time]]
    recent = rows.select([*Route._fields, "framework", "client_version"]).take(main[::-1])
    host = _usual(recent["host"]) or APPLICATION.name

    lists = _catalogs_by_last_use(rows, by_time, traffic)
    tools = with_real_tools(
        describe_tools(traffic, timeline.rows, lists, host), bridging, traffic, timeline.rows, lists
    )
    events = join_events(timeline, tools)
    if not client_of(host).coding:
        events = with_emulated_searches(events, timeline, traffic.catalogs, tools)
    call_tools = {bridge.call for bridge in bridging.bridges}
    searching = {*events.search_tools.tolist(), *(i for i, tool in enumerate(tools) if tool.name in call_tools)}
    tools = tuple(t._replace(kind="search", unit="none") if i in searching else t for i, t in enumerate(tools))
    setups, setup = link_setups(timeline, traffic.catalogs, tools, events, host)
    setups = with_bridges(setups, setup, rows, tools, bridging)
    setups, setup = with_router_search(setups, setup, rows, tools)
    routes, route = _routes(rows)
    requests = _requests(timeline, model, route, setup, _pass_counts(rows, reported, events))
    requests, passes, spikes = without_spikes(requests, _passes(reported, models, requests))
    loaded = Flat.of(rows["loaded"])
    loaded_tool = columns.indexes(loaded.items, [tool.name for tool in tools])
    if client_of(host).coding:
        events = with_likely_results(events, requests, setups)
    searches, found, preloaded = judge_searches(events, requests, setups, (loaded.row, loaded_tool))
    searches, stalls = without_stalls(searches)

    def select(chosen: Flags) -> Evidence:
        return _evidence(
            traffic, bridging, timeline.of_sessions(chosen), marks.of_sessions(chosen), (), linked_subagents
        )

    evidence = Evidence(
        agent=traffic.agent,
        host=host,
        provider=_usual(recent["provider"]),
        platform=_usual(recent["platform"]),
        api=_usual(recent["api"]),
        model=_usual(recent["model"]),
        framework=_usual(recent["framework"]),
        client_version=_usual(recent["client_version"]),
        sources=tuple(columns.distinct(timeline.rows["source"])),
        gaps=_gaps(timeline) | _hidden_names(tools, events),
        models=tuple(models),
        routes=routes,
        tools=with_forced(tools, rows),
        definitions=traffic.definitions,
        setups=setups,
        sessions=describe_sessions(timeline, requests, main_model, setups, marks),
        requests=requests,
        passes=passes,
        calls=events.calls,
        searches=searches,
        found=found,
        preloaded=preloaded,
        totals=_totals(timeline, models),
        set_aside=(*set_aside, *spikes, *stalls),
        listed_tools=lambda: listed_tools(traffic),
        select=select,
        subagents=lambda: _subagents(linked_subagents(), timeline),
    )
    return with_searches_excused(evidence)


def _link_subagents(traffic: Traffic, models: Mapping[str, str] | None) -> list[Evidence]:
    if (rows := traffic.delegated) is None:
        return []
    names = columns.distinct(rows["agent"].filter(pc.equal(rows["kind"], "request")))
    return [
        link(replace(traffic, agent=name, rows=rows.filter(pc.equal(rows["agent"], name)), delegated=None), models)
        for name in names
    ]


def _subagents(linked: list[Evidence], timeline: Timeline) -> list[tuple[Evidence, Ints]]:
    ties = np.concatenate([columns.ids(timeline.rows[name]) for name in ("session", "trace")])
    tied_session = np.where(ties == columns.NO_ID, -1, np.tile(timeline.session, 2))
    found = []
    for each in linked:
        parent = columns.pick(tied_session, columns.lookup(ties, each.sessions.works_for))
        if (own := parent >= 0).any():
            found.append((each if own.all() else each.select(own), parent[own]))
    return found


def may_hold_searches(traffic: Traffic) -> bool:
    """A quick look, without linking."""
    results = Flat.of(traffic.rows["outcomes"])["found"]
    return len(Flat.of(traffic.rows["searches"]).row) > 0 or results.null_count < len(results)


def _gaps(timeline: Timeline) -> frozenset[str]:
    counts = pc.value_counts(Flat.of(timeline.rows["gaps"]).items).to_pylist()
    gaps = {c["values"] for c in counts if c["counts"] >= _NOTABLE_FROM.get(c["values"], 0) * timeline.count}
    return frozenset(gaps - {_NO_SEARCH} if _NO_SEARCH in gaps and not _loses_searches(timeline) else gaps)


def _loses_searches(timeline: Timeline) -> bool:
    """A call of a deferred tool needs no search of its own if its session shows one."""
    gaps = Flat.of(timeline.rows["gaps"])
    calling = timeline.session[gaps.row[columns.flags(pc.equal(gaps.items, _NO_SEARCH))]]
    results = Flat.of(timeline.rows["outcomes"])  # a search of the application's own shows only by what it found
    found = results.row[columns.flags(results["found"].is_valid())]
    searching = timeline.session[np.append(Flat.of(timeline.rows["searches"]).row, found)]
    return len(np.setdiff1d(calling, searching)) >= _NOTABLE_SESSIONS * len(timeline.session_known)


def _hidden_names(tools: tuple[Tool, ...], events: Events) -> set[str]:
    called = sorted_distinct(events.calls.tool).tolist()
    return {"mcp_names_hidden" for tool in called if HASHED_NAME.fullmatch(tools[tool].name)}


def _usual(newest_first: pa.ChunkedArray) -> str | None:
    known = newest_first.drop_null()
    counts = pc.value_counts(known[: max(100, int(len(known) * _RECENT_SHARE))]).to_pylist()
    return max(((each["counts"], each["values"]) for each in counts), default=(0, None))[1]


def _catalogs_by_last_use(rows: pa.Table, by_time: Ints, traffic: Traffic) -> list[str]:
    newest_first = [rows[field].take(by_time[::-1]).unique().to_pylist() for field in ("catalog", "supplied")]
    return [key for keys in newest_first[::-1] for key in keys[::-1] if key in traffic.catalogs]


def _routes(rows: pa.Table) -> tuple[tuple[Route, ...], Ints]:
    route = np.zeros(len(rows), np.int64)
    for field in Route._fields:
        if len(rows[field].unique()) > 1:
            own = columns.indexes(rows[field], columns.distinct(rows[field]))
            route = np.unique(route << 32 | own + 1, return_inverse=True)[1]
    firsts = rows.select(Route._fields).take(columns.lookup(route, np.arange(route.max() + 1)))
    return tuple(Route(**each) for each in firsts.to_pylist()), route


def _pass_counts(rows: pa.Table, reported: Flat, events: Events) -> Ints:
    listed = np.bincount(reported.row[columns.flags(pc.equal(reported["kind"], "message"))], minlength=len(rows))
    by_blocks = np.nan_to_num(columns.floats(rows["pass_count"])).astype(np.int64)
    by_searches = 1 + np.bincount(events.search_request[events.server_side & ~events.beside], minlength=len(rows))
    return np.select([listed > 0, by_blocks > 0], [listed, by_blocks], by_searches)


def _passes(reported: Flat, models: list[str], requests: Requests) -> Passes:
    model = columns.indexes(reported["model"], models)
    return Passes(
        request=reported.row,
        kind=columns.texts(reported["kind"]),
        model=np.where(model >= 0, model, requests.model[reported.row]),
        **{name: columns.floats(reported[name]) for name in TOKEN_COLUMNS if name != "first_pass"},
    )


def _requests(timeline: Timeline, model: Ints, route: Ints, setup: Ints, pass_count: Ints) -> Requests:
    rows = timeline.requests
    return Requests(
        session=timeline.session[: timeline.count],
        time=timeline.time[: timeline.count],
        dated=columns.flags(rows["start"].is_valid()),
        model=model,
        route=route,
        tier=columns.texts(rows["tier"]),
        region=columns.texts(rows["region"]),
        **{name: np.nan_to_num(columns.floats(rows[name])) for name in ("web_searches", "file_searches")},
        setup=setup,
        pass_count=pass_count,
        error=columns.texts(rows["error"]),
        error_tool=columns.texts(rows["error_tool"]),
        cache_scope=columns.texts(rows["cache_scope"]),
        **{name: columns.floats(rows[name]) for name in (*TOKEN_COLUMNS, "latency", "ttft", "definition_tokens")},
    )


def _totals(timeline: Timeline, models: list[str]) -> Totals:
    is_total = columns.flags(pc.equal(timeline.rows["kind"], "totals"))
    rows = timeline.rows.filter(is_total)
    names = ("uncached", "cache_read", "cache_write", "output", "latency", "start")
    counts = (columns.floats(rows[name]) for name in names)
    return Totals(timeline.session[is_total], columns.indexes(rows["model"], models), *counts)
