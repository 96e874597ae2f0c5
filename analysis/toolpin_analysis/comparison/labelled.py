"""The experiments that an agent's sessions are labelled with, whoever assigned the arms."""

from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison.arms import arm_plan, describe_arm
from toolpin_analysis.comparison.conclusion import conclude
from toolpin_analysis.comparison.decision import Decision, Rules
from toolpin_analysis.comparison.measures import contrast_of, differences
from toolpin_analysis.comparison.observed import (
    Observations,
    cold_cache_dollars,
    has_ended,
    most_used,
    observe,
    unsampled,
)
from toolpin_analysis.comparison.remembered import remembered
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model.comparison import ColdCache, Experiment, Point, Series
from toolpin_analysis.model.evidence import Evidence, Flags, Floats
from toolpin_analysis.model.policy import ExperimentDesign, Policy
from toolpin_analysis.stats.contrast import Layout, contrast
from toolpin_analysis.stats.periods import settled, steady_periods

MOST_EXPERIMENTS = 10
_POINTS = 40


def experiments_of(evidence: Evidence, policy: Policy, fleet: Fleet, now: float) -> list[Experiment]:
    """The latest first. One that is designed and has no session yet is listed too."""
    sessions = evidence.sessions
    designs = {design.name: design for design in policy.experiments if design.agent == evidence.agent}
    labelled = sessions.experiment.astype(np.bool_) & sessions.arm.astype(np.bool_)
    names = list(dict.fromkeys(sessions.experiment[labelled][::-1].tolist()))
    found = []
    for name in [name for place, name in enumerate(names) if place < MOST_EXPERIMENTS or name in designs]:
        own = evidence.select(labelled & (sessions.experiment == name))
        found.append(_compare_arms(name, own, policy, fleet, now, designs.get(name)))
    return remembered(found, list(designs.values()))


def concurrent_layout(treated: Flags, ended: Flags) -> Layout:
    """Sessions, in the order they began, are compared within periods of a steady share."""
    counted = settled(ended, treated)
    total = max(int(counted.sum()), 1)
    looks = min(total, _POINTS)
    first_look = np.where(counted, (np.cumsum(counted) * looks - 1) // total, looks)
    return Layout(treated, steady_periods(treated), first_look, looks)


@np.errstate(divide="ignore", invalid="ignore")
def _compare_arms(
    name: str, evidence: Evidence, policy: Policy, fleet: Fleet, now: float, design: ExperimentDesign | None
) -> Experiment:
    sessions, forecast = evidence.sessions, unsampled(evidence, policy, fleet)
    treated = sessions.arm == "treatment"
    layout = concurrent_layout(treated, has_ended(evidence, now))
    apart = _ran_apart(layout)
    compared = layout.counted if not apart else np.zeros_like(treated)
    observed = observe(evidence, policy, forecast, most_used([(evidence, compared)]))
    cold = cold_cache_dollars(evidence, forecast.estimates.prices, treated)
    rules = Rules(policy.min_sessions, policy.max_success_drop / 100, design.share if design else None)
    assigned = np.bincount(treated, minlength=2)[:, None].astype(np.float64)
    decision = Decision(replace(observed.samples, cold_cache=cold), layout, rules, assigned)

    control = arm_plan(evidence, forecast.plans, design.control if design else None, ~treated, None)
    treatment = arm_plan(evidence, forecast.plans, design.treatment if design else None, treated, control)
    arms = [
        describe_arm(evidence, forecast.plans, plan, observed.samples, arm, compared)
        for plan, arm in ((control, ~treated), (treatment, treated))
    ]
    found = conclude(name, arms, sessions.task, observed, layout, decision, rules)
    if apart and found.status == "measuring":
        summary = "Invalid: the arms never ran at the same time, so anything else that changed may be the cause."
        found = msgspec.structs.replace(found, status="invalid", summary=summary)
    codes, notes = {measure.code for measure in found.measures}, list(found.notes)
    if left := int((~compared).sum()):
        notes.append(
            f"Left out: {display.plural(left, 'session')}, still open, too recent, or from a time with one arm."
        )
    cold_cache = _cold_cache(evidence, layout, cold, "cost_usd" in codes)
    if cold_cache and cold_cache.cost_usd and cold_cache.cost_usd.low > 0:
        dollars = display.usd(cold_cache.cost_usd.value)
        notes.append(
            f"A cold cache costs the treatment about {dollars} per session, which a full rollout would not pay."
        )
    return msgspec.structs.replace(
        found,
        series=_series(observed, layout, decision, sessions.began, codes),
        cold_cache=cold_cache,
        first_seen=_moment(sessions.began.min()),
        last_seen=_moment(sessions.last.max()),
        notes=notes,
    )


def _ran_apart(layout: Layout) -> bool:
    """Both arms have sessions, but in no period together."""
    has = [np.bincount(layout.stratum, layout.treated == arm) > 0 for arm in (False, True)]
    return bool(has[0].any() and has[1].any() and not (has[0] & has[1]).any())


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


def _cold_cache(evidence: Evidence, layout: Layout, dollars: Floats, priced: bool) -> ColdCache | None:
    """None unless some session lost the cache to the other arm."""
    if not dollars.any():
        return None
    read = evidence.requests.cache_read[evidence.requests.opens_session]
    control, treatment = contrast(layout, np.where(np.isnan(read), np.nan, read == 0), of_shares=True).means[:, -1]
    if np.isnan(control + treatment):
        return None
    cost = differences(contrast(layout, dollars), "estimated")[-1] if priced else None
    return ColdCache(control=round(float(control), 6), treatment=round(float(treatment), 6), cost_usd=cost)


def _moment(epoch_seconds: float) -> datetime:
    return datetime.fromtimestamp(int(epoch_seconds), UTC)
