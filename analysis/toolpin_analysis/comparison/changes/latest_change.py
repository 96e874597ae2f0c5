"""How the latest change of setup turned out. Nobody labelled it, but it is decided as an experiment is."""

from dataclasses import replace

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison.arms import label_of
from toolpin_analysis.comparison.changes.control import Control, choose_control
from toolpin_analysis.comparison.changes.groups import Groups, Side
from toolpin_analysis.comparison.changes.judgement import fallen_use, judge
from toolpin_analysis.comparison.changes.prediction import as_saving, predicted_savings
from toolpin_analysis.comparison.decision import FEWEST_FOR_GUARDRAILS, RANGE_ALPHA, Decision, Rules
from toolpin_analysis.comparison.measures import measure_quantities
from toolpin_analysis.comparison.observed import Observations, cold_cache_dollars, lasting_names, observe, unsampled
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.plans import LOAD_ALL, Plan, Plans, can_pin
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.verification import STATUS_WORDS, FallenUse, Measure, SetupGroup, Verification
from toolpin_analysis.replay.forecast import Forecast

_WRITE: dict[str, display.Unit] = {"tokens": display.tokens, "usd": display.usd, "seconds": display.seconds}
_DESIGNS = {
    "concurrent": "The two ran at the same time.",
    "observed": "This is only observed: with no control beside it, anything else that changed counts too.",
}


@np.errstate(divide="ignore", invalid="ignore")
def verify(
    evidence: Evidence, policy: Policy, forecast: Forecast, previous: CohortResult | None, now: float
) -> Verification | None:
    """None until the traffic shows two setups."""
    if len(set(forecast.plans.as_sent) - {None}) < 2:
        return None
    groups = Groups(evidence, forecast.plans, policy.min_sessions)
    advised, verified = _remembered(groups, evidence, previous)
    if (sides := groups.latest_change(verified or advised)) is None:
        return None
    before, after = sides
    control = choose_control(evidence, before.sessions, after.sessions, policy.min_sessions, now)
    observed, decision = _decide(evidence, policy, forecast, control)
    predicted = predicted_savings(evidence, forecast, before, after)
    measures = [
        as_saving(each, predicted.get(each.code))
        for each in measure_quantities(control.layout, decision, observed.quantities)
    ]
    fallen = fallen_use(evidence, _newly_deferred(evidence, forecast.plans, before, after), control.layout)
    working = control.layout.counted & ~observed.samples.empty
    finished = [int((working & side.sessions).sum()) for side in sides]
    status, why = judge(decision, predicted.get("score"), measures, bool(fallen), policy.min_sessions, finished)
    if before.model != after.model:
        models = [evidence.models[side.model] if side.model >= 0 else "an unnamed one" for side in sides]
        status, why = "confounded", "The model changed too, from {} to {}, so either may be the cause.".format(*models)

    earlier, later = (label_of(evidence, side.plan) for side in sides)
    described, undone = groups.describe(before, after), control.rolled_back_at
    sentences = [
        f"From {earlier} to {'a different set' if later == earlier else later}: {STATUS_WORDS[status]}.",
        *([f"It was rolled back on {undone:%Y-%m-%d}."] if undone else []),
        why,
        *[f"Still open, and left out: {display.plural(control.open_sessions, 'session')}."]
        * (status == "measuring" and control.open_sessions > 0),
        _DESIGNS[control.design],
        *_figures(measures),
        *_work(decision),
        *_warning(fallen),
        *([] if undone else _rollout(described)),
    ]
    carried = (
        previous.verification.as_advised if previous and previous.verification and verified == after.plan else None
    )
    as_advised = (
        carried
        if verified == after.plan
        else None
        if previous is None
        else advised == replace(after.plan, namespaces=False)
    )
    return Verification(status, " ".join(sentences), described, measures, fallen, as_advised, control.design, undone)


