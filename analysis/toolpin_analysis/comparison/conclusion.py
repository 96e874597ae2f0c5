"""A judgement as an experiment's entry in the result."""

from msgspec.structs import replace

from toolpin_analysis.cohorts import Key
from toolpin_analysis.comparison.judging import Judgement
from toolpin_analysis.comparison.summary import notes_on, summarize
from toolpin_analysis.comparison.trade_offs import is_trade_off
from toolpin_analysis.model.comparison import STATUS_OF, Arm, Cause, Experiment, LeftOut
from toolpin_analysis.model.policy import AgentPolicy


def facts_of(name: str, judgement: Judgement, doubt: Cause | None, policy: AgentPolicy) -> Experiment:
    """`doubt` is a fault in how the sessions were gathered. It makes the result invalid, unless harm is clear."""
    cause = doubt if doubt and judgement.status != "harmful" else judgement.cause
    if cause == "better" and policy.optimize != "context" and is_trade_off(judgement):
        cause = "trade_off"
    return Experiment(
        name=name,
        status=STATUS_OF[cause],
        cause=cause,
        summary="",
        control=judgement.control,
        treatment=judgement.treatment,
        measures=judgement.measures,
        regressions=judgement.regressions,
        min_sessions=policy.min_sessions,
        max_success_drop=policy.max_success_drop,
    )


def without_sessions(name: str, cohort: Key, share: float | None, left_out: list[LeftOut]) -> Experiment:
    nothing = Arm(sessions=0, outcomes=0, successes=0)
    cause: Cause = "both_arms" if any(each.code == "both_arms" for each in left_out) else "no_sessions"
    return Experiment(
        name=name,
        status=STATUS_OF[cause],
        cause=cause,
        summary="",
        model=cohort[0],
        environment=cohort[1],
        control=nothing,
        treatment=nothing,
        left_out=left_out,
        share=share,
    )


def in_words(found: Experiment) -> Experiment:
    """The last step, once every fact is known."""
    return replace(found, summary=summarize(found), notes=notes_on(found))
