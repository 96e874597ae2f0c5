"""When toolpin stops an experiment by itself. A promoted one is left to the person who promoted it."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from toolpin.rollouts.rollout import Rollout
from toolpin_analysis.model.comparison import Event, Experiment, State, Status

# Late outcomes may cure an invalid experiment, or show it to be harmful. It gets this much time, or this much traffic.
INVALID_FOR = timedelta(hours=1)
_INVALID_TREATED_SESSIONS = 300
_GRAVEST_FIRST: list[Status] = ["harmful", "invalid", "worse", "measuring", "no_difference", "better"]


def gravest(results: list[Experiment]) -> Experiment | None:
    """An experiment that is for every cohort has a result in each, and is no better than the worst."""
    return min(results, key=lambda each: _GRAVEST_FIRST.index(each.status), default=None)


def ended(rollout: Rollout, state: State, now: datetime, shown: Experiment | None, automatic: bool = False) -> Rollout:
    """`shown` is the result on which it ends, where one was looked at."""
    reason, status = (shown.summary, shown.status) if shown else (None, None)
    event = Event(time=now, state=state, automatic=automatic, reason=reason, status=status)
    return replace(rollout, state=state, events=[*rollout.events, event], invalid_since=None)


def guarded(rollout: Rollout, results: list[Experiment], now: datetime) -> Rollout:
    shown = gravest(results)
    if rollout.state != "running" or shown is None:
        return rollout
    if shown.status == "harmful":
        return ended(rollout, "stopped", now, shown, automatic=True)
    if shown.status != "invalid":
        return replace(rollout, invalid_since=None)
    since = rollout.invalid_since or now
    if now - since >= INVALID_FOR or shown.treatment.assigned >= _INVALID_TREATED_SESSIONS:
        return ended(rollout, "stopped", now, shown, automatic=True)
    return replace(rollout, invalid_since=since)