def _decide(evidence: Evidence, policy: Policy, forecast: Forecast, control: Control) -> tuple[Observations, Decision]:
    whole = forecast if forecast.replay.sessions.all() else unsampled(evidence, policy)
    observed, layout = observe(evidence, policy, whole, []), control.layout
    samples = observed.samples
    rules = Rules(policy.min_sessions, policy.max_success_drop / 100, outcomes_may_grow=control.design == "observed")
    if control.design == "concurrent":
        samples = replace(samples, cold_cache=cold_cache_dollars(evidence, whole.estimates.prices, layout.treated))
    if (layout.counted & ~layout.treated & ~np.isnan(samples.outcome)).sum() < FEWEST_FOR_GUARDRAILS:
        # Outcomes that began with the later setup have nothing to be held against, and spoil no other figure.
        samples = replace(samples, outcome=np.full_like(samples.outcome, np.nan))
    return observed, Decision(samples, layout, rules)


def _remembered(groups: Groups, evidence: Evidence, previous: CohortResult | None) -> tuple[Plan | None, Plan | None]:
    """From the last result: the setup that it advised, and the later setup that it was already verifying."""
    if previous is None:
        return None, None
    described = previous.verification.groups if previous.verification else []
    later = next((groups.plan_of(group) for group in described if group.role == "after"), None)
    if not previous.verdict.change:
        return None, later
    pins = pinned.advised(previous)
    indexes = (
        index for index, tool in enumerate(evidence.tools) if can_pin(tool) and pins.holds(tool.name, tool.server)
    )
    return Plan.pinning(indexes) if previous.verdict.strategy == "search" else LOAD_ALL, later


def _newly_deferred(evidence: Evidence, plans: Plans, before: Side, after: Side) -> Flags:
    """By lasting name."""
    names, of_tool = lasting_names(evidence)

    def mostly(side: Side, deferred: int) -> Flags:
        setups, counts = np.unique(plans.session_setup[side.sessions], return_counts=True)
        sessions = np.zeros(len(names))
        for index, count in zip(setups, counts, strict=True):
            setup = evidence.setups[index]
            sessions[of_tool[setup.tools[setup.deferred == deferred]]] += count
        return sessions > int(counts.sum()) / 2

    return mostly(before, deferred=0) & mostly(after, deferred=1)


def _figures(measures: list[Measure]) -> list[str]:
    sentences = []
    for measure in measures:
        if measure.code not in ("first_prompt_tokens", "cost_usd", "search_seconds"):
            continue
        write, predicted = _WRITE[measure.unit], measure.predicted_saving
        unit = " tokens" * (measure.unit == "tokens")
        expected = f" (predicted: {write(max(measure.before.value - predicted.value, 0))})" if predicted else ""
        sentences.append(
            f"{measure.label}: from {write(measure.before.value)} to {write(measure.after.value)}{unit}{expected}."
        )
    return sentences


def _work(decision: Decision) -> list[str]:
    sentences = []
    if not (decision.has_outcomes[-1] and decision.success.counts[:, -1].all()):
        sentences.append("Success was not compared.")
    elif not decision.success_fell[-1]:
        sentences.append(
            "Success: from {} to {}.".format(*map(display.percent, decision.success.means[:, -1].round(9)))
        )
    low, high = decision.calls.bounds(RANGE_ALPHA)
    if low[-1] * high[-1] > 0:
        calls = (display.count(round(mean, 1)) for mean in decision.calls.means[:, -1])
        sentences.append("Sessions also went from {} tool calls to {}, so check that the work is alike.".format(*calls))
    return sentences


def _warning(fallen: list[FallenUse]) -> list[str]:
    return [f"Use of {display.names((use.tool for use in fallen), 3)} fell after deferral."] if fallen else []


def _rollout(groups: list[SetupGroup]) -> list[str]:
    later = next(group for group in groups if group.role == "after")
    share = sum(group.recent_share for group in groups if (group.strategy, group.pins) == (later.strategy, later.pins))
    return [f"The later setup has {display.percent(share)} of recent sessions."] if share < 0.95 else []
