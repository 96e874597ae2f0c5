"""How often an agent's sessions succeed, by setup and by task."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

import numpy as np

from toolpin_analysis.comparison.arms import label_of
from toolpin_analysis.model.comparison import Success, SuccessRate
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.plans import Plans
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.stats.ranges import Z90, tidy
from toolpin_analysis.stats.shares import share_bounds

_MOST_SETUPS, _MOST_TASKS = 12, 50
_Key = TypeVar("_Key", bound=Hashable)


def success_of(evidence: Evidence, policy: Policy) -> Success | None:
    sessions = evidence.sessions
    judged = ~np.isnan(sessions.success)
    if not judged.any():
        return None
    succeeded = (sessions.success[judged] == 1).tolist()
    plans = [*Plans(evidence, policy).of_setup, None]
    setups = _tally((plans[setup] for setup in sessions.setup[judged].tolist()), succeeded)
    tasks = sorted(_tally(sessions.task[judged].tolist(), succeeded), key=lambda row: (row[2] - row[1], row[0]))
    return Success(
        outcomes=len(succeeded),
        successes=sum(succeeded),
        by_setup=[_rate(label_of(evidence, plan), *counts) for plan, *counts in setups[:_MOST_SETUPS]],
        by_task=[_rate(*row) for row in tasks[:_MOST_TASKS]],
    )


def _tally(keys: Iterable[_Key | None], succeeded: list[bool]) -> list[tuple[_Key, int, int]]:
    """Each known key with its outcomes and successes, the most outcomes first."""
    pairs = [(key, success) for key, success in zip(keys, succeeded, strict=True) if key is not None]
    successes = Counter(key for key, success in pairs if success)
    return [(key, count, successes[key]) for key, count in Counter(key for key, _ in pairs).most_common()]


def _rate(name: str, outcomes: int, successes: int) -> SuccessRate:
    rate = successes / outcomes
    low, high = share_bounds(np.array([rate]), np.array([float(outcomes)]), Z90)
    return SuccessRate(name, outcomes, successes, Figure(tidy(rate), tidy(low[0]), tidy(high[0]), "measured"))
