"""The short answer: a dozen lines for one agent."""

import re
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rich.console import Console

from toolpin.views.folding import others_in_words
from toolpin.views.subjects import Subject, ranked, subjects_of
from toolpin.views.terminal.console import text
from toolpin.views.words import advice, changes, experiments, needs
from toolpin.views.words.adoption import how_far_adopted
from toolpin.views.words.effects import difference, marked
from toolpin.views.words.savings import saved_in_brief
from toolpin.views.words.setups import advised_figures
from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.findings.urgency import is_pressing, worse_setups
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.result import CohortResult

_INDENT = 13
_WIDEST = 100
_MOST_NAMES, _MOST_TASKS = 5, 3
_PROOFS = ("experiment_promoted", "experiment_proved")
_BASES = {"measured": "Measured on", "estimated": "Estimated from", "assumed": "Partly assumed, from"}


class _Row(NamedTuple):
    label: str
    words: str
    rank: int = 0  # where room is short, the highest goes first
    most_lines: int = 2


def print_cohort(console: Console, subject: Subject, room: int) -> None:
    """Prints at most `room` lines, leaving out the least important rows first."""
    cohort = subject.cohort
    # Where no cohort should change, the rows below say whose the figures are.
    name = subject.name if any(each.verdict.change for each in subject.agent.cohorts) else cohort.agent
    if others := others_in_words(subject.agent):
        name = f"{subject.agent.agent} {others}"
    style = "bold yellow" if cohort.state == "change" else "bold"
    console.print(text(f"{name}: ", style) + text(f"{advice.action(cohort, brief=True)}."), soft_wrap=True)
    width = max(min(console.width, _WIDEST) - _INDENT, 20)
    rows = {row: _wrapped(row, width) for row in _rows(subject)}
    for row in sorted(rows, key=lambda row: row.rank)[::-1]:
        if 1 + sum(map(len, rows.values())) > room:
            del rows[row]
    for row, lines in rows.items():
        for place, line in enumerate(lines):
            console.print(text(f"  {'' if place else row.label}".ljust(_INDENT), "dim") + text(line), soft_wrap=True)


def _wrapped(row: _Row, width: int) -> list[str]:
    """Sentences that do not fit are left out whole, as long as one remains."""
    wrap = partial(textwrap.wrap, width=width, break_on_hyphens=False)
    sentences = re.split(r"(?<=\.) (?=[A-Z])", display.printable(row.words))
    while sentences[1:] and len(wrap(" ".join(sentences))) > row.most_lines:
        sentences.pop()
    return wrap(" ".join(sentences), max_lines=row.most_lines, placeholder=" …")


def _rows(subject: Subject) -> Iterator[_Row]:
    agent, cohort, verdict = subject.agent, subject.cohort, subject.cohort.verdict
    if verdict.hold:
        yield _Row("On hold", f"Until {verdict.hold.until}. {verdict.hold.reason or ''}", most_lines=1)
    if cohort.stopped:
        yield _Row("Stopped", f"No traffic since {cohort.last_seen:%Y-%m-%d}.")
    yield from _pins(cohort)
    if cohort.saving:
        yield from _gains(cohort, cohort.saving)
        yield _Row("How sure", _how_sure(subject, cohort.saving))
    else:
        if verdict.reasons:
            yield _Row("Why", verdict.reasons[0].text, most_lines=3)
        effects = (each.text for each in verdict.reasons[1:] if each.code == "effect")
        yield from (_Row("Otherwise", effect, rank=3) for effect in effects)
        yield from _as_it_runs(subject)
    is_partial = cohort.adoption and 0 < cohort.adoption.on_advice < cohort.adoption.sessions
    if (is_partial or others_in_words(agent)) and (spread := how_far_adopted(cohort)):
        yield _Row("Rollout", spread, rank=1, most_lines=1)
    if (candidate := verdict.worth_trying) and not any(each.state == "running" for each in cohort.experiments):
        yield _Row("Try", f"{candidate.summary} {advice.how_to_try(cohort, candidate)}", rank=1, most_lines=3)
    if not cohort.tasks:
        beyond = [each for each in cohort.findings if each.code in ("pins_by_task", "pin_limit")]
        yield from (_Row("To gain", each.text, rank=2) for each in beyond[:1])
    if cohort.other_search and cohort.other_search.better:
        options = (each.text for each in verdict.reasons if each.code in ("provider_search", "bridge_option"))
        yield from (_Row("Or", option, rank=2, most_lines=3) for option in options)
    for experiment in (cohort.experiments or agent.experiments)[:1]:
        name = experiment.name if experiment in cohort.experiments else experiments.title(experiment)
        yield _Row("Experiment", f"{name}: {experiment.summary}", rank=1)
    for finding in [each for each in agent.findings if is_pressing(agent, each)][:1]:
        yield _Row("Fix", finding.text, rank=1)
    yield from _changed(subject)
    for need in [each for each in cohort.needs if each.outweighs_pins][:1]:
        yield _Row("Searches", needs.in_brief(need), rank=1, most_lines=3)
    others = [each for each in subjects_of(agent) if each.cohort is not cohort]
    differing = [each for each in others if advice.action(each.cohort) != advice.action(cohort)]
    for place, other in enumerate(ranked(differing)):
        stopped = " (stopped)" if other.cohort.stopped else ""
        said = f"{other.cohort_name}{stopped}: {advice.action(other.cohort, brief=True)}."
        yield _Row("", said, 4, 1) if place else _Row("Also on", said, 2, 1)
    if agent.set_aside:
        yield _Row("Set aside", agent.set_aside[0].text, rank=1)
    if agent.findings:
        yield _Row("Findings", f"{len(agent.findings)}. Add --details to read them.", rank=5)


