"""What a cohort's changes teach its advice: setups to stay away from, one to go back to, and how things stand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison.changes.words import in_words
from toolpin_analysis.model.advice import Reason
from toolpin_analysis.model.changes import Change, SetupGroup
from toolpin_analysis.model.evidence import Evidence, Floats
from toolpin_analysis.model.lessons import ChangeLesson, Lessons, is_in_use
from toolpin_analysis.model.plans import LOAD_ALL, Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.model.times import DAY

_LATELY_SECONDS = 7 * DAY


def with_changes(
    lessons: Lessons, changes: list[Change], evidence: Evidence, plans: Plans, policy: AgentPolicy
) -> Lessons:
    """`changes` are the cohort's own, the newest first."""
    setups = [each for each in changes if each.kind == "setup" and len(each.groups) == 2]
    # A setup cannot be blamed for what came with another model, or for harm that ended while it stayed.
    blamed = [each for each in setups if each.harms and not each.earlier_model]
    blamed = [in_words(each) for each in blamed if each.hurts or each.rolled_back_at]
    harmed = tuple(ChangeLesson(plan, each) for each in blamed if (plan := _plan_of(each.groups[1], plans)))
    undo = None
    if blamed and blamed[0].hurts and blamed[0].id == setups[0].id:
        earlier = _plan_of(blamed[0].groups[0], plans)
        if earlier and not is_in_use(plans, earlier) and (not earlier.search or plans.obeys(policy, earlier)):
            undo = ChangeLesson(earlier, blamed[0])
    return replace(
        lessons,
        harmed=(*lessons.harmed, *harmed),
        overtaken=(*lessons.overtaken, *(harmed if lessons.proved else ())),
        undo=undo,
        standing=tuple(_standing(changes, evidence)),
    )


def _plan_of(group: SetupGroup, plans: Plans) -> Plan | None:
    if group.strategy != "search":
        return LOAD_ALL if group.strategy == "load_all" else None
    pins = Plan.pinning(index for index, tool in enumerate(plans.tools) if tool.name in group.pins)
    return plans.named(replace(pins, namespaces=group.namespaces), group.task_pins)


def _standing(changes: list[Change], evidence: Evidence) -> Iterator[Reason]:
    if hurting := next((each for each in changes if each.hurts), None):
        yield Reason(
            "change_hurt", f"{in_words(hurting).what}, on {hurting.at:%Y-%m-%d}, did harm. Look at that first."
        )
    elif changes:
        yield Reason("last_change", f"The last change was on {changes[0].at:%Y-%m-%d}. {in_words(changes[0]).summary}")
    sessions = evidence.sessions
    judged = ~np.isnan(sessions.success)
    if judged.any():
        lately = sessions.began > sessions.began[judged].max() - _LATELY_SECONDS
        text = f"Success is {_share(sessions.success[judged & lately])} in its latest week"
        earlier = sessions.success[judged & ~lately]
        yield Reason("success_lately", f"{text}, and was {_share(earlier)} before." if len(earlier) else f"{text}.")


def _share(outcomes: Floats) -> str:
    return f"{display.percent(outcomes.mean())} ({int(outcomes.sum()):,} of {len(outcomes):,})"
