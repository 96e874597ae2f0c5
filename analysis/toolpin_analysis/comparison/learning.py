"""From a cohort's experiments to the setups that they proved, or showed to be harmful."""

from dataclasses import replace

from toolpin_analysis.cohorts import Key, cohort_key
from toolpin_analysis.comparison.arms import arm_plan
from toolpin_analysis.comparison.labelled import concerns
from toolpin_analysis.comparison.summary import harm_done
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.lessons import Lesson, Lessons, is_in_use
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.times import DAY


def lessons_of(experiments: list[Experiment], evidence: Evidence, plans: Plans, policy: Policy, now: float) -> Lessons:
    """`experiments` are the cohort's own, the latest first."""
    telling = filter(_is_telling, experiments)
    tried = [_lesson(plan, each) for each in telling if (plan := _treatment(each, evidence, plans, policy))]
    harmed = tuple(each for each in tried if each.experiment.status == "harmful")
    proved = next((each for each in tried if _stands(each, plans, now - policy.window_days * DAY)), None)
    if proved is None or not _is_allowed(proved.plan, plans, policy):
        return Lessons(harmed)
    overtaken = tuple(each for each in tried[tried.index(proved) :] if each in harmed)
    if any(each.plan == proved.plan for each in harmed if each not in overtaken):
        return Lessons(harmed)
    return Lessons(harmed, proved, overtaken)


def with_harm_elsewhere(
    lessons: Lessons, cohort: Key, experiments: list[Experiment], evidence: Evidence, plans: Plans, policy: Policy
) -> Lessons:
    """A team tries a setup in staging to protect production, so harm on one model warns all its environments.

    `experiments` are the whole agent's. What the cohort's own sessions have shown comes first.
    """
    own = {each.name for each in experiments if concerns(each, cohort)}
    harmful = (each for each in experiments if each.status == "harmful" and each.name not in own)
    harmed = tuple(
        _lesson(plan, each, elsewhere=True)
        for each in harmful
        if cohort_key(each.model, None)[0] == cohort[0] and (plan := _treatment(each, evidence, plans, policy))
    )
    overtaken = harmed if lessons.proved else ()
    return replace(lessons, harmed=(*lessons.harmed, *harmed), overtaken=(*lessons.overtaken, *overtaken))


def _lesson(plan: Plan, experiment: Experiment, elsewhere: bool = False) -> Lesson:
    return Lesson(plan, experiment, harm_done(experiment) if experiment.status == "harmful" else "", elsewhere)


def _is_telling(experiment: Experiment) -> bool:
    return experiment.status in ("harmful", "better") or any(event.state == "promoted" for event in experiment.events)


def _treatment(experiment: Experiment, evidence: Evidence, plans: Plans, policy: Policy) -> Plan | None:
    """None where it is unknown, or the arms differ in something other than their tools."""
    key = (evidence.agent, experiment.name)
    meant = next((each.treatment for each in policy.experiments if (each.agent, each.name) == key), None)
    labelled, treated = evidence.sessions.experiment == experiment.name, evidence.sessions.arm == "treatment"
    control = arm_plan(evidence, plans, None, labelled & ~treated, None)
    plan = arm_plan(evidence, plans, meant, labelled & treated, control)
    if meant:
        return plan and replace(plan, namespaces=meant.namespaces)
    return plan if control and plan != control else None


def _stands(lesson: Lesson, plans: Plans, oldest: float) -> bool:
    """Traffic drifts, so a proof leads the advice only for one window after its experiment was stopped."""
    experiment = lesson.experiment
    if experiment.state is None or experiment.status in ("harmful", "worse"):
        return False
    if experiment.state != "stopped":
        return True
    recent = experiment.events[-1].time.timestamp() >= oldest
    return recent and (experiment.status == "better" or is_in_use(plans, lesson.plan))


def _is_allowed(plan: Plan, plans: Plans, policy: Policy) -> bool:
    return not plan.search or (plans.can_search is not False and plans.obeys(policy, plan))
