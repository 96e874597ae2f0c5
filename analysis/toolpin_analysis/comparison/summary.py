"""What is known of a comparison, in one sentence."""

import re

from toolpin_analysis import display
from toolpin_analysis.comparison.decision import Decision, Rules
from toolpin_analysis.comparison.measures import GUARDRAIL_LABELS
from toolpin_analysis.model.comparison import STATUS_WORDS, Experiment, Regression
from toolpin_analysis.stats.contrast import Contrast
from toolpin_analysis.stats.ranges import tidy

_MOST_NAMED = 2
_NEEDED = re.compile(r"; about [\d,]+ more sessions are needed")


def summarize(found: Experiment, decision: Decision, rules: Rules) -> str:
    cause = str(decision.cause[-1])
    clauses = [_why(cause, found, decision, rules)]
    if not decision.has_outcomes[-1]:
        clauses += ["success was not measured"] * bool(found.control.sessions + found.treatment.sessions)
    elif cause not in ("success", "uneven_outcomes", "few_sessions") and decision.success.counts[:, -1].all():
        control, treatment = _percents(decision.success)
        clauses.append(f"success is {treatment} against {control}")
    if cause != "fallen_use":
        named = [each for each in found.regressions if each.clear][:_MOST_NAMED] or found.regressions[:1]
        clauses += map(describe_regression, named)
    if found.sessions_needed:
        clauses.append(f"about {display.count(found.sessions_needed)} more sessions are needed")
    return f"{STATUS_WORDS[found.status].capitalize()}: {'; '.join(clauses)}."


def once_ended(summary: str) -> str:
    """For an experiment that gets no more sessions, and was still measuring."""
    return _NEEDED.sub("", summary).replace(STATUS_WORDS["measuring"].capitalize(), "Ended undecided", 1)


def describe_regression(fall: Regression) -> str:
    what = f"task {fall.name}" if fall.kind == "task" else f"use of {fall.name}"
    counts = f"from {fall.control:,} of {fall.control_of:,} to {fall.treatment:,} of {fall.treatment_of:,}"
    return f"{what} fell {counts}" + ("" if fall.clear else ", which may be chance")


def describe_harm(decision: Decision, cause: str) -> str:
    """For a cause whose status is harmful."""
    if cause == "fallen_use":
        name = next(name for name, fell in decision.fallen.items() if fell[-1])
        return "use of {} fell from {} of sessions to {}".format(name, *_percents(decision.tools[name]))
    share = decision.success if cause == "success" else decision.guardrails[cause]
    label, way = GUARDRAIL_LABELS.get(cause, "success").lower(), "rose" if share.value[-1] > 0 else "fell"
    return "{} {} from {} to {}".format(label, way, *_percents(share))


def _why(cause: str, found: Experiment, decision: Decision, rules: Rules) -> str:
    if found.status == "harmful":
        return describe_harm(decision, cause)
    if cause == "uneven_outcomes":
        return "{} of the control's sessions have an outcome, but {} of the treatment's".format(
            *_percents(decision.reported)
        )
    if cause == "skewed":
        share = found.treatment.assigned / (found.control.assigned + found.treatment.assigned)
        got, meant = display.percent(share), display.percent(rules.share)
        return f"the treatment got {got} of sessions, and was meant to get {meant}"
    if cause == "few_sessions":
        counts = [arm.sessions - arm.empty for arm in (found.control, found.treatment)]
        return "each arm needs {} finished sessions, and they have {:,} and {:,}".format(rules.min_sessions, *counts)
    if cause == "uneven_costs":
        return "one arm lacks token counts or a price for more of its sessions, so the scores cannot be compared"
    if cause == "no_score":
        return "the logs lack the token counts to compare the arms on"
    gain = decision.score.value[-1] / decision.score.means[0, -1]
    scores = f"the treatment scores {display.percent(abs(gain))} {'worse' if gain > 0 else 'better'}"
    return {
        "better": f"{scores} on money, waiting and context",
        "worse": f"{scores} on money, waiting and context",
        "no_difference": "the arms score within 5% of each other on money, waiting and context",
        "cold_cache": f"{scores}, but a cold cache may explain that",
        "suspect": f"{scores}, but a guardrail may be slipping",
        "success_unsure": f"{scores}, but a {100 * rules.max_success_drop:g}-point fall in success is not ruled out",
        "less_work": f"{scores}, but perhaps because it gets less done",
        "unclear": f"{scores} so far, which may be chance",
    }[cause]


def _percents(share: Contrast) -> list[str]:
    return [display.percent(tidy(mean)) for mean in share.means[:, -1]]
