"""Which sessions a change is judged on: beside a control of the same time, or else against what came before."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.changes.moments import Line, Moment
from toolpin_analysis.comparison.changes.series import UNKNOWN
from toolpin_analysis.comparison.layouts import in_turn, side_by_side
from toolpin_analysis.model.changes import Design
from toolpin_analysis.model.evidence import Flags, Floats, Ints, Sessions, Texts
from toolpin_analysis.model.times import DAY
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.periods import steady_periods

LONGEST_SECONDS = 90 * DAY  # No side reaches further from its change.
# A release with no time to gather this many sessions borrows those of the releases after it.
_FOR_A_RELEASE = 150
# A control counts if it ran beside this share of the change's sessions, or for this many times min_sessions.
# Less is the overlap of a rolling deployment, on which nothing would ever be decided.
_SHARE_BESIDE, _AMPLE = 0.25, 5


class _Reach(NamedTuple):
    """A side has at least this much of both. Whole weeks hold every weekday equally."""

    seconds: float
    sessions: int


# Savings are multiplied by every later session, so a change of setup is measured for longer.
_USUAL_REACH, _SETUP_REACH = _Reach(7 * DAY, 300), _Reach(14 * DAY, 1000)


class Sides(NamedTuple):
    places: Ints  # These count along the line, in order.
    treated: Flags
    complete: bool  # No later session will join them.
    wants_since: float  # Traffic from this time on could belong to the earlier side.


def find_sides(line: Line, moment: Moment, walls: Collection[int], sessions: Sessions, now: float) -> Sides:
    """No side crosses one of the `walls`."""
    place, at = moment.place, line.began[moment.place]
    control, treated = _groups(line, moment, sessions)
    reach = _SETUP_REACH if moment.kinds[0] == "setup" else _USUAL_REACH

    earlier = line.began[:place][control[:place]]
    since = min(earlier[-reach.sessions], at - reach.seconds) if len(earlier) >= reach.sessions else -np.inf
    wall = max((each for each in walls if each < place), default=None)
    since = max(since, at - LONGEST_SECONDS)
    first = max(int(np.searchsorted(line.began, since)), wall or 0)

    later = np.flatnonzero(treated)
    until = max(line.began[later[reach.sessions - 1]], at + reach.seconds) if len(later) >= reach.sessions else np.inf
    until = min(until, at + LONGEST_SECONDS)
    ends = [each for each in walls if each > place and each != moment.step.undone]
    if moment.kinds == ["release"] and moment.step.took_over and len(later) >= _FOR_A_RELEASE:
        ends += [max(other.place, later[_FOR_A_RELEASE - 1] + 1) for other in line.moments if other.place > place][:1]
    # A second edit of the same tool ends what can be learnt of the first.
    own = [id(part.values) for part in moment.parts if part.tools and part.kind != "setup"]
    edits = (other for other in line.moments if own and any(id(part.values) in own for part in other.parts))
    ends += [other.place for other in edits if other.place > place][:1]
    if moment.step.undone is not None:
        ends.append(moment.step.undone)
    end = min([int(np.searchsorted(line.began, until, side="right")), *ends])

    places = first + np.flatnonzero((control | treated)[first:end])
    wants_since = since if wall is None else max(since, line.began[wall])
    return Sides(places, treated[places], bool(ends or now > until), float(wants_since))


def _groups(line: Line, moment: Moment, sessions: Sessions) -> tuple[Flags, Flags]:
    """By place: the sessions without the change, and those with it."""
    step, model = moment.step, moment.part("model")
    # The series of a setup leaves out the old model's later sessions, which are the control of a canary.
    values, step = (model.values, model.step) if model else (moment.parts[0].values, step)
    later = np.arange(len(values)) >= moment.place
    known = (values != UNKNOWN) & sessions.known[line.sessions] & (line.own | bool(model))
    exact = bool(model) or not step.took_over or step.undone is not None
    treated = known & later & (values == step.new if exact else values != step.old)
    control = known & np.where(later | moment.divides, values == step.old, values != step.new)
    if not step.took_over and _split_by_task(sessions.task[line.sessions], treated, control & later):
        return known & ~later, known & later
    return control, treated


def _split_by_task(tasks: Texts, treated: Flags, control: Flags) -> bool:
    """A change that only some tasks get is no canary, because the other tasks are not its control."""
    theirs, others = (set(tasks[side].tolist()) - {None} for side in (treated, control))
    return bool(theirs and others) and theirs.isdisjoint(others) and 2 * len(theirs) < treated.sum()


def lay_out(treated: Flags, ended: Flags, began: Floats, min_sessions: int) -> tuple[Design, Layout]:
    first = int(treated.argmax())
    period = np.zeros(len(treated), np.int64)
    period[first:] = 1 + steady_periods(treated[first:])
    counts = np.array([np.bincount(period[side], minlength=period.max() + 1) for side in (~treated, treated)])
    controls, beside = counts[:, counts.all(axis=0)].sum(axis=1)
    enough = controls >= min(min_sessions, beside) > 0 and beside >= _SHARE_BESIDE * counts[1].sum()
    if enough or min(controls, beside) >= _AMPLE * min_sessions:
        return "concurrent", side_by_side(treated, ended, periods=period)
    return "observed", in_turn(treated, ended, began)
