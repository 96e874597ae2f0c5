"""A change's sentences, which are made from its stored facts each time that it is shown."""

from collections.abc import Iterator

from msgspec.structs import replace

from toolpin_analysis import display
from toolpin_analysis.comparison.measures import GUARDRAIL_LABELS
from toolpin_analysis.model.changes import BeforeAndAfter, Change, ChangeCause, Harm, Kind, StopReason, ToolEffect

_EDITS: dict[Kind, str] = {"tools_added": "added", "tools_removed": "removed", "tools_reworded": "reworded"}
_WEIGHED = "With money, waiting and context weighed together, sessions"
_SO_FAR = "Sessions score no worse, but"
_WHY: dict[ChangeCause, str] = {
    "better": f"{_WEIGHED} are better since.",
    "worse": f"{_WEIGHED} were better before.",
    "below_prediction": "Sessions are better since, but by clearly less than predicted.",
    "no_difference": "No difference worth having shows.",
    "prompt_unchanged": "The first prompt did not shrink, so the change may never have reached the model.",
    "confounded": "The setup cannot be credited or blamed, because more than the setup changed.",
    "success_rose": "More sessions succeed since.",
    "fewer_failures": "Fewer sessions have a failed request or tool call since.",
    "fewer_retries": "Search finds a tool that it touched sooner.",
    "more_retries": "Search needs more tries to find a tool that it touched.",
    "no_score": "The logs lack the token counts to compare on.",
    "uneven_costs": "One side lacks token counts or a price for more of its sessions.",
    "uneven_outcomes": "One side reports fewer outcomes, which may hide failures.",
    "cold_cache": "Sessions with the change score worse, but their cold cache may explain that.",
    "suspect": f"{_SO_FAR} their errors, use of tools or outcomes may be slipping.",
    "gain_with_success_unsure": f"{_WEIGHED} are better since. The outcomes do not rule out a fall in success.",
    "task_unsure": f"{_SO_FAR} success at one task may be slipping.",
    "success_unsure": f"{_SO_FAR} a fall in success is not ruled out.",
}
_STOPPED: dict[StopReason, str] = {
    "rolled_back": "the setup was undone",
    "setup": "the setup went to every session",
    "model": "the model changed",
    "tools": "much of the tool list changed",
    "cost": "another change moved the cost of a session",
}
_DESIGNS = {
    "concurrent": "The two ran at the same time.",
    "observed": "This is only observed: with no control beside it, anything else that changed counts too.",
}
_FEWEST_RETRIES, _NOTABLE_IN_RETRIES = 3, 0.25


def in_words(change: Change) -> Change:
    what = _what(change)
    head = f"{what}: {change.status_words}"
    figures = [*map(describe_harm, change.harms[:2]), *_headline(change), *map(_retries, _retried(change)[:1])]
    summary = f"{head} ({'; '.join(figures)})." if figures else f"{head}."
    return replace(change, what=what, summary=summary, text=" ".join([f"{head}.", *_sentences(change)]))


def describe_harm(harm: Harm) -> str:
    """A clause, such as "success fell from 96% (164 of 170) to 62% (81 of 130)"."""
    subjects = {"task": f"success at the task {harm.name}", "fallen_use": f"use of {harm.name}"}
    subject = subjects.get(harm.code) or GUARDRAIL_LABELS.get(harm.code, "success").lower()
    sides = ((harm.before, harm.before_of), (harm.after, harm.after_of))
    before, after = (f"{display.percent(hits / max(of, 1))} ({hits:,} of {of:,})" for hits, of in sides)
    way = "rose" if harm.after * harm.before_of > harm.before * harm.after_of else "fell"
    return f"{subject} {way} from {before} to {after}"


def _what(change: Change) -> str:
    """It starts with a word of its own, so that no name from a log is ever capitalised."""
    clauses = [_clause(change, kind) for kind in change.kinds or [change.kind]]
    return display.capitalized(display.names(clauses))


def _clause(change: Change, kind: Kind) -> str:
    if kind == "setup":
        labels = [group.label for group in change.groups] or ["another setup"]
        earlier, later = labels[0], labels[-1]
        return f"from {earlier} to {'a different set' if later == earlier else later}"
    if kind == "model":
        return f"a move from {change.earlier_model} to {change.model}"
    if kind == "release":
        return f"release {change.release}"
    count, names = change.tool_counts.get(kind, 0), [edit.tool for edit in change.edits if edit.kind == kind]
    if 0 < count <= min(len(names), 2):
        return f"{_EDITS[kind]} {display.names(names)}"
    return f"{_EDITS[kind]} {display.plural(count, 'tool')}" + (f" (such as {names[0]})" if names else "")


def _headline(change: Change) -> list[str]:
    cost, success = change.measure("cost_usd"), change.measure("success")
    if success and change.cause == "success_rose":
        return [f"success went {_from_to(success)}"]
    if cost is None or cost.saving.low * cost.saving.high <= 0:
        return []
    return [f"a session went from {display.usd(cost.before.value)} to {display.usd(cost.after.value)}"]


