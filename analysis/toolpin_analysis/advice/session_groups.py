"""Sessions that have no task label, but fall into clear groups by the tools that they use."""

import numpy as np

from toolpin_analysis.model.evidence import Flags, Texts
from toolpin_analysis.replay.forecast import Forecast

_MOST_TOOLS = 60  # the most used; more would only take longer
_TOGETHER = 0.4  # the correlation between two tools' use that puts them in one group
_CLEAR = 0.8  # the share of the grouped tools' uses that must be in their own group's sessions


def clear_groups(forecast: Forecast, fewest: int) -> Texts | None:
    """By session: the name of the leading tool of its group, or None. There are at least two groups of `fewest`."""
    replay, lookups = forecast.replay, forecast.replay.lookups
    session, tool = replay.loader.session[lookups.item_lookup], lookups.item_tool
    needed = lookups.item_needed & forecast.plans.pinnable[tool] & forecast.judged[session]
    users = np.bincount(tool[needed], minlength=len(forecast.plans.tools))
    tools = np.argsort(-users, kind="stable")[: min(_MOST_TOOLS, int((users >= fewest / 2).sum()))]
    uses = np.zeros((len(forecast.judged), len(tools)), np.bool_)
    for column, each in enumerate(tools):
        uses[session[needed & (tool == each)], column] = True
    members = _used_together(uses[forecast.judged])
    if len(members) < 2:
        return None
    counts = uses.astype(np.float64) @ members.T  # NumPy multiplies matrices of integers slowly.
    group = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
    large = np.bincount(group[group >= 0], minlength=len(members)) >= fewest
    if large.sum() < 2 or counts.max(axis=1).sum() < _CLEAR * counts.sum():
        return None
    leaders = [forecast.plans.tools[tools[own.argmax()]].name for own in members]
    names: Texts = np.array([*np.where(large, np.array(leaders, object), np.array(None)), None], object)[group]
    return names


def _used_together(uses: Flags) -> Flags:
    """One row for each set of two or more tools whose use goes together. A tool that all sessions use is in none."""
    centred = uses - uses.mean(axis=0)
    size = np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    linked = (centred.T @ centred) / np.outer(size, size) >= _TOGETHER
    # A tool that two groups share is linked to both, so each set takes only what is linked to its leading tool.
    free, sets = np.ones(len(size), np.bool_), []
    for leader in np.argsort(linked.sum(axis=1), kind="stable"):
        if free[leader] and (own := linked[leader] & free).sum() > 1:
            sets.append(own)
            free = free & ~own
    return np.array(sets, np.bool_).reshape(len(sets), len(size))
