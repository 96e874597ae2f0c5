"""Exact counts: tokens billed, and how much each tool is used."""

from collections.abc import Callable

import numpy as np

from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Tool
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.plans import Plans
from toolpin_analysis.model.result import CohortResult, Tokens, ToolUse

TOKEN_KINDS = ("uncached", "cache_read", "cache_write", "output")


def is_counted(tool: Tool) -> bool:
    return tool.kind not in ("search", "toolset", "namespace")


def session_totals(evidence: Evidence, kind: str, sessions: Flags | None = None) -> tuple[Ints, Floats]:
    """The log's true totals of one kind of token: each request's group or -1, and each group's total."""
    requests, totals = evidence.requests, evidence.totals
    known = np.flatnonzero(~np.isnan(getattr(totals, kind)) & (sessions is None or sessions[totals.session]))
    if not len(known):
        return np.full(len(requests.session), -1), np.zeros(0)
    keys, group = np.unique((totals.session << 32 | totals.model + 1)[known], return_inverse=True)
    of_request = columns.lookup(keys, requests.session << 32 | requests.model + 1)
    of_request = np.where(of_request >= 0, of_request, columns.lookup(keys, requests.session << 32))
    until = np.full(len(keys) + 1, -np.inf)
    np.maximum.at(until, group, np.nan_to_num(totals.until[known], nan=np.inf))
    resumed = requests.dated & (requests.time > until[of_request])
    of_request = np.where(resumed, -1, of_request)
    return of_request, np.bincount(group, getattr(totals, kind)[known]).astype(np.float64)


def count_tokens(evidence: Evidence, sessions: Flags | None = None) -> Tokens:
    chosen = sessions is None or sessions[evidence.requests.session]

    def total(kind: str) -> int | None:
        group, totals = session_totals(evidence, kind, sessions)
        counts = np.concatenate([getattr(evidence.requests, kind)[(group < 0) & chosen], totals])
        return None if np.isnan(counts).all() else int(np.nansum(counts))

    return Tokens(*map(total, TOKEN_KINDS))


def tool_use(evidence: Evidence, sizes: Sizes, plans: Plans) -> list[ToolUse]:
    """Every tool offered or called, most called first."""
    deferred: dict[int, bool] = {}
    if plans.setup is not None and plans.current is not None:
        setup = evidence.setups[plans.setup]
        deferred = {
            int(t): bool(share) for t, share in zip(setup.tools, setup.deferred, strict=True) if share in (0, 1)
        }
    return _counted(evidence, lambda index: (sizes.figure(index), deferred.get(index), bool(plans.offered[index])))


def tool_use_of_all(evidence: Evidence, cohorts: list[CohortResult]) -> list[ToolUse]:
    """Calls are those of all the traffic, and the setup is the lead cohort's."""
    sizes = {use.name: use.definition_tokens for cohort in cohorts[::-1] for use in cohort.tools}
    lead = {use.name: use for use in cohorts[0].tools}

    def describe(index: int) -> tuple[Figure | None, bool | None, bool]:
        name = evidence.tools[index].name
        return sizes.get(name), lead[name].deferred if name in lead else None, name in lead and lead[name].in_catalog

    return _counted(evidence, describe)


def _counted(evidence: Evidence, describe: Callable[[int], tuple[Figure | None, bool | None, bool]]) -> list[ToolUse]:
    """`describe` gives a tool's size, whether it is deferred, and whether it is offered."""
    calls, count = evidence.calls, len(evidence.tools)
    called = np.bincount(calls.tool, minlength=count).tolist()
    judged = np.bincount(calls.tool, ~np.isnan(calls.failed), count).tolist()
    failed = np.bincount(calls.tool, calls.failed == 1, count).tolist()
    pairs = columns.unique(evidence.requests.session[calls.request] << 32 | calls.tool)
    reached = np.bincount(pairs & 0xFFFFFFFF, minlength=count).tolist()
    uses = [
        ToolUse(
            name=tool.name,
            calls=called[index],
            sessions=reached[index],
            definition_tokens=size,
            failed=int(failed[index]) if judged[index] or not called[index] else None,
            deferred=deferred,
            in_catalog=offered,
            kind=tool.kind,
            pin_unit=tool.unit,
            server=tool.server,
            member=tool.member,
        )
        for index, tool in enumerate(evidence.tools)
        if is_counted(tool)
        for size, deferred, offered in [describe(index)]
    ]
    return sorted(uses, key=lambda use: (-use.calls, -use.sessions, use.name))
