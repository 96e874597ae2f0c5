"""An experiment's facts in plain words. Nothing here decides anything, and the words are never edited afterwards."""

from toolpin_analysis import display
from toolpin_analysis.model.comparison import STATUS_WORDS, Cause, Exclusion, Experiment, Measure, Regression

_MOST_NAMED = 2
_NEARLY_ALL = 0.9
_EXCLUSIONS: dict[Exclusion, str] = {
    "other_cohort": "on another model or in another environment",
    "both_arms": "labelled with both arms",
    "before_start": "dated before the experiment began",
    "after_end": "dated after the experiment ended",
    "wrong_arm": "labelled with the arm that the session's hash does not give",
    "unsettled": "still open, too recent, or from a time with only one arm",
    "unpaired": "of tasks that only one run has",
}
_FIXED_REASONS: dict[Cause, str] = {
    "apart": "the arms never ran at the same time, so anything else that changed may be the cause",
    "not_applied": "the arms' tools do not differ, so the agent is not applying the treatment",
    "no_score": "the logs lack the token counts to compare the arms on",
    "uneven_costs": "one arm lacks token counts or a price for more of its sessions, so costs cannot be compared",
    "no_difference": "the arms are within 5% of each other on money, waiting and context together",
    "cold_cache": "the treatment is behind, but a cold cache may explain that",
    "suspect": "the treatment is not behind, but its errors, use of tools or outcomes may be slipping",
    "task_unsure": "the treatment is not behind overall, but a task may have got worse",
    "less_work": "the treatment is ahead, but perhaps because it gets less done",
    "trade_off": "the treatment keeps less in context, but that is its only clear gain, and it pays in money or time",
    "unclear": "the difference between the arms so far may be chance",
}
_REMEDIES: dict[Cause | None, str] = {
    "no_score": "log each request's token counts",
    "uneven_costs": "log token counts in both arms, and give each model a price",
    "less_work": "report each session's outcome, so that efficiency can be told from giving up",
    "trade_off": 'keep the control, or set optimize = "context" if context matters most',
    "success_unsure": "accept a larger fall with the setting max_success_drop, or stop it",
}


def summarize(found: Experiment) -> str:
    is_over = found.status == "measuring" and found.state in ("stopped", "promoted")
    status = "Ended undecided" if is_over else STATUS_WORDS[found.status].capitalize()
    reason = _reason(found)
    return _sentences(f"{status}: {reason}" if reason else status, *_details(found))


def grounds(found: Experiment) -> str:
    """The summary without its status, for a view that has shown the status already."""
    if found.cause is None:  # An earlier release stored the summary without the facts behind it.
        return display.capitalized(found.summary.removeprefix(f"{STATUS_WORDS[found.status].capitalize()}: "))
    return _sentences(_reason(found), *_details(found))


def harm_done(found: Experiment) -> str:
    """A clause, such as "success fell from 90% to 60%"."""
    if reason := _reason(found):
        return reason
    return found.summary.partition(": ")[2].partition(". ")[0].rstrip(".")  # An earlier release stored no cause.


def _sentences(*clauses: str | None) -> str:
    return " ".join(display.sentence(each) for each in clauses if each)


def _details(found: Experiment) -> list[str | None]:
    falls = [each for each in found.regressions if each.clear][:_MOST_NAMED] or found.regressions[:1]
    return [
        _same_tools(found),
        "; ".join(filter(None, [_money(found), _time(found), _success(found)])),
        "; ".join(said for said in map(describe_regression, falls) if said != _reason(found)),
        _outlook(found),
        "this is in a sample of its sessions" if found.sampled else None,
    ]


def notes_on(found: Experiment) -> list[str]:
    notes = [
        f"Only {arm.ran_setup:,} of the {side}'s {arm.sessions:,} sessions had its setup ({arm.setup}). All count."
        for side, arm in (("control", found.control), ("treatment", found.treatment))
        if arm.ran_setup is not None and arm.ran_setup < _NEARLY_ALL * arm.sessions
    ]
    if found.control.model != found.treatment.model and found.control.sessions and found.treatment.sessions:
        control, treatment = (arm.model or "an unnamed one" for arm in (found.control, found.treatment))
        notes.append(f"The model differs too: the control ran on {control}, and the treatment on {treatment}.")
    if found.paired_tasks:
        notes.append(f"Sessions are compared within each of {display.plural(found.paired_tasks, 'task')}.")
    notes += [
        f"Left out: {display.plural(each.sessions, 'session')}, {_EXCLUSIONS[each.code]}." for each in found.left_out
    ]
    if (cold := found.cold_cache and found.cold_cache.cost_usd) and cold.low > 0:
        dollars = display.usd(cold.value)
        notes.append(
            f"A cold cache costs the treatment about {dollars} per session, which a full rollout would not pay."
        )
    return notes


def describe_regression(fall: Regression) -> str:
    what = f"task {fall.name}" if fall.kind == "task" else f"use of {fall.name}"
    counts = f"from {fall.control:,} of {fall.control_of:,} to {fall.treatment:,} of {fall.treatment_of:,}"
    return f"{what} fell {counts}" + ("" if fall.clear else ", which may be chance")


def _harm(cause: str, measures: list[Measure], regressions: list[Regression]) -> str:
    """For a cause whose status is harmful."""
    if cause in ("task", "fallen_use"):
        kind = "task" if cause == "task" else "tool"
        return describe_regression(next(each for each in regressions if each.kind == kind))
    share = next(each for each in measures if each.code == cause)
    way = "rose" if share.difference.value > 0 else "fell"
    control, treatment = display.percent(share.control.value), display.percent(share.treatment.value)
    return f"{share.label.lower()} {way} from {control} to {treatment}"


