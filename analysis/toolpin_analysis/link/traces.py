"""Joining the spans of a trace, which arrive in any order and in any number of batches.

Spans that say nothing about models or tools are not stored, so a chain of parents can have holes. Times bridge them.
Every change is a value taken from another row, so the table is rebuilt with one `take` a column.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link.twins import under_provider_ids
from toolpin_collector.rows import TOKEN_COLUMNS

_CLOCK_SLACK = 0.002  # seconds; some SDKs round times to a millisecond
_WRAPPER_SLACK = 0.25  # seconds that a framework may add at each end of the call that it wraps
_NEIGHBOURS = 200  # spans compared by time with any one span, which keeps a huge trace linear
# Columns that only make sense together, each group led by the one that says whether the group is known.
_GROUPS = (
    ("latency", "start"),
    ("uncached", *(name for name in TOKEN_COLUMNS if name not in ("uncached", "output")), "passes"),
    *((name,) for name in ("output", "ttft", "session", "session_key", "previous", "request_id")),
    *((name,) for name in ("model", "provider", "platform", "api", "cache_scope", "supplied", "pass_count", "tier")),
    *((name,) for name in ("region", "web_searches", "file_searches", "forced")),
    *((name,) for name in ("framework", "client_version", "environment", "release", "task")),
    ("experiment", "arm"),
)


@dataclass(slots=True, eq=False)
class _Span:
    row: int
    id: int
    trace: int
    span: int | None
    parent_span: int | None
    kind: str
    source: str
    start: float | None
    latency: float | None
    uncached: int | None
    cache_read: int | None
    output: int | None
    error: str | None
    session: int | None
    session_key: int | None
    catalog: str | None
    tool: str | None  # that of its first outcome
    parent: "_Span | None" = None

    @property
    def is_request(self) -> bool:
        return self.kind == "request"

    @property
    def is_tool(self) -> bool:
        return self.kind == "context" and self.tool is not None

    @property
    def has_response_id(self) -> bool:
        return self.id != self.span

    @property
    def answered(self) -> bool:
        return self.error is None

    @property
    def times(self) -> tuple[float, float]:
        return self.start or 0, (self.start or 0) + (self.latency or 0)

    def ancestors(self) -> Iterator["_Span"]:
        above = self.parent
        for _ in range(_NEIGHBOURS):  # a malformed trace may loop
            if above is None or above is self:
                return
            yield above
            above = above.parent

    def encloses(self, other: "_Span") -> bool:
        (start, end), (other_start, other_end) = self.times, other.times
        return bool(self.latency) and start - _CLOCK_SLACK <= other_start and other_end <= end + _CLOCK_SLACK


class _Edits:
    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows
        self._donors: dict[str, dict[int, int]] = defaultdict(dict)
        self._columns: dict[str, list[int]] = {}
        self.dropped: set[int] = set()

    def take(self, span: _Span, donor: _Span, *columns: str) -> None:
        for column in columns:
            self._donors[column][span.row] = self._source(donor, column)

    def amount(self, span: _Span, column: str) -> int:
        """The length of a list, else 1 for a known value and 0 for null."""
        if column not in self._columns:
            values = self._rows[column]
            sizes = pc.list_value_length(values).fill_null(0) if pa.types.is_list(values.type) else values.is_valid()
            self._columns[column] = sizes.to_numpy().tolist()
        return self._columns[column][self._source(span, column)]

    def lost_flags(self, span: _Span) -> bool:
        return "defer_flag" in (self._rows["gaps"][self._source(span, "gaps")].as_py() or ())

    def applied(self) -> pa.Table:
        rows = self._rows
        for column, donors in self._donors.items():
            order = np.arange(len(rows))
            order[list(donors)] = list(donors.values())
            values = rows[column].take(order)
            rows = rows.set_column(rows.schema.get_field_index(column), rows.schema.field(column), values)
        kept = np.ones(len(rows), dtype=bool)
        kept[list(self.dropped)] = False
        return rows.filter(kept) if self.dropped else rows

    def _source(self, span: _Span, column: str) -> int:
        return self._donors[column].get(span.row, span.row) if column in self._donors else span.row


def join_traces(rows: pa.Table) -> pa.Table:
    """One row for each traced call, with the session and catalog of the spans around it. Other rows pass through."""
    if rows["trace"].null_count == len(rows):
        return rows
    edits = _Edits(rows)
    traces = [_join(list(spans), edits) for _, spans in groupby(_spans(rows), key=lambda span: span.trace)]
    _regroup(traces, edits)
    return under_provider_ids(edits.applied())


def _spans(rows: pa.Table) -> Iterator[_Span]:
    names = [name for name in _Span.__dataclass_fields__ if name in rows.schema.names]
    table = rows.select([*names, "digest"]).add_column(0, "row", pa.array(np.arange(len(rows))))
    first_outcome = pc.list_slice(rows["outcomes"], 0, 1, return_fixed_size_list=True)
    table = table.append_column("tool", pc.struct_field(pc.list_element(first_outcome, 0), "name"))
    table = table.filter(table["trace"].is_valid())
    table = table.sort_by([(name, "ascending") for name in ("trace", "start", "span", "digest")]).drop_columns("digest")
    for chunk in table.to_batches(50_000):
        yield from map(_Span, *chunk.to_pydict().values())


def _join(spans: list[_Span], edits: _Edits) -> list[_Span]:
    """Joins one trace, given in order of start, and returns the spans that remain."""
    if len(spans) > 1:
        spans = _without_repeats(spans, edits)
        _find_parents(spans)
        _fold_nested(spans, edits)
        # A framework and the MCP client under it can each record one tool call.
        edits.dropped.update(
            span.row for span in spans if span.is_tool and span.parent and span.parent.tool == span.tool
        )
        _fold_overlapping([span for span in spans if span.is_request and span.row not in edits.dropped], edits)
        _pass_down(spans, edits)
    return [span for span in spans if span.row not in edits.dropped]


def _without_repeats(spans: list[_Span], edits: _Edits) -> list[_Span]:
    first: dict[int, _Span] = {}
    for span in spans:
        if span.span is not None and first.setdefault(span.span, span) is not span:
            edits.dropped.add(span.row)
    return [span for span in spans if span.row not in edits.dropped]


def _find_parents(spans: list[_Span]) -> None:
    """Where the parent was not stored, the innermost agent or tool span that was open at the time stands in."""
    by_id = {span.span: span for span in spans if span.span is not None}
    contexts = [span for span in spans if not span.is_request and span.latency]
    starts = [span.times[0] for span in contexts]
    for span in spans:
        if span.parent_span is None:
            continue
        span.parent = by_id.get(span.parent_span)
        if span.parent is None:
            end = bisect_right(starts, span.times[0] + _CLOCK_SLACK)
            nearby = contexts[:1] + contexts[max(1, end - _NEIGHBOURS) : end]
            around = [each for each in nearby if each.encloses(span) and (each.latency or 0) > (span.latency or 0)]
            # Conversations that run side by side enclose each other's calls, so times cannot tell them apart.
            # For the same reason a tool span does not adopt another: the two may be parallel calls.
            around = [each for each in around if not (span.is_tool and each.is_tool)]
            if len({each.session for each in around} - {None}) < 2:
                span.parent = min(around, key=lambda each: each.latency or 0, default=None)


def _enclosing(span: _Span) -> Iterator[_Span]:
    """Ancestors up to the nearest tool: what a tool runs is another agent's work."""
    for above in span.ancestors():
        if above.is_tool:
            return
        yield above


