"""Pins of their own for each task, where one set cannot serve them all."""

from collections import Counter
from dataclasses import replace

from toolpin_analysis.advice.margins import clearly_better, surely_better
from toolpin_analysis.advice.pins import PinSearch
from toolpin_analysis.model.advice import TaskPins
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast

MOST_TASKS = 12  # each takes a search for pins


def best_by_task(forecast: Forecast, policy: AgentPolicy, shared: Plan, standing: Plan | None = None) -> Plan:
    """`shared`, with other pins for each task that gains by them even after paying for a cached prefix of its own.

    The pins that a task has in `standing` yield only to clearly better ones.
    """
    own: dict[str, frozenset[int]] = {}
    tasks = _common_tasks(forecast, policy)
    for task in tasks:
        alone = forecast.among(forecast.replay.tasks == task)
        best = PinSearch(alone, policy, forecast.plans.tool_units, shared.namespaces).best()
        if standing and task in standing.task_pins:
            held = replace(best, pins=standing.task_pins[task])
            if forecast.plans.allows(policy, held) and not clearly_better(alone, best, held):
                best = held
        own[task] = best.pins
    # Whether a task keeps its prefix warm depends on who else has those pins, so each is judged among the others.
    plan = shared.with_task_pins(own)
    for task in tasks:
        alone = forecast.among(forecast.replay.tasks == task)
        others = shared.with_task_pins({name: pins for name, pins in own.items() if name != task})
        stands = standing is not None and standing.task_pins.get(task) == own[task]
        if own[task] != shared.pins and not stands and not surely_better(alone, plan, others):
            del own[task]
            plan = others
    return plan if any(pins != shared.pins for pins in own.values()) else shared


def likely_by_task(forecast: Forecast, policy: AgentPolicy, shared: Plan) -> Plan:
    """Near enough to `best_by_task` to tell what labels would be worth, in a fraction of its replays."""
    sessions = {task: forecast.judged & (forecast.replay.tasks == task) for task in _common_tasks(forecast, policy)}
    own = {
        task: PinSearch(forecast.among(its), policy, forecast.plans.tool_units, shared.namespaces).likely_best().pins
        for task, its in sessions.items()
    }
    without, with_own = (forecast.scores(forecast.replay.run(plan)) for plan in (shared, shared.with_task_pins(own)))
    gains = {task: (without - with_own)[its].sum() for task, its in sessions.items()}
    return shared.with_task_pins({task: pins for task, pins in own.items() if pins != shared.pins and gains[task] > 0})


def describe_tasks(forecast: Forecast, plan: Plan, scale: float = 1) -> list[TaskPins]:
    """`scale` is how many sessions each one stands for, where they are a sample."""
    described, plans = [], forecast.plans
    for task, pins in plans.task_pin_names(plan).items():
        own = forecast.replay.tasks == task
        is_new = plan != plans.current and (own & forecast.judged).any()
        saving = forecast.among(own).saving(plan) if is_new else None
        described.append(TaskPins(task, round(int(own.sum()) * scale), pins, saving))
    return sorted(described, key=lambda each: -each.sessions)


def _common_tasks(forecast: Forecast, policy: AgentPolicy) -> list[str]:
    """The largest first. A task that is all the traffic needs no pins of its own."""
    sessions = Counter(forecast.replay.tasks[forecast.judged].tolist())
    if len(sessions) < 2:
        return []
    enough = [task for task, count in sessions.items() if task is not None and count >= fewest_sessions(policy)]
    return sorted(enough, key=lambda task: (-sessions[task], task))[:MOST_TASKS]


def fewest_sessions(policy: AgentPolicy) -> int:
    """For a task to get pins of its own."""
    return max(policy.min_sessions // 2, 2)
