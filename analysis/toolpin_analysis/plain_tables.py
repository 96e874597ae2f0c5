"""One agent's linked traffic as plain tables, with one row for each thing and its cost."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.counts.tally import Tally
from toolpin_analysis.counts.tokens import TOKEN_KINDS
from toolpin_analysis.counts.usage import UNTIMED, describe_tools, usage_of
from toolpin_analysis.estimate import Estimates, estimate
from toolpin_analysis.estimate.passes import apart
from toolpin_analysis.link.columns import NO_ID
from toolpin_analysis.model.evidence import Evidence, Floats, Ints
from toolpin_analysis.model.plans import Plans
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.tables import SCHEMAS
from toolpin_analysis.replay.billing import Billing, Change
from toolpin_analysis.replay.observed import observe, with_totals
from toolpin_analysis.searches.attempts import trace_attempts
from toolpin_collector.records import LABELS
from toolpin_collector.rows import shown_id

Columns = Mapping[str, object]


class Estimated(NamedTuple):
    """What all the tables are made from."""

    evidence: Evidence
    estimates: Estimates
    plans: Plans

    @classmethod
    def of(cls, evidence: Evidence, policy: Policy) -> "Estimated":
        return cls(evidence, estimate(evidence, policy, ()), Plans(evidence, policy))


def traffic_tables(traffic: Estimated) -> dict[str, pa.Table]:
    """`sessions`, `requests`, `calls` and `searches`. Those of different sessions can be put end to end."""
    evidence, estimates, plans = traffic
    requests = evidence.requests
    names = pa.array([shown_id(key) for key in evidence.sessions.key.tolist()])
    first = np.flatnonzero(requests.opens_session)
    of_request = {
        "agent": pa.repeat(evidence.agent, len(requests.session)),
        "session": names.take(requests.session),
        "request": pa.array(np.arange(len(requests.session)) - first[requests.session] + 1),
        "time": _times(np.where(requests.dated, requests.time, np.nan)),
    }

    def of_requests(request: Ints) -> Columns:
        return {name: column.take(request) for name, column in of_request.items()}

    amounts = _amounts(evidence, estimates)
    own = {"model": _named(evidence.models, requests.model), "seconds": requests.latency, "error": requests.error}
    tables = {
        "sessions": {"session": names, **_sessions(evidence, plans, amounts)},
        "requests": {**of_request, **own, **amounts},
        "calls": {**of_requests(evidence.calls.request), **_calls(evidence)},
        "searches": {**of_requests(evidence.searches.request), **_searches(evidence, estimates)},
    }
    return {name: _table(name, columns) for name, columns in tables.items()}


def tools_table(traffic: Estimated, counts: Tally) -> pa.Table:
    """`counts` may cover more sessions than the evidence, which then only describes the tools."""
    evidence, estimates, plans = traffic
    described = describe_tools(evidence, estimates.sizes, plans)
    told = {tool.name: tool.definition.description for tool in evidence.tools if tool.definition}
    rows = [
        {
            "agent": evidence.agent,
            "tool": use.name,
            "server": use.server,
            "description": told.get(use.name),
            "definition_tokens": round(use.definition_tokens.value) if use.definition_tokens else None,
            "offered": use.in_catalog,
            "deferred": use.deferred,
            "calls": use.calls,
            "sessions": use.sessions,
            "failed_calls": use.failed,
        }
        for use in usage_of(evidence.agent, None, counts, described, UNTIMED).tools
    ]
    return pa.Table.from_pylist(rows, SCHEMAS["tools"])


def _amounts(evidence: Evidence, estimates: Estimates) -> dict[str, Floats]:
    """By request: tokens and dollars, as the result bills them."""
    requests, observed, at = evidence.requests, observe(evidence, estimates), estimates.passes.request
    tokens = [with_totals(evidence, kind, requests.served) + apart(evidence, kind) for kind in TOKEN_KINDS]
    uncached, read, write, _ = tokens
    usd = np.bincount(at, Billing(observed, estimates.prices).cost(Change.none(len(at)))[0])
    unknown = np.bincount(at, ~(observed.priced & observed.counted)) > 0
    return {
        "prompt_tokens": uncached + np.nan_to_num(read) + np.nan_to_num(write),
        **{f"{kind}_tokens": counts for kind, counts in zip(TOKEN_KINDS, tokens, strict=True)},
        "cost_usd": np.where(unknown, np.nan, usd),
    }


def _sessions(evidence: Evidence, plans: Plans, amounts: dict[str, Floats]) -> Columns:
    sessions, requests, searches = evidence.sessions, evidence.requests, evidence.searches
    dated = np.bincount(requests.session, requests.dated) > 0
    strategies = [None if plan is None else "search" if plan.search else "load_all" for plan in plans.of_setup]
    is_subagent = (sessions.works_for != NO_ID) & (sessions.works_for != sessions.key)

    def total(request: Ints, values: Floats | None = None) -> Floats:
        return np.bincount(requests.session[request], values, len(sessions)).astype(np.float64)

    # A refused request has no counts, and adds nothing. Any other that lacks them leaves the total unknown.
    served = np.flatnonzero(requests.served)
    return {
        "agent": pa.repeat(evidence.agent, len(sessions)),
        "parent_session": [
            shown_id(key) if own else None for key, own in zip(sessions.works_for.tolist(), is_subagent, strict=True)
        ],
        "started": _times(np.where(dated, sessions.began, np.nan)),
        "ended": _times(np.where(dated, sessions.last, np.nan)),
        "model": _named(evidence.models, sessions.model),
        **{label: getattr(sessions, label) for label in LABELS},
        "strategy": _named(strategies, plans.session_setup),
        "success": sessions.success,
        "requests": np.bincount(requests.session),
        "calls": total(evidence.calls.request),
        "searches": total(searches.request),
        "search_seconds": total(searches.request, _waits(evidence)),
        **{name: total(served, values[served]) for name, values in amounts.items()},
    }


def _calls(evidence: Evidence) -> Columns:
    calls = evidence.calls
    return {
        "tool": _named((tool.name for tool in evidence.tools), calls.tool),
        "server": _named((tool.server for tool in evidence.tools), calls.tool),
        "failed": calls.failed,
    }


def _searches(evidence: Evidence, estimates: Estimates) -> Columns:
    searches, found, names = evidence.searches, evidence.found, [tool.name for tool in evidence.tools]
    attempts = trace_attempts(evidence, estimates.passes)
    offsets = np.searchsorted(found.search, np.arange(len(searches.request) + 1)).astype(np.int32)
    return {
        "query": searches.query,
        "found": pa.ListArray.from_arrays(offsets, _named(names, found.tool), mask=pa.array(~searches.answered)),
        "led_to": _named(names, attempts.sought),
        "empty": np.where(searches.answered, searches.empty, np.nan),
        "fruitless": np.where(searches.answered, searches.fruitless, np.nan),
        "retried": attempts.retried,
        "seconds": _waits(evidence),
    }


def _waits(evidence: Evidence) -> Floats:
    """By search. One that was sent beside other work adds no wait."""
    return np.where(evidence.searches.round_trip, evidence.searches.seconds, 0)


def _named(names: Iterable[str | None], indexes: Ints) -> pa.Array:
    return pa.array(list(names), pa.string()).take(pa.array(indexes, mask=indexes < 0))


def _times(seconds: Floats) -> pa.Array:
    return _column(seconds * 1000, pa.int64()).cast(pa.timestamp("ms", "UTC"))


def _table(name: str, columns: Columns) -> pa.Table:
    schema = SCHEMAS[name]
    return pa.table([_column(columns[field.name], field.type) for field in schema], schema=schema)


def _column(values: object, kind: pa.DataType) -> pa.Array:
    """NaN becomes null."""
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        numbers = pa.array(values, mask=np.isnan(values))
        return (pc.round(numbers) if pa.types.is_integer(kind) else numbers).cast(kind)
    return values if isinstance(values, pa.Array) else pa.array(values, kind)
