"""The tasks and tools that got worse, which a total can hide."""

from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.decision import NOTABLE_FALL_IN_USE, Decision, Samples
from toolpin_analysis.model.comparison import Kind, Regression
from toolpin_analysis.model.evidence import Flags, Ints, Texts
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.shares import chances_of_falls


class _Chances(NamedTuple):
    """That any task, or any tool, would fall as far by luck."""

    worth_a_look: float
    clear: float


# What is read again and again gets many more tries.
_AT_ONE_LOOK, _AT_ANY_LOOK = _Chances(0.1, 0.01), _Chances(0.005, 0.0005)
_MOST_NAMED = 10
_MOST_TASKS = 2000  # those with the most outcomes


def find_regressions(
    tasks: Texts, samples: Samples, layout: Layout, decision: Decision, drop: float
) -> list[Regression]:
    """The clear ones first, then by the size of the fall. A task counts from a fall of `drop`."""
    counted, limits = layout.counted, _AT_ANY_LOOK if layout.confidence.sequential else _AT_ONE_LOOK
    found = _fallen_tools(samples, layout.treated, counted, decision, limits.worth_a_look)
    if decision.has_outcomes[-1]:
        judged = counted & ~np.isnan(samples.success) & tasks.astype(np.bool_)
        found += _fallen_tasks(tasks[judged], samples.success[judged] == 1, layout.treated[judged], drop, limits)
    found.sort(key=lambda r: (not r.clear, r.treatment / r.treatment_of - r.control / r.control_of, r.name))
    return found[:_MOST_NAMED]


def _fallen_tasks(tasks: Texts, success: Flags, treated: Flags, drop: float, limits: _Chances) -> list[Regression]:
    names, task = np.unique(tasks.astype(np.str_), return_inverse=True)
    hits, trials = (
        np.array([np.bincount(task[among & arm], minlength=len(names)) for arm in (~treated, treated)])
        for among in (success, np.ones_like(success))
    )
    tested = np.argsort(-trials.min(axis=0), kind="stable")[:_MOST_TASKS]
    tested = tested[trials.min(axis=0)[tested] > 0]
    names, hits, trials = names[tested], hits[:, tested], trials[:, tested]
    chance, rates = chances_of_falls(hits, trials), hits / trials
    return [
        _regression("task", str(names[each]), hits[:, each], trials[:, each], bool(chance[each] < limits.clear))
        for each in np.flatnonzero((chance < limits.worth_a_look) & (rates[0] - rates[1] > drop))
    ]


def _fallen_tools(
    samples: Samples, treated: Flags, counted: Flags, decision: Decision, chance: float
) -> list[Regression]:
    arms = [counted & ~treated, counted & treated]
    if not samples.tools or not all(arm.any() for arm in arms):
        return []
    hits = np.array([[(used & arm).sum() for used in samples.tools.values()] for arm in arms])
    trials = np.ones_like(hits) * [[arm.sum()] for arm in arms]
    rates = hits / trials
    suspect = (chances_of_falls(hits, trials) < chance) & (rates[1] <= (1 - NOTABLE_FALL_IN_USE) * rates[0])
    return [
        _regression("tool", name, hits[:, each], trials[:, each], bool(decision.fallen[name][-1]))
        for each, name in enumerate(samples.tools)
        if suspect[each] or decision.fallen[name][-1]
    ]


def _regression(kind: Kind, name: str, hits: Ints, trials: Ints, clear: bool) -> Regression:
    (control, treatment), (control_of, treatment_of) = hits.tolist(), trials.tolist()
    return Regression(
        kind=kind,
        name=name,
        control=control,
        control_of=control_of,
        treatment=treatment,
        treatment_of=treatment_of,
        clear=clear,
    )
