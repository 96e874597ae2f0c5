"""The tasks and tools that got worse, which a total can hide."""

from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.decision import GROSS, NOTABLE_FALL_IN_USE, SUSPECT_ALPHA, Decision
from toolpin_analysis.comparison.samples import Rules, Samples
from toolpin_analysis.model.comparison import Kind, Regression
from toolpin_analysis.model.evidence import Ints, Texts
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.shares import chances_of_falls


class _Chances(NamedTuple):
    """Limits on the chance that any task, or any tool, would fall as far by luck."""

    worth_a_look: float
    clear: float


# What is read again and again gets many more tries.
_AT_ONE_LOOK, _AT_ANY_LOOK = _Chances(0.1, 0.01), _Chances(0.005, 0.0005)
_MOST_NAMED = 10  # of each kind
_MOST_TASKS = 2000  # those with the most outcomes


class TaskFalls(NamedTuple):
    named: list[Regression]
    suspect: list[Regression]  # these and a few more, any of which holds a good result back
    harmful: bool


def fallen_tasks(tasks: Texts, samples: Samples, layout: Layout, rules: Rules) -> TaskFalls:
    """A task counts from a fall of `max_success_drop`."""
    judged = layout.counted & ~np.isnan(samples.success) & tasks.astype(np.bool_)
    if np.isnan(samples.outcome[judged]).all():
        return TaskFalls([], [], False)
    success, treated = samples.success[judged] == 1, layout.treated[judged]
    names, task = np.unique(tasks[judged].astype(np.str_), return_inverse=True)
    hits, trials = (
        np.array([np.bincount(task[among & arm], minlength=len(names)) for arm in (~treated, treated)])
        for among in (success, np.ones_like(success))
    )
    tested = np.argsort(-trials.min(axis=0), kind="stable")[:_MOST_TASKS]
    tested = tested[trials.min(axis=0)[tested] > 0]
    names, hits, trials = names[tested], hits[:, tested], trials[:, tested]
    chance, rates, limits = chances_of_falls(hits, trials), hits / trials, _limits(layout)
    fall = rates[0] - rates[1]
    fell = fall > rules.max_success_drop
    shared_chance = chance * rules.comparisons
    # The test knows nothing of how days differ, so across days only a gross fall is sure.
    is_sure = fell & (fall > GROSS) if layout.day is not None else fell

    def under(limit: float) -> list[Regression]:
        clear = is_sure & (shared_chance < limits.clear)
        chosen = np.flatnonzero(fell & (chance < limit))
        return [_regression("task", str(names[n]), hits[:, n], trials[:, n], bool(clear[n])) for n in chosen]

    harmful = bool((is_sure & (shared_chance < _AT_ANY_LOOK.clear)).any())
    return TaskFalls(under(limits.worth_a_look), under(SUSPECT_ALPHA), harmful)


def worst_first(tasks: list[Regression], tools: list[Regression]) -> list[Regression]:
    """The clear ones first, then by the size of the fall."""

    def rank(each: Regression) -> tuple[bool, float, str]:
        return not each.clear, each.treatment / each.treatment_of - each.control / each.control_of, each.name

    return sorted([*sorted(tasks, key=rank)[:_MOST_NAMED], *sorted(tools, key=rank)[:_MOST_NAMED]], key=rank)


def _limits(layout: Layout) -> _Chances:
    return _AT_ANY_LOOK if layout.confidence.sequential else _AT_ONE_LOOK


def fallen_tools(samples: Samples, layout: Layout, decision: Decision) -> list[Regression]:
    arms, chance = [layout.counted & ~layout.treated, layout.counted & layout.treated], _limits(layout).worth_a_look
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