def _fold_nested(spans: list[_Span], edits: _Edits) -> None:
    """A model call cannot contain another, so one that does is a framework's view of the calls inside it."""
    wrappers = {span: [above for above in _enclosing(span) if above.is_request] for span in spans if span.is_request}
    outer = {wrapper for found in wrappers.values() for wrapper in found}
    inside: dict[_Span, list[_Span]] = defaultdict(list)
    for span, found in wrappers.items():
        for wrapper in found if span not in outer else ():
            inside[wrapper].append(span)
    for wrapper, calls in inside.items():
        edits.dropped.add(wrapper.row)
        same = [call for call in calls if call.id == wrapper.id and call.output == wrapper.output]
        answered = [call for call in calls if call.answered] or calls
        if len(answered) == 1 or same:
            _absorb((same or answered)[0], wrapper, edits)


def _fold_overlapping(requests: list[_Span], edits: _Edits) -> None:
    """Two instrumentations that do not share a context record one call as unrelated spans."""
    starts = [span.times[0] for span in requests]
    paired: set[_Span] = set()
    for outer in requests:
        if outer in paired:
            continue
        first = bisect_left(starts, outer.times[0] - _CLOCK_SLACK)
        last = min(bisect_right(starts, outer.times[1]), first + _NEIGHBOURS)
        inner = [each for each in requests[first:last] if each is not outer and each.row not in edits.dropped]
        inner = [each for each in inner if outer.encloses(each)]
        if twins := [each for each in inner if each not in paired and _same_call(outer, each)]:
            twin = max(twins, key=lambda each: each.latency or 0)
            _absorb(twin, outer, edits)
            paired.add(twin)
            edits.dropped.add(outer.row)
        elif _sums(outer, inner):
            edits.dropped.add(outer.row)


