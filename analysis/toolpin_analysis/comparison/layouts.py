"""Which sessions are held against which. Sessions are in the order they began, except for two runs."""

import numpy as np

from toolpin_analysis.model.evidence import Flags, Floats, Ints, Texts
from toolpin_analysis.model.times import DAY
from toolpin_analysis.stats.confidence import ONE_LOOK
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.periods import settled, steady_periods

_FEWEST_PAIRS = 10  # With fewer tasks, how they differ from each other cannot be told.
_RUNS_TO_STRATIFY = 4


def side_by_side(treated: Flags, ended: Flags, looks: int = 1, periods: Ints | None = None) -> Layout:
    """For groups that ran at the same time. They are compared within periods of a steady share, found if not given."""
    counted = settled(ended, treated)
    total = max(int(counted.sum()), 1)
    looks = min(total, looks)
    first_look = np.where(counted, (np.cumsum(counted) * looks - 1) // total, looks)
    return Layout(treated, steady_periods(treated) if periods is None else periods, first_look, looks)


def in_turn(treated: Flags, ended: Flags, began: Floats) -> Layout:
    """For a group that followed the other. The ranges widen by how much one day differs from the next."""
    first_look = (~settled(ended, treated)).astype(np.int64)
    return Layout(treated, np.zeros_like(first_look), first_look, day=(began // DAY).astype(np.int64))


def by_task(treated: Flags, tasks: Texts) -> tuple[Layout, int]:
    """For two finished runs, which are looked at once. It also gives the number of tasks that they are paired by."""
    named = tasks.astype(np.bool_)
    task = np.unique(np.where(named, tasks, ""), return_inverse=True)[1]
    in_both = np.intersect1d(task[named & treated], task[named & ~treated])
    pairs, paired_sessions = len(in_both), int(np.isin(task, in_both).sum())
    too_thin = pairs < _FEWEST_PAIRS and paired_sessions < _RUNS_TO_STRATIFY * pairs
    if too_thin or 2 * paired_sessions <= len(task):
        task, pairs = np.zeros_like(task), 0
    return Layout(treated, task, np.zeros_like(task), 1, ONE_LOOK, paired=pairs >= _FEWEST_PAIRS), pairs
