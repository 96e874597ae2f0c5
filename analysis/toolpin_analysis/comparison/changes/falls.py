"""Success that fell, and has stayed down, where no change was found to have done it."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.changes.effects import Effects
from toolpin_analysis.comparison.changes.locating import CLEARLY_BETTER, fit_of_steps, has_recovered
from toolpin_analysis.comparison.changes.moments import Line
from toolpin_analysis.comparison.changes.sides import LONGEST_SECONDS
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.model.changes import Change, Harm
from toolpin_analysis.model.evidence import Flags, Ints
from toolpin_analysis.model.times import moment_of

_WORTH_JUDGING = 20.0  # A step with a lower G could never pass the comparison.
_SESSIONS_A_TRY = 10  # The moment was chosen for looking worst, so each stretch this long counts as a comparison.


class Fall(NamedTuple):
    at: datetime
    harm: Harm
    near: list[Change]  # These came about then, and none of them can be shown to be the cause.


def find_fall(line: Line, study: Study, ended: Flags, changes: list[Change]) -> Fall | None:
    """`changes` are the cohort's own."""
    sessions = line.sessions[line.own]
    every = study.evidence.sessions
    sessions = sessions[every.known[sessions] & ~np.isnan(every.success[sessions])]
    comparisons = max(len(sessions) // _SESSIONS_A_TRY, 1)
    while len(sessions) and (fit := fit_of_steps(every.success[sessions], of_shares=True)).max() > _WORTH_JUDGING:
        place, began = int(fit.argmax()), every.began[sessions]
        plausible = np.flatnonzero(fit > fit.max() - CLEARLY_BETTER)
        first, last = began[plausible[0] - 1], began[plausible[-1]]
        near = [change for change in changes if any(first - 1 <= moment <= last for moment in _moments(change))]
        explained = any(change.harms for change in near)
        if (
            not explained
            and began[-1] - began[place] <= LONGEST_SECONDS
            and (harm := _lasting_fall(study, sessions, place, ended, comparisons))
        ):
            return Fall(moment_of(began[place]), harm, near)
        sessions = sessions[place:]
    return None


def _moments(change: Change) -> list[float]:
    return [each.timestamp() for each in (change.at, change.rolled_back_at) if each]


def _lasting_fall(study: Study, sessions: Ints, place: int, ended: Flags, comparisons: int) -> Harm | None:
    success = study.evidence.sessions.success[sessions]
    if success[place:].mean() >= success[:place].mean():
        return None
    harms = Effects(study, sessions, np.arange(len(sessions)) >= place, ended[sessions], [], comparisons).harms()
    harm = next((each for each in harms if each.code == "success"), None)
    if harm is None or has_recovered(success[place:], (harm.before, harm.before_of), (harm.after, harm.after_of)):
        return None
    return harm
