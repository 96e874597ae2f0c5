"""One cohort's part in an experiment whose arms run side by side."""

import dataclasses
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.comparison.arms import arm_plan, describe_arm, have_same_tools
from toolpin_analysis.comparison.conclusion import facts_of
from toolpin_analysis.comparison.history import share_periods, shares_around
from toolpin_analysis.comparison.judging import Judgement, judge
from toolpin_analysis.comparison.layouts import side_by_side
from toolpin_analysis.comparison.observed import (
    Observations,
    cold_cache_dollars,
    has_ended,
    most_used,
    observe,
    unsampled,
)
from toolpin_analysis.comparison.outlook import with_outlook
from toolpin_analysis.comparison.samples import Rules, Split
from toolpin_analysis.comparison.series import cold_cache_of, series_of
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model.comparison import Cause, Experiment, LeftOut
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.model.policy import ExperimentDesign, Policy
from toolpin_analysis.model.times import moment_of
from toolpin_analysis.stats.contrast import Layout
from toolpin_analysis.stats.periods import steady_periods

_POINTS = 40
# Short sessions are the least likely to see both arms, so with more than this share left out, the rest mislead.
_MOST_IN_BOTH_ARMS = 0.1


class Trial(NamedTuple):
    name: str
    design: ExperimentDesign | None
    evidence: Evidence  # holds only the sessions that may decide it
    left_out: list[LeftOut]
    pace: float | None  # sessions a day


@np.errstate(divide="ignore", invalid="ignore")
def judge_trial(trial: Trial, policy: Policy, fleet: Fleet, now: float) -> Experiment:
    """The facts, without words."""
    evidence, design, sessions = trial.evidence, trial.design, trial.evidence.sessions
    forecast, treated = unsampled(evidence, policy, fleet), sessions.arm == "treatment"
    periods, ended = periods_of(treated, sessions.began, design), has_ended(evidence, now)
    layout = side_by_side(treated, ended, _POINTS, periods)
    observed = observe(evidence, policy, forecast, most_used([(evidence, layout.counted)]))
    cold = cold_cache_dollars(evidence, forecast.estimates.prices, treated)
    observed = dataclasses.replace(observed, samples=dataclasses.replace(observed.samples, cold_cache=cold))
    rules = Rules(policy.min_sessions, policy.max_success_drop / 100)
    split = _split(treated, sessions.began, periods, design) if design else None
    judgement, layout = _judge_promptly(observed, layout, rules, split)

    control = arm_plan(evidence, forecast.plans, design.control if design else None, ~treated, None)
    treatment = arm_plan(evidence, forecast.plans, design.treatment if design else None, treated, control)
    same_tools = have_same_tools(evidence, forecast.plans, treated)
    unsettled = [LeftOut("unsettled", left)] if (left := int((~layout.counted).sum())) else []
    found = replace(
        facts_of(trial.name, judgement, _doubt(trial, layout, same_tools, policy.min_sessions), policy),
        control=describe_arm(judgement.control, evidence, forecast.plans, control, ~treated & layout.counted),
        treatment=describe_arm(judgement.treatment, evidence, forecast.plans, treatment, treated & layout.counted),
        series=series_of(observed, layout, judgement, sessions.began),
        cold_cache=cold_cache_of(evidence, layout, cold, judgement.measure("cost_usd") is not None),
        same_tools=same_tools,
        left_out=[*trial.left_out, *unsettled],
        share=design.share if design else None,
        first_seen=moment_of(sessions.began.min()),
        last_seen=moment_of(sessions.last.max()),
    )
    return with_outlook(found, judgement, trial.pace, policy.window_days)


def periods_of(treated: Flags, began: Floats, design: ExperimentDesign | None) -> Ints:
    """A new period begins wherever the share was changed, or is seen to have changed."""
    seen = steady_periods(treated)
    return seen + share_periods(design, began) if design else seen


def _judge_promptly(
    observed: Observations, layout: Layout, rules: Rules, split: Split | None
) -> tuple[Judgement, Layout]:
    """Sessions that are still open count too if they show gross harm, which must not wait for them to go quiet."""
    judgement = judge(observed, layout, rules, split)
    if judgement.status != "harmful" and not layout.counted.all():
        every = side_by_side(layout.treated, np.ones_like(layout.treated), _POINTS, layout.stratum)
        if (early := judge(observed, every, rules, split)).decision.shows_gross_harm():
            return early, every
    return judgement, layout


def _split(treated: Flags, began: Floats, periods: Ints, design: ExperimentDesign) -> Split | None:
    """A team's own flags leave no record of earlier shares, so there only the latest period is checked."""
    least, most = shares_around(design, began)
    checked = least == most if design.events else periods == periods[-1]
    if not checked.any():
        return None
    return Split(np.bincount(treated[checked], minlength=2)[:, None].astype(np.float64), float(most[checked].mean()))


def _doubt(trial: Trial, layout: Layout, same_tools: bool, min_sessions: int) -> Cause | None:
    mixed = sum(each.sessions for each in trial.left_out if each.code == "both_arms")
    if mixed > max(_MOST_IN_BOTH_ARMS * (mixed + len(layout.treated)), 2):
        return "both_arms"
    present = [np.bincount(layout.stratum, layout.treated == arm) > 0 for arm in (False, True)]
    if present[0].any() and present[1].any() and not (present[0] & present[1]).any():
        return "apart"
    if same_tools and trial.design and trial.design.treatment and layout.treated.sum() >= min_sessions:
        return "not_applied"
    return None
