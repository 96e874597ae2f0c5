"""Signs that a cheaper setup is cheaper because less work gets done."""

import numpy as np

from toolpin_analysis.comparison import FallenUse
from toolpin_analysis.evidence import Evidence, Flags, Floats, Ints

EMPTY_OUTPUT_TOKENS = 5  # a reply with no content still bills its end-of-turn tokens
FALSE_ALARM_RATE = 0.05
NOTABLE_FALL = 0.25
MIN_SESSIONS_USED = 5
MAX_FALLEN = 10


def sessions_per_tool(session: Ints, tool: Ints, tools: int) -> Ints:
    return np.bincount(np.unique(session * tools + tool) % max(tools, 1), minlength=tools)


def ended_empty(evidence: Evidence) -> Flags:
    """By session: it was answered, and holds no search, no call and next to no output. Unknown output is not empty."""
    requests = evidence.requests
    answered = ~requests.error.astype(np.bool_)
    active = answered & ~(requests.output <= EMPTY_OUTPUT_TOKENS)
    active[evidence.calls.request] = active[evidence.searches.request] = True
    was_answered, was_active = (
        np.bincount(requests.session, flags, len(evidence.sessions)) for flags in (answered, active)
    )
    empty: Flags = (was_answered > 0) & (was_active == 0)
    return empty


def became_more_common(flags: Flags, before: Flags, after: Flags) -> bool:
    """Whether more sessions are flagged after a change than chance explains."""
    if flags[after].mean() <= flags[before].mean():
        return False
    unflagged_before, unflagged_after = (np.array([(group & ~flags).sum()]) for group in (before, after))
    return bool(_chance_of_fall(unflagged_before, unflagged_after, before, after)[0] < FALSE_ALARM_RATE)


def fallen_use(evidence: Evidence, newly_deferred: Flags, before: Flags, after: Flags) -> list[FallenUse]:
    """The newly deferred tools that clearly fewer sessions call, the largest fall first."""
    session, tool = evidence.requests.session[evidence.calls.request], evidence.calls.tool
    used_before, used_after = (
        sessions_per_tool(session[group[session]], tool[group[session]], len(evidence.tools))
        for group in (before, after)
    )
    share_before, share_after = used_before / before.sum(), used_after / after.sum()
    watched = newly_deferred & (used_before >= MIN_SESSIONS_USED)
    fell = np.flatnonzero(watched & (share_after <= (1 - NOTABLE_FALL) * share_before))
    if not len(fell):
        return []
    # The allowance is shared among the tools watched, or a large catalog would always raise an alarm.
    fell = fell[_chance_of_fall(used_before[fell], used_after[fell], before, after) < FALSE_ALARM_RATE / watched.sum()]
    return [
        FallenUse(
            tool=evidence.tools[index].name,
            sessions_before=int(used_before[index]),
            sessions_after=int(used_after[index]),
            share_before=float(share_before[index]),
            share_after=float(share_after[index]),
        )
        for index in fell[np.argsort((share_after - share_before)[fell], kind="stable")][:MAX_FALLEN]
    ]


def _chance_of_fall(count_before: Ints, count_after: Ints, before: Flags, after: Flags) -> Floats:
    """Fisher's exact test, one-sided."""
    from scipy.stats import hypergeom

    chance: Floats = hypergeom.cdf(count_after, before.sum() + after.sum(), count_before + count_after, after.sum())
    return chance
