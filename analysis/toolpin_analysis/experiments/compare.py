"""An agent's labelled experiments, and two sets of logs, as results."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np

from toolpin_analysis import display
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.evidence import Evidence, Flags, Floats, Ints, Texts
from toolpin_analysis.experiments.arms import arm_plan, describe_arm
from toolpin_analysis.experiments.decision import Decision, Rules
from toolpin_analysis.experiments.measures import contrast_of, differences, measure_decision, measure_quantities
from toolpin_analysis.experiments.observed import Observations, cold_cache_dollars, observe
from toolpin_analysis.experiments.regressions import find_regressions
from toolpin_analysis.experiments.result import Arm, ColdCache, Experiment, Point, Series
from toolpin_analysis.experiments.summary import summarize
from toolpin_analysis.policy import ExperimentDesign, Policy
from toolpin_analysis.replay.forecast import forecast_for
from toolpin_analysis.stats.confidence import ONE_LOOK
from toolpin_analysis.stats.contrast import Layout, contrast
from toolpin_analysis.stats.periods import settled, steady_periods

MOST_EXPERIMENTS = 10
_POINTS = 40
_FEWEST_PAIRS = 10  # with fewer tasks, how they differ from each other cannot be told
_RUNS_TO_STRATIFY = 4
_NEARLY_ALL = 0.9


def experiments_of(evidence: Evidence, policy: Policy, fleet: Fleet, now: float) -> list[Experiment]:
    """The latest first. One that is designed and has no session yet is listed too."""
    sessions = evidence.sessions
    designs = {design.name: design for design in policy.experiments if design.agent == evidence.agent}
    labelled = sessions.experiment.astype(np.bool_) & sessions.arm.astype(np.bool_)
    names = list(dict.fromkeys(sessions.experiment[labelled][::-1].tolist()))
    found = [awaiting_sessions(design) for name, design in designs.items() if name not in names]
    for name in [name for place, name in enumerate(names) if place < MOST_EXPERIMENTS or name in designs]:
        own = evidence.select(labelled & (sessions.experiment == name))
        layout = concurrent_layout(own.sessions.arm == "treatment", own.sessions.ended(now))
        found.append(_compare(name, own, policy, fleet, layout, designs.get(name)))
    return found


def compare_runs(name: str, evidence: Evidence, policy: Policy, tasks: Texts) -> Experiment:
    """Two finished runs, told apart by the label `arm`. They are looked at once, and paired by task."""
    treated = evidence.sessions.arm == "treatment"
    stratum, pairs = _by_task(tasks, treated)
    layout = Layout(treated, stratum, np.zeros(len(treated), np.int64), 1, ONE_LOOK, paired=pairs >= _FEWEST_PAIRS)
    evidence = replace(evidence, sessions=replace(evidence.sessions, task=tasks))
    return msgspec.structs.replace(_compare(name, evidence, policy, (), layout, None), paired_tasks=pairs)


def concurrent_layout(treated: Flags, ended: Flags) -> Layout:
    """Sessions, in the order they began, are compared within periods of a steady share."""
    counted = settled(ended)
    total = max(int(counted.sum()), 1)
    looks = min(total, _POINTS)
    first_look = np.where(counted, (np.cumsum(counted) * looks - 1) // total, looks)
    return Layout(treated, steady_periods(treated), first_look, looks)


def awaiting_sessions(design: ExperimentDesign) -> Experiment:
    nothing = Arm(sessions=0, outcomes=0, successes=0)
    summary = "Still measuring: no session carries this experiment's label yet."
    return Experiment(
        name=design.name, status="measuring", summary=summary, control=nothing, treatment=nothing, share=design.share
    )


@np.errstate(divide="ignore", invalid="ignore")
def _compare(
    name: str, evidence: Evidence, policy: Policy, fleet: Fleet, layout: Layout, design: ExperimentDesign | None
) -> Experiment:
    # A sample of the sessions would be drawn anew at each look, which no confidence sequence allows for.
    forecast = forecast_for(evidence, policy.model_copy(update={"max_replay_requests": 2**62}), fleet)
    treated, live, began = layout.treated, layout.confidence.sequential, evidence.sessions.began
    shared = (layout.totals(np.ones(len(treated)))[:, -1] > 0).all(axis=0)[layout.stratum]
    # Until both arms have a finished session there is nothing to hold one against, but it is counted.
    apart = _ran_apart(layout)
    compared = (layout.first_look < layout.looks) & (shared | (not shared.any() and not apart))
    layout = replace(layout, first_look=np.where(compared, layout.first_look, layout.looks))
    observed = observe(evidence, policy, forecast, compared)
    cold = cold_cache_dollars(evidence, forecast.estimates.prices, treated) if live else None
    samples = replace(observed.samples, cold_cache=cold)
    rules = Rules(policy.min_sessions, policy.max_success_drop / 100, design.share if design else None)
    decision = Decision(samples, layout, rules, np.array([[(~treated).sum()], [treated.sum()]], np.float64))

    control = arm_plan(evidence, forecast.plans, design.control if design else None, ~treated, None)
    treatment = arm_plan(evidence, forecast.plans, design.treatment if design else None, treated, control)
    status = decision.statuses[-1]
    measures = [*measure_quantities(layout, decision, observed.quantities), *measure_decision(decision)]
    codes = {measure.code for measure in measures}
    found = Experiment(
        name=name,
        status=status,
        summary="",
        control=describe_arm(evidence, forecast.plans, control, samples, ~treated, compared),
        treatment=describe_arm(evidence, forecast.plans, treatment, samples, treated, compared),
        measures=measures,
        series=_series(observed, layout, decision, began, codes) if live else [],
        regressions=find_regressions(evidence.sessions.task, samples, layout, decision, rules.max_success_drop),
        cold_cache=_cold_cache(evidence, layout, cold, "cost_usd" in codes),
        sessions_needed=decision.sessions_needed() if status == "measuring" else None,
        share=rules.share,
        first_seen=_moment(began.min()),
        last_seen=_moment(evidence.sessions.last.max()),
    )
    if apart and status == "measuring":
        summary = "Invalid: the arms never ran at the same time, so anything else that changed may be the cause."
        return msgspec.structs.replace(found, status="invalid", summary=summary, sessions_needed=None)
    return msgspec.structs.replace(found, summary=summarize(found, decision, rules), notes=list(_notes(found, live)))


def _ran_apart(layout: Layout) -> bool:
    """Both arms have sessions, but in no period together."""
    has = [np.bincount(layout.stratum, layout.treated == arm) > 0 for arm in (False, True)]
    return bool(has[0].any() and has[1].any() and not (has[0] & has[1]).any())


def _by_task(tasks: Texts, treated: Flags) -> tuple[Ints, int]:
    """By session, its stratum; and how many tasks both runs have. Without pairs for most sessions, one stratum."""
    named = tasks.astype(np.bool_)
    task = np.unique(np.where(named, tasks, "").astype(np.str_), return_inverse=True)[1]
    in_both = np.intersect1d(task[named & treated], task[named & ~treated])
    paired = int(np.isin(task, in_both).sum())
    too_thin = len(in_both) < _FEWEST_PAIRS and paired < _RUNS_TO_STRATIFY * len(in_both)
    return (np.zeros_like(task), 0) if too_thin or 2 * paired <= len(task) else (task, len(in_both))


def _series(observed: Observations, layout: Layout, decision: Decision, began: Floats, codes: set[str]) -> list[Series]:
    times = np.zeros(layout.looks + 1)
    np.maximum.at(times, layout.first_look, began)
    figures = {
        "score": differences(decision.score, "estimated"),
        "cost_usd": differences(contrast_of(layout, observed.quantities["cost_usd"]), "measured"),
        "success": differences(decision.success, "measured"),
    }
    sessions = decision.sessions.sum(axis=0)
    return [
        Series(code, [Point(_moment(t), int(n), f) for t, n, f in zip(times, sessions, each, strict=False) if t and f])
        for code, each in figures.items()
        if code in codes
    ]


def _cold_cache(evidence: Evidence, layout: Layout, dollars: Floats | None, priced: bool) -> ColdCache | None:
    """None unless some session lost the cache to the other arm."""
    if dollars is None or not dollars.any():
        return None
    read = evidence.requests.cache_read[evidence.requests.opens_session]
    control, treatment = contrast(layout, np.where(np.isnan(read), np.nan, read == 0), of_shares=True).means[:, -1]
    if np.isnan(control + treatment):
        return None
    cost = differences(contrast(layout, dollars), "estimated")[-1] if priced else None
    return ColdCache(control=round(float(control), 6), treatment=round(float(treatment), 6), cost_usd=cost)


def _notes(found: Experiment, live: bool) -> Iterator[str]:
    arms = {"control": found.control, "treatment": found.treatment}
    for name, arm in arms.items():
        if arm.ran_setup is not None and arm.ran_setup < _NEARLY_ALL * arm.sessions:
            yield f"Only {arm.ran_setup:,} of the {name}'s {arm.sessions:,} sessions ran as {arm.setup}. All are counted."
    if left := sum(arm.assigned - arm.sessions for arm in arms.values()):
        why = "still open, too recent, or from a time when only one arm ran" if live else "no task that both runs have"
        yield f"Left out: {display.plural(left, 'session')} ({why})."
    if found.cold_cache and found.cold_cache.cost_usd and found.cold_cache.cost_usd.low > 0:
        dollars = display.usd(found.cold_cache.cost_usd.value)
        yield f"A cold cache costs the treatment about {dollars} more per session, which a full rollout would not pay."


def _moment(epoch_seconds: float) -> datetime:
    return datetime.fromtimestamp(int(epoch_seconds), UTC)
