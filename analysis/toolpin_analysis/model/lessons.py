"""What a cohort's experiments and changes have shown. That outranks a forecast, which cannot see success."""

from dataclasses import dataclass
from typing import NamedTuple

from toolpin_analysis.model.advice import Reason
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.plans import Plan, Plans


class Lesson(NamedTuple):
    plan: Plan
    experiment: Experiment
    what_went_wrong: str = ""  # a clause, if it did harm
    elsewhere: bool = False  # it ran on this model, in another environment


class ChangeLesson(NamedTuple):
    plan: Plan
    change: Change


Harmed = Lesson | ChangeLesson


@dataclass(frozen=True)
class Lessons:
    harmed: tuple[Harmed, ...] = ()  # the latest first
    proved: Lesson | None = None
    overtaken: tuple[Harmed, ...] = ()  # those of `harmed` that came before the proof
    undo: ChangeLesson | None = None  # the setup before a change that still does harm
    standing: tuple[Reason, ...] = ()  # the last change, and how success is going

    def doubting(self, plans: Plans, plan: Plan) -> Harmed | None:
        """A harm that `plan` may repeat, because it is nearer to that setup than to the one in use."""
        if not self.harmed or plans.current is None or plan == plans.current:
            return None
        tasks = _tasks(plan, plans.current, *(each.plan for each in self.harmed))
        loaded = _loaded(plans, plan, tasks)
        step = len(loaded ^ _loaded(plans, plans.current, tasks))
        alike = (each for each in self.harmed if each.plan.search == plan.search)
        return next((e for e in alike if e.plan == plan or len(loaded ^ _loaded(plans, e.plan, tasks)) < step), None)

    def harm_to_tell(self, plans: Plans, candidates: list[Plan]) -> Harmed | None:
        """The harm that holds a candidate back, unless a later experiment has settled what to run."""
        harms = (self.doubting(plans, plan) for plan in candidates)
        return next((harm for harm in harms if harm and harm not in self.overtaken), None)

    def rule_out(self, plans: Plans, plan: Plan) -> bool:
        """Whether it is not even worth another experiment, because it loads no tool that a harmful setup lacked."""
        harm = self.doubting(plans, plan)
        if harm is None:
            return False
        tasks = _tasks(plan, harm.plan)
        return _loaded(plans, plan, tasks) <= _loaded(plans, harm.plan, tasks)


NO_LESSONS = Lessons()


def is_in_use(plans: Plans, plan: Plan) -> bool:
    if plans.current is None or plans.setup is None:
        return False
    tasks = _tasks(plan, plans.current)
    if _loaded(plans, plan, tasks) != _loaded(plans, plans.current, tasks):
        return False
    sent = plans.as_sent[plans.setup]
    return plan.search == plans.current.search and (not plan.namespaces or bool(sent and sent.namespaces))


def _tasks(*compared: Plan) -> set[str | None]:
    """The tasks that have pins in any of these plans. None stands for every other task."""
    return {None, *(task for plan in compared for task in plan.task_pins)}


def _loaded(plans: Plans, plan: Plan, tasks: set[str | None]) -> set[tuple[str | None, int]]:
    offered = frozenset(tool for (tool,) in plans.tool_units)
    return {(task, tool) for task in tasks for tool in (offered & plan.for_task(task).pins if plan.search else offered)}
