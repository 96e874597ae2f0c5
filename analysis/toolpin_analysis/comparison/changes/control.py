"""Which sessions a change is judged on: beside a control of the same time, or else against what came before."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.observed import cut_off, has_ended
from toolpin_analysis.model.evidence import Evidence, Flags, Ints
from toolpin_analysis.model.verification import Design
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.periods import settled, steady_periods

_DAY = 86_400
# A control counts if it ran beside this share of the later setup's sessions, or for this many times min_sessions.
# Less is the overlap of a rolling deployment, on which nothing would ever be decided.
_SHARE_BESIDE, _AMPLE = 0.25, 5
_STRAGGLERS = 0.02  # the share of sessions that may keep a setup that was rolled back


class Control(NamedTuple):
    design: Design
    layout: Layout
    open_sessions: int
    rolled_back_at: datetime | None


def choose_control(evidence: Evidence, before: Flags, after: Flags, min_sessions: int, now: float) -> Control:
    sessions = evidence.sessions
    either = (before | after) & sessions.known
    since = either & (np.arange(len(after)) >= after.argmax())
    period = np.zeros(len(after), np.int64)
    period[since] = 1 + steady_periods(after[since])
    counts = np.array([np.bincount(period[either & side], minlength=period.max() + 1) for side in (before, after)])
    controls, treated = counts[:, counts.all(axis=0)].sum(axis=1)
    beside = controls >= min(min_sessions, treated) > 0 and treated >= _SHARE_BESIDE * counts[1].sum()

    counted, ended = np.zeros_like(either), has_ended(evidence, now) & ~cut_off(evidence, before)
    counted[either] = settled(ended[either], after[either])
    first_look = (~counted).astype(np.int64)
    if beside or min(controls, treated) >= _AMPLE * min_sessions:
        design: Design = "concurrent"
        layout = Layout(after, period, first_look)
    else:
        day = (sessions.began // _DAY).astype(np.int64)
        design, layout = "observed", Layout(after, np.zeros_like(period), first_look, day=day)
    return Control(design, layout, int((either & ~counted).sum()), _rollback(evidence, period, counts))


def _rollback(evidence: Evidence, period: Ints, counts: Ints) -> datetime | None:
    """When the last period began, if the later setup has no part in it."""
    if period.max() < 2 or counts[1, -1] > _STRAGGLERS * counts[0, -1] * (counts[1, -2] > counts[0, -2]):
        return None
    return datetime.fromtimestamp(int(evidence.sessions.began[period.argmax()]), UTC)
