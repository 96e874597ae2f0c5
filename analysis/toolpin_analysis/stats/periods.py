"""What the passing of time does to a comparison."""

import numpy as np

from toolpin_analysis.stats import shares
from toolpin_analysis.stats.arrays import Flags, Floats, Ints

# Standard errors that show a change of share. A steady share passes this somewhere in under 1 series of 100.
_CHANGE_OF_SHARE = 4.0
_MOST_PERIODS = 64
# Unfinished units of a group that may be passed over: the larger of a number and a share.
_FEW_OPEN, _OPEN_SHARE = 2, 0.02
# Until there are days enough to tell, a day's level is taken to vary by a tenth. That guess weighs as much as two days.
_ASSUMED_DRIFT, _ASSUMED_DAYS = 0.1, 2
# Set by simulation, so that four weeks of looks at days that vary by a fifth stay under 5% of false calls.
_DRIFT_REACH = 3.5
# A silence must last this many times the longest earlier one and a day, after enough days to show the earlier ones.
_LONGER_SILENCE, _FEWEST_DAYS_BEFORE = 3, 5
_NEARLY_NONE = 0.1  # This is a share of the earlier level.


def steady_periods(treated: Flags) -> Ints:
    """By unit in order of time: a number that rises wherever the treated share changed (binary segmentation)."""
    starts = np.zeros(len(treated), np.int64)
    spans = [(0, len(treated))]
    for first, end in spans:
        if end - first < 2 or len(spans) > 2 * _MOST_PERIODS:
            continue
        hits, before = np.cumsum(treated[first:end], dtype=np.float64), np.arange(1.0, end - first)
        after = end - first - before
        gap = np.abs(shares.gap_in_errors(hits[:-1] / before, before, (hits[-1] - hits[:-1]) / after, after))
        if gap.max() > _CHANGE_OF_SHARE:
            cut = first + int(gap.argmax()) + 1
            starts[cut] = 1
            spans += [(first, cut), (cut, end)]
    return np.cumsum(starts)


def settled(ended: Flags, treated: Flags, earlier: Ints | None = None) -> Flags:
    """Along the last axis, in order of their start: the ended units from the time of which nearly all have ended.

    Of the latest units only the quick ones have ended, and a group with slower ones would show its best side.
    `earlier` counts each group's units from before these, all of which have ended.
    """
    place = np.arange(1, ended.shape[-1] + 1, dtype=np.int32)
    few_open = np.ones_like(ended)
    for group, before in zip((~treated, treated), (0, 0) if earlier is None else earlier, strict=True):
        allowed = np.maximum(_FEW_OPEN, _OPEN_SHARE * (before + np.cumsum(group))).astype(np.int32)
        few_open &= np.cumsum(~ended & group, axis=-1, dtype=np.int32) <= allowed
    counted: Flags = ended & (place <= (place * few_open).max(axis=-1, keepdims=True, initial=0))
    return counted


def fell_silent(flags: Flags, treated: Flags, day: Ints) -> bool:
    """Whether something all but stopped, for far longer than it ever had. Days that differ cannot explain that."""
    (earlier, days_before), (later, _) = (_longest_silence(flags[side], day[side]) for side in (~treated, treated))
    if days_before < _FEWEST_DAYS_BEFORE or later < _LONGER_SILENCE * (earlier + 1):
        return False
    return bool(flags[treated].mean() <= _NEARLY_NONE * flags[~treated].mean())


def _longest_silence(flags: Flags, day: Ints) -> tuple[int, int]:
    """The most days in a row with no flag, and the number of days. Only days that have units count."""
    heard = np.bincount(np.unique(day, return_inverse=True)[1], flags)
    return int(np.diff([-1, *np.flatnonzero(heard), len(heard)]).max() - 1), len(heard)


def drift(values: Floats, treated: Flags, day: Ints, of_shares: bool) -> float:
    """How far apart two groups may lie only because they ran on different days. Zero if they share their days alike."""
    if treated.all() or not treated.any():
        return 0.0
    day = np.unique(day, return_inverse=True)[1]
    days = int(day.max()) + 1
    count, total = (np.bincount(treated * days + day, each, 2 * days).reshape(2, days) for each in (None, values))
    size = count.sum(axis=1, keepdims=True)
    mean, level = total / np.maximum(count, 1), total.sum(axis=1, keepdims=True) / size
    cells = int((count > 0).sum())
    within = ((values - mean[treated * 1, day]) ** 2).sum() / max(len(values) - cells, 1)
    # The variance between days, by the method of moments.
    spread = (size[:, 0] - (count**2).sum(axis=1) / size[:, 0]).sum()
    between = max((count * (mean - level) ** 2).sum() - (cells - 2) * within, 0) / max(spread, 1)
    whole_days = float((size[:, 0] ** 2 / (count**2).sum(axis=1) - 1).sum())
    scale = min(values.mean(), 1 - values.mean()) if of_shares else abs(values.mean())
    variance = (whole_days * between + _ASSUMED_DAYS * (_ASSUMED_DRIFT * scale) ** 2) / (whole_days + _ASSUMED_DAYS)
    return _DRIFT_REACH * float(np.sqrt(variance * (np.diff(count / size, axis=0) ** 2).sum()))