def _retried(change: Change) -> list[ToolEffect]:
    def moved(effect: ToolEffect) -> bool:
        before = effect.retried_before / max(effect.sessions_before, 1)
        after = effect.retried_after / max(effect.sessions_after, 1)
        enough = effect.retried_before + effect.retried_after >= _FEWEST_RETRIES and effect.sessions_after > 0
        reworded = "tools_reworded" in change.kinds and effect.tool in change.tools
        return effect.retries is not None or (reworded and enough and abs(after - before) >= _NOTABLE_IN_RETRIES)

    return list(filter(moved, change.tool_effects))


def _retries(effect: ToolEffect) -> str:
    before = f"{effect.retried_before:,} of {effect.sessions_before:,}"
    after = f"{effect.retried_after:,} of {effect.sessions_after:,}"
    return f"sessions that call {effect.tool} searched again for it in {before} before and {after} after"


def _sentences(change: Change) -> Iterator[str]:
    if change.rolled_back_at:
        yield f"It was rolled back on {change.rolled_back_at:%Y-%m-%d}."
    yield from _why(change)
    if len(change.kinds) > 1:
        yield "These came together, so the figures do not tell which part did what."
    yield _DESIGNS[change.design]
    yield from (_figure(each) for each in change.measures if _is_told(each, change))
    yield from _success(change)
    yield from (display.sentence(_retries(effect)) for effect in _retried(change)[:3])
    if unsure := [use.tool for use in change.fallen_use if use.tool not in {harm.name for harm in change.harms}]:
        yield f"Use of {display.names(unsure, 3)} fell too, which may be chance."
    later = next((group for group in change.groups if group.role == "after"), None)
    if later and not change.rolled_back_at and change.design == "concurrent":
        yield f"The change has {display.percent(later.recent_share)} of recent sessions."
    yield from _saved(change)


def _why(change: Change) -> Iterator[str]:
    before, after, calls = change.before, change.after, change.measure("calls")
    if change.harms:
        yield from (display.sentence(describe_harm(harm)) for harm in change.harms[:3])
        if not change.hurts and not change.rolled_back_at:
            yield "That is no longer a warning: it has recovered, been replaced, or stood for 90 days."
    elif change.cause == "few_sessions" and before and after:
        counts = [display.count(side.sessions - side.empty) for side in (before, after)]
        yield "Each side needs {} sessions, and they have {} and {}.".format(change.min_sessions, *counts)
    elif change.cause == "less_work":
        yield f"Sessions score better, but perhaps because less gets done: {_less_done(change)}."
    elif change.cause:
        yield _WHY.get(change.cause, "Sessions vary too much to tell the two sides apart.")
    if change.status == "measuring" and before and after and (left_out := after.assigned - after.sessions) > 0:
        yield f"Still open, and left out: {display.plural(left_out, 'session')}."
    if calls and change.cause != "less_work" and calls.saving.low * calls.saving.high > 0:
        counts = [display.count(round(each.value, 1)) for each in (calls.before, calls.after)]
        yield "Sessions went from {} tool calls to {}, so check that the work is alike.".format(*counts)


def _less_done(change: Change) -> str:
    fallen = [each for each in map(change.measure, ("calls", "success")) if each and each.saving.value > 0]
    return display.names(f"{each.label.lower()} went {_from_to(each)}" for each in fallen)


def _from_to(measure: BeforeAndAfter) -> str:
    write = display.UNITS[measure.unit]
    return f"from {write(measure.before.value)} to {write(measure.after.value)}"


def _is_told(measure: BeforeAndAfter, change: Change) -> bool:
    if measure.code == "cost_usd":
        return True
    moved = change.kind == "setup" or measure.saving.low * measure.saving.high > 0
    return moved and measure.code in ("first_prompt_tokens", "search_seconds")


def _figure(measure: BeforeAndAfter) -> str:
    write, predicted = display.UNITS[measure.unit], measure.predicted_saving
    unit = " tokens" if measure.unit == "tokens" else ""
    expected = f" (predicted: {write(max(measure.before.value - predicted.value, 0))})" if predicted else ""
    return f"{measure.label}: {_from_to(measure)}{unit}{expected}."


def _success(change: Change) -> Iterator[str]:
    success = change.measure("success")
    if success is None:
        yield "Success was not compared."
    elif all(harm.code != "success" for harm in change.harms):
        yield f"Success: from {display.percent(success.before.value)} to {display.percent(success.after.value)}."


def _saved(change: Change) -> Iterator[str]:
    saved, counted = change.saved_usd, change.counted
    if saved is None or counted is None:
        return
    sessions = display.plural(counted.sessions, "session")
    if change.harms and saved.value == 0:
        yield "It counts as no saving, because of that harm."
    elif saved.value < 0:
        yield f"It has cost {display.figure(saved.times(-1), display.usd)} more in {sessions}."
    else:
        yield f"It has saved {display.figure(saved, display.usd)} in {sessions}."
    if counted.until and counted.stopped_by:
        yield f"The count stops on {counted.until:%Y-%m-%d}, when {_STOPPED[counted.stopped_by]}."
