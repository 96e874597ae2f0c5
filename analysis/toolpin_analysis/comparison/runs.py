"""Two finished runs, such as an evaluation suite under two setups. They are looked at once, and paired by task."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.comparison.arms import arm_plan, describe_arm
from toolpin_analysis.comparison.conclusion import facts_of, in_words
from toolpin_analysis.comparison.judging import Judgement, judge
from toolpin_analysis.comparison.layouts import by_task
from toolpin_analysis.comparison.observed import Observations, most_used, observe, unsampled
from toolpin_analysis.comparison.outlook import with_outlook
from toolpin_analysis.comparison.samples import Rules, Samples
from toolpin_analysis.model.comparison import Cause, Experiment, LeftOut
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.figure import weakest
from toolpin_analysis.model.policy import Policy


class Losses(NamedTuple):
    """What is known to be missing from the logs."""

    failures: int = 0  # sessions that were graded as failed and left no log, as after a crash
    lines: int = 0  # that could not be read


@np.errstate(divide="ignore", invalid="ignore")
def compare_runs(name: str, control: Evidence, treatment: Evidence, policy: Policy, losses: Losses) -> Experiment:
    """Each run is linked alone, so the two may share the ids of sessions and responses."""
    runs = (control, treatment)
    tasks = np.concatenate([run.sessions.task for run in runs])
    treated = np.arange(len(tasks)) >= len(control.sessions)
    layout, pairs = by_task(treated, tasks)
    watched = most_used(list(zip(runs, np.split(layout.counted, [len(control.sessions)]), strict=True)))
    forecasts = [unsampled(run, policy) for run in runs]
    observed = _joined(
        *(observe(run, policy, forecast, watched) for run, forecast in zip(runs, forecasts, strict=True))
    )
    rules = Rules(policy.min_sessions, policy.max_success_drop / 100)
    if _hides_failures(~layout.counted, treated, observed.samples, rules):
        layout, pairs = by_task(treated, np.full_like(tasks, None))
    compared = np.split(layout.counted, [len(control.sessions)])
    judgement = judge(observed, layout, rules)
    arms = [
        describe_arm(arm, run, forecast.plans, arm_plan(run, forecast.plans, None, np.ones_like(own), None), own)
        for arm, run, forecast, own in zip(
            (judgement.control, judgement.treatment), runs, forecasts, compared, strict=True
        )
    ]
    doubt = _doubt(judgement, losses, len(treatment.requests.session), rules.max_success_drop)
    found = replace(
        facts_of(name, judgement, doubt, policy),
        control=arms[0],
        treatment=arms[1],
        model=control.model if control.model == treatment.model else None,
        paired_tasks=pairs,
        left_out=[LeftOut("unpaired", left)] if (left := int((~layout.counted).sum())) else [],
        unlogged_failures=losses.failures,
        unreadable=losses.lines,
    )
    return in_words(with_outlook(found, judgement, None, None))


def _hides_failures(unpaired: Flags, treated: Flags, samples: Samples, rules: Rules) -> bool:
    """A session that crashed often has no outcome, and so no task either. Pairing would drop it with its partner."""
    if np.isnan(samples.outcome).all():
        return False
    unproved = unpaired & (samples.success != 1)
    excess = (unproved & treated).mean(where=treated) - (unproved & ~treated).mean(where=~treated)
    return bool(excess > rules.max_success_drop / 2)


def _joined(first: Observations, second: Observations) -> Observations:
    """The sessions of one, then those of the other."""
    both = (first.samples, second.samples)
    columns = {
        name: np.concatenate([getattr(each, name) for each in both])
        for name, own in vars(first.samples).items()
        if isinstance(own, np.ndarray)
    }
    tools = {name: np.concatenate([each.tools[name] for each in both]) for name in first.samples.tools}
    quantities = {}
    for code, own in first.quantities.items():
        other = second.quantities[code]
        bias_margin = (
            None
            if own.bias_margin is None or other.bias_margin is None
            else np.append(own.bias_margin, other.bias_margin)
        )
        values, basis = np.append(own.values, other.values), weakest(own.basis, other.basis)
        quantities[code] = own._replace(values=values, basis=basis, bias_margin=bias_margin)
    return Observations(Samples(**columns, tools=tools), quantities, np.append(first.tasks, second.tasks))


def _doubt(judgement: Judgement, losses: Losses, requests: int, max_success_drop: float) -> Cause | None:
    """Each unread line may be a failure or a request of the treatment. The result must stand even if they all are."""
    if judgement.status == "worse":
        return None
    sessions, success, score = judgement.control.assigned, judgement.measure("success"), judgement.measure("score")
    # A good result must keep its certainty. An undecided one must not hide a fall.
    is_good = judgement.status in ("better", "no_difference")
    room = max_success_drop + (min(success.difference.low, 0) if success and is_good else 0)
    # A failure that matches no session belongs to one that left no log, or to one that has no outcome.
    treatment = judgement.treatment
    lost = min(losses.failures, max(sessions, treatment.assigned) - treatment.outcomes)
    if lost and (lost / sessions >= room or (is_good and success is None)):
        return "lost_failures"
    if losses.lines and (lost + losses.lines) / sessions >= room:
        return "unreadable"
    if losses.lines and score and judgement.status == "better":
        return "unreadable" if losses.lines / requests >= -score.difference.high / score.control.value else None
    return None
