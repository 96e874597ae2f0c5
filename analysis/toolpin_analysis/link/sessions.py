"""Putting rows into sessions, and the requests of a session in order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import NO_ID
from toolpin_analysis.model.evidence import Flags, Floats, Ints
from toolpin_collector.components import components
from toolpin_collector.rows import take_rows


@dataclass(frozen=True)
class Timeline:
    """`rows` holds the requests in order, then the other rows of their sessions. The arrays align with it."""

    rows: pa.Table
    count: int  # of requests
    session: Ints
    position: Ints  # a request's own index; for another row, that of the latest request before it
    time: Floats
    session_known: Flags  # by session

    @property
    def requests(self) -> pa.Table:
        return self.rows.slice(0, self.count)

    def of_sessions(self, chosen: Flags) -> "Timeline":
        kept = chosen[self.session]
        session, request = np.cumsum(chosen) - 1, np.cumsum(kept[: self.count]) - 1
        return Timeline(
            self.rows.filter(kept),
            int(request[-1]) + 1,
            session[self.session[kept]],
            request[self.position[kept]],
            self.time[kept],
            self.session_known[chosen],
        )


def arrange(rows: pa.Table) -> Timeline:
    is_request = columns.flags(pc.equal(rows["kind"], "request"))
    group, tied = _conversations(rows, is_request)
    row_id, start = columns.ids(rows["id"]), columns.floats(rows["start"])
    for warming, served in _warmed_for(rows, is_request, np.nan_to_num(start)):
        group[warming], tied[warming] = group[served], tied[served]
    session = _numbered(group, is_request, start, row_id)
    sessions = int(session.max()) + 1

    began = np.full(sessions + 1, np.nan)
    np.fmin.at(began, session, start)
    time = np.where(np.isnan(start), began[session], start)
    time = np.where(np.isnan(time), columns.floats(rows["imported"]), time)

    # Times order a session only when every request has one.
    undated = np.bincount(session[is_request], np.isnan(start[is_request]), sessions + 1) > 0
    step = np.fmax(columns.floats(rows["step"]), _chain_depth(rows))
    prompt = np.nansum([columns.floats(rows[part]) for part in ("uncached", "cache_read", "cache_write")], axis=0)
    clock = np.nan_to_num(start)
    if (lost := is_request & np.isnan(start)).any():  # such a request follows the one with the next smaller prompt
        dated = np.flatnonzero(is_request & ~lost)
        below = columns.latest_match(session[dated], prompt[dated], session[lost], prompt[lost])
        clock[lost] = np.append(clock[dated], 0)[below]
    block = session + (sessions + 1) * ~is_request
    order = columns.sort_order((block, np.where(undated[session], 0, clock)), then=(step, clock, prompt, row_id))
    order = order[session[order] >= 0]

    count = int(is_request.sum())
    session, time = session[order], time[order]
    before = columns.latest_match(session[:count], time[:count], session[count:], time[count:])
    position = np.where(before >= 0, before, np.searchsorted(session[:count], session[count:]))
    known = np.bincount(session[:count], tied[order[:count]], sessions) > 0
    return Timeline(take_rows(rows, order), count, session, np.append(np.arange(count), position), time, known)


def _conversations(rows: pa.Table, is_request: Flags) -> tuple[Ints, Flags]:
    """A label for each row's conversation, and whether anything ties the row to one."""
    explicit = columns.ids(rows["session"])
    loose = explicit == NO_ID
    if not loose.any():
        return explicit, ~loose
    own, previous, trace, key = (columns.ids(rows[name]) for name in ("id", "previous", "trace", "session_key"))
    _, trace_index = np.unique(trace, return_inverse=True)
    shares_trace = (trace != NO_ID) & (np.bincount(trace_index, is_request)[trace_index] > 1)
    # Only one session may claim a trace's loose rows, or a trace that spans sessions would fuse them.
    claims = np.flatnonzero(~loose & (trace != NO_ID))
    claims = claims[np.argsort(explicit[claims])]
    joins_trace = loose.copy()
    joins_trace[claims[np.unique(trace[claims], return_index=True)[1]]] = True
    edges = [
        (explicit, ~loose),
        (previous, loose),
        (trace, joins_trace),
        (key, loose & ~shares_trace),
    ]
    usable = [mask & (target != NO_ID) for target, mask in edges]
    group = _components(own, [(own[mask], target[mask]) for (target, _), mask in zip(edges, usable, strict=True)])
    in_a_span = columns.ids(rows["parent_span"]) != NO_ID
    return group, ~loose | (previous != NO_ID) | (key != NO_ID) | shares_trace | in_a_span


def _warmed_for(rows: pa.Table, is_request: Flags, start: Floats) -> Iterator[tuple[Ints, Ints]]:
    """A request that only warms the cache is no session. It is billed to that of the request that it served.

    That is the next with the same tools and model. Failing that it is the one before, and then any of the agent's.
    """
    warms = columns.flags(rows["warms_cache"])
    waiting = np.flatnonzero(warms & (columns.ids(rows["session"]) == NO_ID))
    working = np.flatnonzero(is_request & ~warms)
    for alike in (("agent", "environment", "model", "catalog"), ("agent",)) if len(waiting) and len(working) else ():
        fields = [columns.indexes(rows[name], columns.distinct(rows[name])) for name in alike]
        key = np.unique(fields, axis=1, return_inverse=True)[1].ravel()
        for time in (-start, start):
            match = columns.latest_match(key[working], time[working], key[waiting], time[waiting])
            yield waiting[match >= 0], working[match[match >= 0]]
            waiting = waiting[match < 0]


def _components(nodes: Ints, edges: list[tuple[Ints, Ints]]) -> Ints:
    sources, targets = (np.concatenate([nodes, *ends]) for ends in zip(*edges, strict=True))
    every, roots = components(sources, targets)
    return roots[np.searchsorted(every, nodes)]


def _numbered(group: Ints, is_request: Flags, start: Floats, row_id: Ints) -> Ints:
    """Sessions in the order they began; -1 for a row whose conversation has no request."""
    requests = np.flatnonzero(is_request)
    by_time = group[requests[columns.sort_order([start[requests]], then=[row_id[requests]])]]
    return columns.lookup(pc.unique(by_time).to_numpy(), group)


def _chain_depth(rows: pa.Table) -> Ints:
    if rows["previous"].null_count == len(rows):
        return np.zeros(len(rows), np.int64)
    parent = columns.lookup(columns.ids(rows["id"]), columns.ids(rows["previous"]))
    depth = (parent >= 0).astype(np.int64)
    # Each pass doubles the reach, and the bound ends a chain that loops.
    for _ in range(len(parent).bit_length()):
        if (parent < 0).all():
            break
        depth += np.maximum(columns.pick(depth, parent), 0)
        parent = columns.pick(parent, parent)
    return depth
