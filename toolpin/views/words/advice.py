"""A cohort's verdict in words: a state, an action, and the pins that move."""

from typing import NamedTuple

from toolpin.views.words.dates import day
from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.configs.pinned import Pinned
from toolpin_analysis.display import names, plural
from toolpin_analysis.model.advice import Candidate, TaskPins
from toolpin_analysis.model.result import CohortResult, CohortState

STATE_WORDS: dict[CohortState, str] = {
    "change": "Should change",
    "held": "On hold",
    "stopped": "Stopped",
    "keep": "Keep as is",
    "shared": "Shares settings",
    "unknown": "No verdict yet",
}


class PinPlan(NamedTuple):
    """How the pins in use become the advised ones, in units that the host can pin."""

    add: Pinned
    drop: Pinned
    keep: Pinned


def why_waiting(cohort: CohortResult) -> str:
    """Empty for a cohort that runs and is not on hold."""
    if hold := cohort.verdict.hold:
        return f"On hold until {day(hold.until)}" + (f": {hold.reason}" if hold.reason else ".")
    return f"It has had no traffic since {day(cohort.last_seen)}." if cohort.stopped else ""


def was_harmed(cohort: CohortResult) -> bool:
    """Whether an experiment's harm is why no change is advised."""
    return cohort.state == "keep" and any(reason.code == "experiment_harmed" for reason in cohort.verdict.reasons)


def badge(cohort: CohortResult) -> str:
    if cohort.state == "change":
        return change_words(cohort)
    if was_harmed(cohort):
        return "Experiment did harm"
    return "Nothing to pin" if cohort.state == "keep" and cohort.verdict.nothing_to_pin else STATE_WORDS[cohort.state]


def change_words(cohort: CohortResult) -> str:
    """Empty where no change is advised."""
    verdict = cohort.verdict
    if not verdict.change:
        return ""
    if verdict.strategy == "load_all":
        return "Load all tools"
    if verdict.current_strategy != "search":
        return "Turn on search"
    if verdict.task_pins:
        return "Pin by task"
    return "Use namespaces" if verdict.namespaces else "Change pins"


def per_week(cohort: CohortResult) -> str:
    """It names the sessions in a week, because that number depends on the period that was analysed."""
    one, week = (saving and (saving.cost_usd or saving.score) for saving in (cohort.saving, cohort.weekly_saving))
    if not (one and week and one.value):
        return "per week"
    return f"per week of {plural(week.value / one.value, 'session')}"


def pin_plan(cohort: CohortResult) -> PinPlan | None:
    """None unless the verdict is search with one set of pins: otherwise no pin applies to every session."""
    if cohort.verdict.strategy != "search" or cohort.verdict.task_pins:
        return None
    wanted, current = pinned.advised(cohort), pinned.in_use(cohort)
    return PinPlan(add=wanted - current, drop=current - wanted, keep=wanted - (wanted - current))


def best_pins(cohort: CohortResult) -> list[str]:
    """After a harmful experiment none are shown, because it was the forecast's best pins that did the harm."""
    return [] if was_harmed(cohort) else pinned.best(cohort).labels or cohort.verdict.pins


def task_pins(task: TaskPins, limit: int | None = None) -> str:
    return names(task.pins, limit) if task.pins else "no pins"


def keeps_doubtful_pins(cohort: CohortResult) -> bool:
    """The pins in use stay, but they are not the best, since something else probably wins."""
    verdict = cohort.verdict
    doubtful = verdict.worth_trying is not None and not verdict.change
    return doubtful and verdict.strategy == "search" and verdict.pins == verdict.current_pins


def pins_title(cohort: CohortResult) -> str:
    if cohort.verdict.task_pins:
        return "Pins for any other task"
    if keeps_doubtful_pins(cohort):
        return "Pins in use"
    titles = {"unknown": "Best pins so far", "load_all": "Best pins, if search were on"}
    return titles.get(cohort.verdict.strategy, "Pins" if cohort.verdict.change else "Best pins (no change advised)")


def action(cohort: CohortResult, brief: bool = False) -> str:
    """What to do, as an instruction. The brief one counts the pins where the other names them."""
    if cohort.state == "shared":
        return f"See {cohort.follows}, whose settings it shares"
    if not cohort.verdict.change:
        keep = {"search": "Keep tool search as it is", "load_all": "Keep loading every tool"}
        if was_harmed(cohort):
            return f"An experiment did harm. {keep[cohort.verdict.strategy]}"
        return (
            "Nothing to pin"
            if cohort.verdict.nothing_to_pin
            else keep.get(cohort.verdict.strategy, STATE_WORDS["unknown"])
        )
    if tasks := cohort.verdict.task_pins:
        verb = "Pin" if cohort.verdict.current_strategy == "search" else "Turn on tool search and pin"
        return f"{verb} by task, for {plural(len(tasks), 'task') if brief else names(tasks, limit=5)}"
    plan = pin_plan(cohort)
    if plan is None:
        return "Turn tool search off and load every tool"
    moves = [
        f"{verb} {some.counted('tool', 'server') if brief else _listed(some)}"
        for verb, some in (("pin", plan.add), ("unpin", plan.drop))
        if some
    ]
    if cohort.verdict.current_strategy != "search":
        turn_on = "Turn on tool search with namespaces" if cohort.verdict.namespaces else "Turn on tool search"
        return f"{turn_on} and {moves[0]}" if moves else f"{turn_on}, with no pins"
    if cohort.verdict.namespaces:
        moves.insert(0, "put deferred functions in namespaces")
    if cohort.verdict.current_task_pins:
        moves = ["use one set of pins for every task"]
    return display.capitalized((" and " if brief else "; ").join(moves) or "change the pins")


def how_to_try(cohort: CohortResult, candidate: Candidate) -> str:
    """If a change is advised too, the bare command would try that, so the candidate needs options."""
    if not cohort.verdict.change:
        return "`toolpin experiment start` tries it on a share of the sessions."
    options = "--pin for each of these pins" if candidate.pins else f"--strategy {candidate.strategy}"
    return f"To try it in place of the advice, run `toolpin experiment start` with {options}."


def _listed(some: Pinned) -> str:
    servers = f"the {'servers' if len(some.servers) > 1 else 'server'} {names(some.servers, limit=5)}"
    if not some.tools:
        return servers
    return names(some.tools, limit=5) + (f", and {servers}" if some.servers else "")


def catalog_size(cohort: CohortResult) -> int:
    """The tools in its current list. Where no list is known, those that its latest sessions show."""
    return cohort.guidance.tools or sum(tool.in_catalog for tool in cohort.tools)


def description(cohort: CohortResult) -> str:
    tools = plural(catalog_size(cohort), "tool") if catalog_size(cohort) else None
    said = (cohort.team, cohort.model, tools, plural(cohort.sessions, "session"), plural(cohort.requests, "request"))
    return " · ".join(filter(None, said))


def guidance(cohort: CohortResult) -> str:
    reasons = cohort.guidance.reasons
    # The table of strategies has its own figure for the definitions, which is a mean over requests.
    shorter = {"over_10000_tokens": "The definitions take over 10,000 tokens."}
    is_sized = cohort.strategies.load_all.definition_tokens is not None
    said = " ".join(shorter.get(reason.code, reason.text) if is_sized else reason.text for reason in reasons)
    if any(reason.code == "catalog_unknown" for reason in reasons):
        return f"Vendor guidance: {said}"
    return f"Vendors suggest {'tool search' if cohort.guidance.strategy == 'search' else 'loading every tool'}. {said}"
