"""What a cohort's experiments have shown about setups. That outranks a forecast, which cannot see success."""

from dataclasses import dataclass
from typing import NamedTuple

from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.plans import Plan, Plans


class Lesson(NamedTuple):
    plan: Plan
    experiment: Experiment


@dataclass(frozen=True)
class Lessons:
    harmed: tuple[Lesson, ...] = ()  # the latest first
    proved: Lesson | None = None

    def doubting(self, plans: Plans, plan: Plan) -> Lesson | None:
        """A harm that `plan` may repeat, because it is nearer to that setup than to the one in use."""
        if not self.harmed or plans.current is None or plan == plans.current:
            return None
        step = _distance(plans, plan, plans.current)
        alike = (each for each in self.harmed if each.plan.search == plan.search)
        return next((each for each in alike if each.plan == plan or _distance(plans, plan, each.plan) < step), None)

    def rule_out(self, plans: Plans, plan: Plan) -> bool:
        """Whether it is not even worth another experiment, because it loads no tool that a harmful setup lacked."""
        harm = self.doubting(plans, plan)
        return harm is not None and _loaded(plans, plan) <= _loaded(plans, harm.plan)


NO_LESSONS = Lessons()


def is_in_use(plans: Plans, plan: Plan) -> bool:
    if plans.current is None or plans.setup is None or _distance(plans, plan, plans.current):
        return False
    sent = plans.as_sent[plans.setup]
    return plan.search == plans.current.search and (not plan.namespaces or bool(sent and sent.namespaces))


def _loaded(plans: Plans, plan: Plan) -> frozenset[int]:
    offered = frozenset(tool for (tool,) in plans.tool_units)
    return offered & plan.pins if plan.search else offered


def _distance(plans: Plans, one: Plan, other: Plan) -> int:
    """How many tools one of them loads and the other defers."""
    return len(_loaded(plans, one) ^ _loaded(plans, other))
