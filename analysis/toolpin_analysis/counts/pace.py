"""How many sessions an agent has in a week, and whether it still has any."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Floats
from toolpin_analysis.model.times import DAY
from toolpin_analysis.stats.strays import near_the_rest

_LONGEST_PAUSE = 3 * DAY  # a weekend at the edge of the window is not the agent starting or stopping


@dataclass(frozen=True)
class Window:
    """The time of the analysis, and the period asked for if any, in epoch seconds."""

    now: float
    since: float | None = None
    until: float | None = None
    # With no period, the input is a snapshot of unknown age, and its latest request stands for the present.
    latest: float | None = None

    @property
    def end(self) -> float:
        return self.now if self.until is None else min(self.until, self.now)


@dataclass(frozen=True)
class Pace:
    weekly_sessions: float | None  # None with under a day of dated traffic, or once stopped
    stopped: bool


def measure_pace(evidence: Evidence, window: Window) -> Pace:
    requests = evidence.requests
    if requests.dated.mean() < 0.5:
        return Pace(None, False)
    # A stray time must neither stretch the period nor keep a stopped agent alive.
    regular = requests.dated & near_the_rest(requests.time, evidence.sessions.began, 0.25, DAY)
    times = np.sort(requests.time[regular if regular.any() else requests.dated])
    first, last = float(times[0]), min(float(times[-1]), window.now)
    if has_stopped(times, window):
        return Pace(None, True)
    if last - first < DAY:
        return Pace(None, False)
    if window.since is not None:
        first = window.since if first - window.since < _LONGEST_PAUSE else first
        last = max(window.end, last) if window.end - last < _LONGEST_PAUSE else last
    sessions = int(np.count_nonzero(np.bincount(requests.session, regular | ~requests.dated)))
    return Pace(sessions * 7 * DAY / (last - first), False)


def has_stopped(times: Floats, window: Window) -> bool:
    """`times` are those of requests, sorted."""
    present = window.end if window.since is not None else window.latest
    if present is None or not len(times):
        return False
    return bool(present - min(times[-1], window.now) > max(_LONGEST_PAUSE, 2 * np.diff(times).max(initial=0)))