def _changed(subject: Subject) -> Iterator[_Row]:
    """A setup that made any cohort worse, or else the latest change and the savings. No row repeats another."""
    agent, cohort = subject.agent, subject.cohort
    for worse, change in worse_setups(agent)[:1]:
        where = "" if worse is cohort else f" That is on {Subject(agent, worse).cohort_name}."
        if where or not _is_the_reason(cohort, change):
            yield _Row("Worse", changes.dated_summary(change) + where, most_lines=3)
            return
    latest = next(iter(cohort.changes), None)
    if latest and not (latest.hurts or _is_the_reason(cohort, latest)):
        yield _Row("Changed", f"{changes.dated_summary(latest)} {saved_in_brief(agent)}", rank=2)
    elif saved := saved_in_brief(agent):
        yield _Row("So far", saved, rank=2, most_lines=1)


def _is_the_reason(cohort: CohortResult, change: Change) -> bool:
    return not cohort.saving and any(change.summary in reason.text for reason in cohort.verdict.reasons[:1])


def _pins(cohort: CohortResult) -> Iterator[_Row]:
    plan = advice.pin_plan(cohort)
    if cohort.tasks:
        tasks = [f"{each.task}: {advice.task_pins(each, _MOST_NAMES)}" for each in cohort.tasks]
        label = "Pin" if cohort.verdict.change else "Pinned"
        rows = [_Row(label, tasks[0]), *(_Row("", each, rank=2) for each in tasks[1:_MOST_TASKS])]
        if rest := tasks[_MOST_TASKS:]:
            rows.append(_Row("", f"Add --details for {display.plural(len(rest), 'more task')}.", rank=1))
    elif plan and cohort.verdict.change:
        rows = [
            _Row("Pin", _listed(plan.add.labels), most_lines=3),
            _Row("Unpin", _listed(plan.drop.labels), rank=1),
            _Row("Keep", _listed(plan.keep.labels), rank=2),
        ]
    else:
        in_use, names = pinned.in_use(cohort), advice.best_pins(cohort)
        caveat = {"load_all": ", if search were on", "unknown": ", so far"}.get(cohort.verdict.strategy, "")
        label = "Pinned now" if advice.keeps_doubtful_pins(cohort) else "Best pins"
        rows = [_Row(label, _listed(names) + caveat if names else "", most_lines=3)]
        if in_use and set(in_use.labels) != set(names):
            rows.append(_Row("Pinned now", _listed(in_use.labels), rank=3))
        if not names:
            calls = {tool.name: tool.calls for tool in cohort.tools}
            rows.append(_Row("Most used", _listed([f"{name} ({calls[name]:,})" for name in cohort.most_used]), rank=3))
    return (row for row in rows if row.words)


def _listed(names: list[str]) -> str:
    return display.names(names, _MOST_NAMES) if names else ""


def _gains(cohort: CohortResult, saving: Saving) -> Iterator[_Row]:
    advised = advised_figures(cohort)
    before, after = cohort.strategies.current.definition_tokens, advised and advised.definition_tokens
    if before and after:
        sizes = f"{display.tokens(before.value)} to {display.tokens(after.value)}"
        yield _Row("Context", f"Tool definitions go from {sizes} tokens per request.", rank=2, most_lines=1)
    weekly = cohort.weekly_saving and cohort.weekly_saving.cost_usd
    per_week = f", {display.usd(abs(weekly.value))} {advice.per_week(cohort)}" if weekly else ""
    yield _Row("Cost", f"{_per_session(saving.cost_usd, display.usd)}{per_week}.")
    yield _Row("Waiting", f"{_per_session(saving.search_seconds, display.seconds)}.")


def _per_session(saved: Figure | None, unit: display.Unit) -> str:
    if saved is None:
        return "Unknown"
    effect = difference(saved, unit)
    if not effect.size or not effect.noticeable:
        return "About the same"
    amount = marked(effect.size, unit).capitalize()
    return f"{amount} {effect.words} per session{f' ({effect.span})' if effect.span else ''}"


def _how_sure(subject: Subject, saving: Saving) -> str:
    name, cohort = subject.cohort_name, subject.cohort
    sessions = display.plural(cohort.replayed_sessions, "session") + (f" of {name}" if name else "")
    source = f"{_BASES[saving.score.basis if saving.score else 'estimated']} {sessions}."
    if proofs := [each.text for each in cohort.verdict.reasons if each.code in _PROOFS]:
        return f"{proofs[0]} {source}"
    wins = saving.score and saving.score.low > 0
    return f"{source} {'It wins over its whole 90% range.' if wins else cohort.verdict.reasons[0].text}"


def _as_it_runs(subject: Subject) -> Iterator[_Row]:
    now = subject.cohort.strategies.current
    parts = [f"{marked(now.cost_usd, display.usd)} billed"] if now.cost_usd else []
    if now.search_seconds and now.search_seconds.value:
        parts.append(f"{marked(now.search_seconds, display.seconds)} spent searching")
    name, cohort = subject.cohort_name, subject.cohort
    count = cohort.replayed_sessions if others_in_words(subject.agent) and cohort.adoption else cohort.sessions
    sessions = display.plural(count, "session") + (f" of {name}" if name else "")
    if others_in_words(subject.agent) and not cohort.adoption:  # with no verdict, the figures are one project's
        sessions += f" in {cohort.agent}"
    yield _Row("Now", f"{' and '.join(parts).capitalize()} per session, over {sessions}." if parts else f"{sessions}.")
