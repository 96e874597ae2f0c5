"""How the latest change of setup turned out, on the provider's own counts."""

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison import STATUS_WORDS, FallenUse, Measure, SetupGroup, Status, Verification
from toolpin_analysis.configs import pinned
from toolpin_analysis.evidence import Evidence, Flags
from toolpin_analysis.plans import LOAD_ALL, Plan, Plans, can_pin
from toolpin_analysis.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.result import AgentResult
from toolpin_analysis.verification import harm
from toolpin_analysis.verification.groups import Groups, Side, label_of
from toolpin_analysis.verification.measures import Comparison
from toolpin_analysis.verification.status import status_of

_MEANING: dict[Status, str] = {
    "worked": "With money, waiting and context weighed together, the later setup is better.",
    "partly": "The later setup is better, but by clearly less than predicted.",
    "no_effect": "No difference worth having shows.",
    "worse": "With money, waiting and context weighed together, the earlier setup was better.",
    "measuring": "Sessions vary too much to tell the two apart yet.",
}
_WRITE: dict[str, display.Unit] = {"tokens": display.tokens, "usd": display.usd, "seconds": display.seconds}


def verify(
    evidence: Evidence, policy: AgentPolicy, forecast: Forecast, previous: AgentResult | None
) -> Verification | None:
    """None until the traffic shows two setups."""
    if len(set(forecast.plans.of_setup) - {None}) < 2:
        return None
    groups = Groups(evidence, forecast.plans, policy.min_sessions)
    advised, verified = _remembered(groups, evidence, previous)
    if (sides := groups.latest_change(verified or advised)) is None:
        return None
    before, after = sides
    described = groups.describe(before, after)
    fallen = harm.fallen_use(
        evidence, _newly_deferred(evidence, forecast.plans, before, after), before.sessions, after.sessions
    )
    status, why, measures = _judge(evidence, policy, forecast, before, after)
    if fallen and status == "worked":
        status, why = "partly", "The later setup scores better, but perhaps because less gets done."
    earlier, later = (label_of(evidence, side.plan) for side in sides)
    sentences = [
        f"From {earlier} to {'a different set' if later == earlier else later}: {STATUS_WORDS[status]}.",
        why,
        *_figures(measures),
        *_warning(fallen),
        *_rollout(described),
    ]
    carried = (
        previous.verification.as_advised if previous and previous.verification and verified == after.plan else None
    )
    as_advised = carried if verified == after.plan else None if previous is None else advised == after.plan
    return Verification(status, " ".join(sentences), described, measures, fallen, as_advised)


def _judge(
    evidence: Evidence, policy: AgentPolicy, forecast: Forecast, before: Side, after: Side
) -> tuple[Status, str, list[Measure]]:
    needed = policy.min_sessions
    empty = harm.ended_empty(evidence)
    if harm.became_more_common(empty, before.sessions, after.sessions) and before.model == after.model:
        shares = [display.percent(empty[side.sessions].mean()) for side in (before, after)]
        return (
            "worse",
            "Sessions that end with nothing done rose from {} to {}, which is no saving.".format(*shares),
            [],
        )
    usable = ~empty & forecast.replay.sessions & evidence.sessions.known
    before, after = (side._replace(sessions=side.sessions & usable) for side in (before, after))
    counts = [int(side.sessions.sum()) for side in (before, after)]
    comparison = Comparison(evidence, policy, forecast, before, after) if min(counts) >= 2 else None
    measures = comparison.measures() if comparison else []
    if before.model != after.model:
        models = [evidence.models[side.model] if side.model >= 0 else "an unnamed one" for side in (before, after)]
        return (
            "confounded",
            "The model changed too, from {} to {}, so either may be the cause.".format(*models),
            measures,
        )
    if comparison is None or min(counts) < needed:
        return "measuring", f"Each setup needs {needed} sessions, and they have {counts[0]} and {counts[1]}.", measures
    if (score := comparison.score()) is None:
        return "measuring", "The logs lack the token counts to compare them on.", measures
    status = status_of(score)
    why = _MEANING[status]
    if comparison.length_changed:
        steps = [display.count(round(mean, 1)) for mean in (comparison.steps_before, comparison.steps_after)]
        why += " Sessions also went from {} steps to {}, searches aside, so check that the work is alike.".format(
            *steps
        )
    return status, why, measures


def _remembered(groups: Groups, evidence: Evidence, previous: AgentResult | None) -> tuple[Plan | None, Plan | None]:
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
    def mostly(side: Side, deferred: int) -> Flags:
        setups, counts = np.unique(plans.session_setup[side.sessions], return_counts=True)
        sessions = np.zeros(len(evidence.tools))
        for index, count in zip(setups, counts, strict=True):
            setup = evidence.setups[index]
            sessions[setup.tools[setup.deferred == deferred]] += count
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


def _warning(fallen: list[FallenUse]) -> list[str]:
    return [f"Use of {display.names((use.tool for use in fallen), 3)} fell after deferral."] if fallen else []


def _rollout(groups: list[SetupGroup]) -> list[str]:
    later = next(group for group in groups if group.role == "after")
    share = sum(group.recent_share for group in groups if (group.strategy, group.pins) == (later.strategy, later.pins))
    return [f"The later setup has {display.percent(share)} of recent sessions."] if share < 0.95 else []
