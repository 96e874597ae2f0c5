"""How long an undecided experiment still has to run, and whether it can finish at all."""

import math

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.comparison.judging import Judgement
from toolpin_analysis.comparison.trade_offs import may_prove_cheaper
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.evidence import Floats
from toolpin_analysis.model.times import DAY

_WEEK = 7 * DAY
_SHORTEST_SPAN = 3600  # Less traffic than this says nothing about a day.
_FEWEST_NEEDED = 10


def daily_sessions(began: Floats, now: float) -> float | None:
    """The pace of the last week. Traffic that spans less than a day is taken to be one day's."""
    recent = began[began > now - _WEEK]
    if not len(recent) or np.ptp(began) < _SHORTEST_SPAN:
        return None
    return len(recent) * DAY / float(np.clip(now - began.min(), DAY, _WEEK))


def sessions_needed(judgement: Judgement, share: float, min_sessions: int) -> int | None:
    """About how many more at that share, in both arms together, if the figures stay as they are."""
    decision = judgement.decision
    if judgement.cause == "few_sessions":
        # So few sessions say nothing about the noise, so this is only what it takes to reach the minimum.
        working = np.array([arm.sessions - arm.empty for arm in (judgement.control, judgement.treatment)])
        more = float(((min_sessions - working) / [1 - share, share]).max())
    elif judgement.cause == str(decision.cause[-1]) and (growth := decision.growth_needed()):
        # A session adds share * (1 - share) to the size on which the ranges depend.
        more = (growth - 1) * float(decision.calls.size[-1]) / (share * (1 - share))
    else:
        return None
    return max(int(float(f"{more:.2g}")), _FEWEST_NEEDED)


def with_outlook(found: Experiment, judgement: Judgement, pace: float | None, window_days: int | None) -> Experiment:
    """`pace` is in sessions a day. Sessions older than `window_days` no longer count, so time is limited."""
    if found.status != "measuring" or found.same_tools or found.min_sessions is None:
        return found
    if found.cause == "trade_off":
        return replace(found, can_finish=None if may_prove_cheaper(judgement) else False)
    assigned = found.control.assigned + found.treatment.assigned
    share = found.share or float(np.clip(found.treatment.assigned / assigned, 0.01, 0.99))
    needed, at_even_share = (sessions_needed(judgement, each, found.min_sessions) for each in (share, 0.5))
    if needed is None or at_even_share is None:
        # A doubt about one task is settled by that task's own sessions, of which this knows nothing.
        return replace(found, can_finish=None if judgement.cause == "task_unsure" else False)
    if pace is None or window_days is None:
        return replace(found, sessions_needed=needed)
    kept = pace * window_days
    # At an even share, new sessions are worth more than the old ones that they push out of the window.
    worth_so_far = 4 * float(np.nan_to_num(judgement.decision.calls.size[-1]))
    can_finish, could_finish = assigned + needed <= kept, worth_so_far + at_even_share <= kept
    sooner = could_finish and share < 0.5 and math.ceil(at_even_share / pace) < math.ceil(needed / pace)
    return replace(
        found,
        sessions_needed=needed,
        days_needed=math.ceil(needed / pace) if can_finish else None,
        days_at_even_share=math.ceil(at_even_share / pace) if sooner else None,
        can_finish=can_finish,
    )