def _same_call(outer: _Span, inner: _Span) -> bool:
    if outer.has_response_id and inner.has_response_id:
        return outer.id == inner.id
    seen_alike = outer.source == inner.source and outer.has_response_id == inner.has_response_id
    if seen_alike or outer.answered != inner.answered:
        return False
    if outer.output is not None and inner.output is not None:
        return outer.output == inner.output
    return all(abs(a - b) <= _WRAPPER_SLACK for a, b in zip(outer.times, inner.times, strict=True))


def _sums(outer: _Span, inner: list[_Span]) -> bool:
    def total(spans: Iterable[_Span]) -> tuple[int, int]:
        counts = [((span.uncached or 0) + (span.cache_read or 0), span.output or 0) for span in spans]
        return sum(prompt for prompt, _ in counts), sum(output for _, output in counts)

    return sum(bool(span.output) for span in inner) > 1 and total([outer]) == total(inner)


def _absorb(call: _Span, wrapper: _Span, edits: _Edits) -> None:
    """The inner span is nearer the wire, so its facts stand and the wrapper only fills what it lacks."""
    if wrapper.has_response_id and not call.has_response_id:
        edits.take(call, wrapper, "id")
        call.id = wrapper.id
    for group in _GROUPS:
        if not edits.amount(call, group[0]) and edits.amount(wrapper, group[0]):
            edits.take(call, wrapper, *group)
    for column in ("calls", "searches", "outcomes", "loaded"):
        # OpenInference keeps the provider's bodies, which hold the servers of calls and the results of searches.
        richer = wrapper.source == "openinference" != call.source and edits.amount(wrapper, column)
        if richer or edits.amount(wrapper, column) > edits.amount(call, column):
            edits.take(call, wrapper, column)
    if wrapper.catalog and (not call.catalog or (edits.lost_flags(call) and not edits.lost_flags(wrapper))):
        edits.take(call, wrapper, "catalog", "inherits", "gaps")
        call.catalog = wrapper.catalog
    call.session, call.session_key = call.session or wrapper.session, call.session_key or wrapper.session_key


def _pass_down(spans: list[_Span], edits: _Edits) -> None:
    sessions = {span.session: span for span in spans if span.session is not None}
    only = next(iter(sessions.values())) if len(sessions) == 1 else None
    for span in spans:
        if span.session is None and sessions:
            donor = only or next((above for above in span.ancestors() if above.session is not None), None)
            if donor:
                edits.take(span, donor, "session")
        if span.is_request and span.catalog is None:
            donor = next((above for above in _enclosing(span) if above.catalog), None)
            if donor:
                edits.take(span, donor, "catalog", *(() if edits.amount(span, "gaps") else ("gaps",)))


def _regroup(traces: list[list[_Span]], edits: _Edits) -> None:
    """Many agents start a trace for each turn. Traces whose content shows one conversation become one."""
    leaders = list(range(len(traces)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_with_key: dict[int, int] = {}
    for index, spans in enumerate(traces):
        for key in {span.session_key for span in spans if span.session_key is not None}:
            low, high = sorted((leader(first_with_key.setdefault(key, index)), leader(index)))
            leaders[high] = low
    busy = [index for index, spans in enumerate(traces) if sum(span.is_request for span in spans) > 1]
    named_by = {leader(index): traces[index][0] for index in busy}
    for index, spans in enumerate(traces):
        if spans and (donor := named_by.get(leader(index))) and donor.trace != spans[0].trace:
            for span in spans:
                edits.take(span, donor, "trace")
