"""How far a rollout has come: the recent sessions that already run the advised setup."""

import numpy as np

from toolpin_analysis.model.advice import Adoption
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.times import moment_of

_RECENT_SECONDS = 24 * 3600
_FEWEST_SESSIONS = 20


def adoption_of(evidence: Evidence, plans: Plans, advised: Plan | None) -> Adoption | None:
    """Over the last day of traffic, or the last 20 sessions if those are more. Only those that show a setup count."""
    shows_setup = np.array([plan is not None for plan in plans.of_setup] + [False])[plans.session_setup]
    if advised is None or not shows_setup.any():
        return None
    began = np.sort(evidence.sessions.began[shows_setup])
    since = min(began[-1] - _RECENT_SECONDS, began[-_FEWEST_SESSIONS:][0])
    recent = shows_setup & (evidence.sessions.began >= since)
    first = moment_of(evidence.sessions.began[recent].min())
    return Adoption(first, int(recent.sum()), int((recent & plans.sessions_on(advised)).sum()))
