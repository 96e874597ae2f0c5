"""From an experiment's decision and the predicted gain to verification's own statuses."""

from dataclasses import replace

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison.decision import NOTABLE_FALL_IN_USE, RANGE_ALPHA, STATUS_OF, SUSPECT_ALPHA, Decision
from toolpin_analysis.comparison.observed import MIN_SESSIONS_USED, calls_by_name, sessions_per_tool
from toolpin_analysis.comparison.summary import describe_harm
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.verification import FallenUse, Measure, Status
from toolpin_analysis.stats.confidence import ONE_LOOK
from toolpin_analysis.stats.contrast import Contrast, Layout
from toolpin_analysis.stats.shares import chances_of_falls

ENOUGH_OF_PREDICTION, _NEGLIGIBLE_OF_PREDICTION = 0.75, 0.1
_FALL_BY_CHANCE = 0.005  # at one look, for any of the tools watched
_MOST_FALLEN = 10
_WEIGHED = "With money, waiting and context weighed together,"
_LESS_DONE: tuple[Status, str] = ("partly", "The later setup scores better, but perhaps because less gets done.")
_NO_EFFECT: tuple[Status, str] = ("no_effect", "No difference worth having shows.")
_BY_CAUSE: dict[str, tuple[Status, str]] = {
    "better": ("worked", f"{_WEIGHED} the later setup is better."),
    "worse": ("worse", f"{_WEIGHED} the earlier setup was better."),
    "less_work": _LESS_DONE,
    "no_difference": _NO_EFFECT,
    "no_score": ("measuring", "The logs lack the token counts to compare them on."),
    "uneven_costs": ("measuring", "One setup lacks token counts or a price for more of its sessions."),
    "uneven_outcomes": ("measuring", "One setup reports fewer outcomes, which may hide failures."),
    "cold_cache": ("measuring", "The later setup scores worse, but its cold cache may explain that."),
    "suspect": (
        "measuring",
        "The later setup scores no worse, but its errors, use of tools or outcomes may be slipping.",
    ),
    "success_unsure": ("measuring", "The later setup scores no worse, but a fall in success is not ruled out."),
    "unclear": ("measuring", "Sessions vary too much to tell the two apart yet."),
}


def judge(
    decision: Decision,
    predicted: Figure | None,
    measures: list[Measure],
    use_fell: bool,
    min_sessions: int,
    finished: list[int],
) -> tuple[Status, str]:
    """`predicted` is the gain in score, and `finished` counts each setup's sessions that ended and did something."""
    cause = str(decision.cause[-1])
    if cause == "uneven_outcomes" and decision.success_fell[-1]:
        cause = "success"
    if STATUS_OF[cause] == "harmful":
        harm = describe_harm(decision, cause)
        return "worse", f"{harm[0].upper()}{harm[1:]}, which is no saving."
    if cause == "few_sessions":
        counts = [display.count(count) for count in finished]
        return "measuring", "Each setup needs {} sessions, and they have {} and {}.".format(min_sessions, *counts)
    if cause == "better" and use_fell:
        return _LESS_DONE
    if predicted and predicted.value > 0:
        if cause == "better" and _falls_short(decision.score, predicted):
            return "partly", "The later setup is better, but by clearly less than predicted."
        # A range that holds zero means no effect only once it is too narrow to hide one.
        if cause == "unclear" and np.abs(decision.score.bounds(RANGE_ALPHA)).max() <= predicted.value / 2:
            return _NO_EFFECT
        if cause == "unclear" and _nothing_moved(measures):
            return "no_effect", "The first prompt did not shrink, so the change may never have reached the model."
    return _BY_CAUSE[cause]


def _falls_short(score: Contrast, predicted: Figure) -> bool:
    """At one look, because this only tempers a gain that is certain."""
    most = -replace(score, confidence=ONE_LOOK).bounds(SUSPECT_ALPHA * 2)[0][-1]
    return bool(most < predicted.low and -score.value[-1] < ENOUGH_OF_PREDICTION * predicted.value)


def _nothing_moved(measures: list[Measure]) -> bool:
    """The first prompt varies far less than the score, so it shows a change that did nothing much sooner."""
    by_code = {measure.code: measure for measure in measures}
    prompt, searches = by_code.get("first_prompt_tokens"), by_code.get("searches")
    if not (prompt and prompt.predicted_saving and searches and searches.saving.low <= 0 <= searches.saving.high):
        return False
    return max(-prompt.saving.low, prompt.saving.high) < _NEGLIGIBLE_OF_PREDICTION * prompt.predicted_saving.value


def fallen_use(evidence: Evidence, newly_deferred: Flags, layout: Layout) -> list[FallenUse]:
    """The newly deferred tools that clearly fewer sessions call, the largest fall first."""
    groups = [layout.counted & ~layout.treated, layout.counted & layout.treated]
    if not all(group.any() for group in groups):
        return []
    session, (names, tool) = evidence.requests.session[evidence.calls.request], calls_by_name(evidence)
    used = np.array([sessions_per_tool(session[g[session]], tool[g[session]], len(names)) for g in groups])
    watched = np.flatnonzero(newly_deferred & (used[0] >= MIN_SESSIONS_USED))
    used = used[:, watched]
    sessions = np.ones_like(used) * [[group.sum()] for group in groups]
    before, after = used / sessions
    fell = np.flatnonzero(
        (after <= (1 - NOTABLE_FALL_IN_USE) * before) & (chances_of_falls(used, sessions) < _FALL_BY_CHANCE)
    )
    return [
        FallenUse(
            tool=names[watched[each]],
            sessions_before=int(used[0, each]),
            sessions_after=int(used[1, each]),
            share_before=float(before[each]),
            share_after=float(after[each]),
        )
        for each in fell[np.argsort((after - before)[fell], kind="stable")][:_MOST_FALLEN]
    ]