def _reason(found: Experiment) -> str | None:
    control, treatment = found.control, found.treatment
    match found.cause:
        case None:
            return None
        case cause if found.status == "harmful":
            return _harm(cause, found.measures, found.regressions)
        case "no_sessions" if found.left_out:
            return "no session that carries this experiment's label can count yet"
        case "no_sessions":
            return "no session carries this experiment's label yet"
        case "better" | "worse":
            return _deciding_factors(found)
        case "uneven_outcomes":
            shares = (display.percent(arm.outcomes / arm.sessions) for arm in (control, treatment))
            return "{} of the control's sessions have an outcome, but {} of the treatment's".format(*shares)
        case "skewed":
            got = display.percent(treatment.assigned / (control.assigned + treatment.assigned))
            return f"the treatment got {got} of sessions, and its share is {display.percent(found.share)}"
        case "both_arms":
            mixed = sum(each.sessions for each in found.left_out if each.code == "both_arms")
            return f"{display.plural(mixed, 'session')} saw both arms, so choose the arm once for each session"
        case "lost_failures":
            lacking = display.plural(found.unlogged_failures, "failed session")
            return f"the logs lack {lacking} that the outcomes name, which may undo the result"
        case "unreadable":
            return f"{display.plural(found.unreadable, 'line')} of the logs cannot be read, which may hide failures"
        case "few_sessions":
            counts = " and ".join(f"{arm.sessions - arm.empty:,}" for arm in (control, treatment))
            return f"each arm needs {found.min_sessions} finished sessions, and they have {counts}"
        case "success_unsure":
            return (
                f"the treatment is not behind, but a {found.max_success_drop:g}-point fall in success is not ruled out"
            )
        case cause:
            return _FIXED_REASONS[cause]


def _deciding_factors(found: Experiment) -> str:
    """The score ranks the arms, but a reader needs to know what moved it."""
    way, words = (-1, ("costs less", "waits less for searches", "keeps less in context"))
    if found.cause == "worse":
        way, words = (1, ("costs more", "waits longer for searches", "keeps more in context"))
    codes = ("cost_usd", "search_seconds", "first_prompt_tokens")
    moved = [word for code, word in zip(codes, words, strict=True) if _way(found.measure(code)) == way]
    if moved == [words[2]] and found.cause == "better":
        return "the treatment is ahead only because it keeps less in context"
    if not moved:
        return f"the treatment is {'ahead' if way < 0 else 'behind'} on money, waiting and context together"
    return f"the treatment {display.names(moved)}"


def _same_tools(found: Experiment) -> str | None:
    if not found.same_tools or found.cause == "not_applied":
        return None
    return "the arms' tools do not differ, so if they were meant to, check that the treatment is applied"


def _money(found: Experiment) -> str | None:
    if (cost := found.measure("cost_usd")) is None:
        return "the cost is unknown" if found.measure("score") else None
    both = _both(cost, display.usd)
    if not _way(cost):
        return f"a session costs {both} (no clear difference)"
    return f"a session costs {_change(cost, display.usd)} {'more' if _way(cost) > 0 else 'less'} ({both})"


def _time(found: Experiment) -> str | None:
    whole, waiting = found.measure("model_seconds"), found.measure("search_seconds")
    subject = "it" if found.measure("cost_usd") else "a session"
    if whole and _way(whole):
        way = "longer" if _way(whole) > 0 else "less time"
        return f"{subject} takes {_change(whole, display.seconds)} {way} ({_both(whole, display.seconds)})"
    if waiting and _way(waiting):
        way = "longer" if _way(waiting) > 0 else "less"
        return f"{subject} waits {display.seconds(abs(waiting.difference.value))} {way} for searches"
    if whole:
        return f"{subject} takes {_both(whole, display.seconds)} (no clear difference)"
    return "its time was not measured" if found.measure("cost_usd") else None


def _success(found: Experiment) -> str | None:
    if not found.control.outcomes + found.treatment.outcomes:
        return "success was not measured" if found.control.sessions + found.treatment.sessions else None
    success = found.measure("success")
    return f"success is {_both(success, display.percent)}" if success and found.cause != "success" else None


def _outlook(found: Experiment) -> str | None:
    sooner = found.days_at_even_share and display.plural(found.days_at_even_share, "more day")
    if found.can_finish is False:
        remedy = _REMEDIES.get(found.cause, "stop it and go by these figures, or try a larger change")
        if sooner:
            return f"at this share it cannot finish: raise the share to 50%, and it needs about {sooner}"
        return f"{'with this much traffic' if found.sessions_needed else 'as things stand'} it cannot finish: {remedy}"
    about = "at least" if found.cause == "few_sessions" else "about"
    if found.days_needed:
        instead = f", or {sooner} at a share of 50%" if sooner else ""
        return f"it needs {about} {display.plural(found.days_needed, 'more day')}{instead}"
    return f"{about} {display.count(found.sessions_needed)} more sessions are needed" if found.sessions_needed else None


def _way(measure: Measure | None) -> int:
    """1 where the treatment is clearly higher, -1 where it is clearly lower, and otherwise 0."""
    return 0 if measure is None else (measure.difference.low > 0) - (measure.difference.high < 0)


def _both(measure: Measure, write: display.Unit) -> str:
    return f"{write(measure.treatment.value)} against {write(measure.control.value)}"


def _change(measure: Measure, write: display.Unit) -> str:
    size = abs(measure.difference.value)
    return display.percent(size / measure.control.value) if measure.control.value else write(size)
