"""The short answer: a dozen lines for one agent, and a row each for a fleet."""

import re
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rich.console import Console

from toolpin.views.report import advice
from toolpin.views.report.effects import difference
from toolpin.views.terminal.console import figures_table, marked, print_table, text
from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.comparison import STATUS_WORDS
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.result import AgentResult, Saving

_INDENT = 13
_WIDEST = 100
_ROOM_FOR_EVERY_COLUMN = 110
_MOST_NAMES = 5
_BASES = {"measured": "Measured on", "estimated": "Estimated from", "assumed": "Partly assumed, from"}


class _Row(NamedTuple):
    label: str
    words: str
    rank: int = 0  # where room is short, the highest goes first
    most_lines: int = 2


def print_agent(console: Console, agent: AgentResult, room: int) -> None:
    """In at most `room` lines."""
    style = "bold yellow" if agent.lead.state == "change" else "bold"
    console.print(text(f"{agent.agent}: ", style) + text(f"{advice.action(agent.lead, brief=True)}."), soft_wrap=True)
    width = max(min(console.width, _WIDEST) - _INDENT, 20)
    rows = {row: _wrapped(row, width) for row in _rows(agent)}
    for row in sorted(rows, key=lambda row: row.rank)[::-1]:
        if 1 + sum(map(len, rows.values())) > room:
            del rows[row]
    for row, lines in rows.items():
        for place, line in enumerate(lines):
            console.print(text(f"  {'' if place else row.label}".ljust(_INDENT), "dim") + text(line), soft_wrap=True)


def print_fleet(console: Console, agents: list[AgentResult]) -> None:
    figures = {heading: cells for heading, cells in _figure_columns(agents).items() if any(cells)}
    if console.width < _ROOM_FOR_EVERY_COLUMN and len(figures) > 2:
        figures = {heading: cells for heading, cells in figures.items() if heading.endswith("per session")}
    table = figures_table("Agent", "Advice", *figures)
    table.caption = None
    table.columns[1].justify = "left"
    # A name gets copied into the next command, so the other columns wrap first.
    longest = max(text(agent.agent).cell_len for agent in agents)
    table.columns[0].no_wrap = longest <= console.width // 3
    for agent, *cells in zip(agents, *figures.values(), strict=True):
        table.add_row(
            text(agent.agent, "bold yellow" if agent.lead.state == "change" else ""),
            text(_in_a_few_words(agent)),
            *cells,
        )
    print_table(console, table)


def _figure_columns(agents: list[AgentResult]) -> dict[str, list[str]]:
    savings, weekly = [agent.lead.saving for agent in agents], [agent.lead.weekly_saving for agent in agents]
    return {
        "Sessions": [display.count(agent.sessions) for agent in agents],
        "Cost per session": [_moved(each.cost_usd, display.usd) if each else "" for each in savings],
        "Waiting per session": [_moved(each.search_seconds, display.seconds) if each else "" for each in savings],
        "Cost per week": [_moved(each.cost_usd, display.usd) if each else "" for each in weekly],
    }


def _in_a_few_words(agent: AgentResult) -> str:
    others = sum(cohort.state == "change" for cohort in agent.cohorts[1:])
    urgent = sum(advice.is_pressing(agent, finding) for finding in agent.findings)
    also = {
        "on hold": agent.lead.state == "held",
        "stopped": agent.lead.stopped,
        f"change {display.plural(others, 'cohort')}": others,
        f"{urgent} to fix": urgent,
        **{f"experiment {STATUS_WORDS[each.status]}": True for each in agent.experiments[:1]},
    }
    return "; ".join([advice.change_words(agent.lead) or advice.badge(agent.lead), *filter(also.get, also)])


def _wrapped(row: _Row, width: int) -> list[str]:
    """Sentences that do not fit are left out whole, as long as one remains."""
    wrap = partial(textwrap.wrap, width=width, break_on_hyphens=False)
    sentences = re.split(r"(?<=\.) (?=[A-Z])", display.printable(row.words))
    while sentences[1:] and len(wrap(" ".join(sentences))) > row.most_lines:
        sentences.pop()
    return wrap(" ".join(sentences), max_lines=row.most_lines, placeholder=" …")


def _rows(agent: AgentResult) -> Iterator[_Row]:
    verdict = agent.lead.verdict
    if verdict.hold:
        yield _Row("On hold", f"Until {verdict.hold.until}. {verdict.hold.reason or ''}", most_lines=1)
    if agent.lead.stopped:
        yield _Row("Stopped", f"No traffic since {agent.last_seen:%Y-%m-%d}.")
    yield from _pins(agent)
    if agent.lead.saving:
        yield from _gains(agent, agent.lead.saving)
        yield _Row("How sure", _how_sure(agent, agent.lead.saving))
    else:
        if verdict.reasons:
            yield _Row("Why", verdict.reasons[0].text, most_lines=3)
        effects = (each.text for each in verdict.reasons[1:] if each.code == "effect")
        yield from (_Row("Otherwise", effect, rank=3) for effect in effects)
        yield from _as_it_runs(agent)
    for experiment in agent.experiments[:1]:
        yield _Row("Experiment", f"{experiment.name}: {experiment.summary}", rank=1)
    for finding in agent.findings[:1]:
        if advice.is_pressing(agent, finding):
            yield _Row("Fix", finding.text, rank=1)
    differing = [each for each in advice.cohorts(agent)[1:] if advice.action(each.result) != advice.action(agent.lead)]
    for place, (name, cohort) in enumerate(sorted(differing, key=lambda each: each.result.state != "change")):
        said = f"{name}{' (stopped)' * cohort.stopped}: {advice.action(cohort, brief=True)}."
        yield _Row("" if place else "Also on", said, 2 + 2 * bool(place), 1)
    if agent.set_aside:
        yield _Row("Set aside", agent.set_aside[0].text, rank=1)
    if agent.findings:
        yield _Row("Findings", f"{len(agent.findings)}. Add --details to read them.", rank=5)


def _pins(agent: AgentResult) -> Iterator[_Row]:
    plan = advice.pin_plan(agent.lead)
    if plan and agent.lead.verdict.change:
        rows = [
            _Row("Pin", _listed(plan.add.labels), most_lines=3),
            _Row("Unpin", _listed(plan.drop.labels), rank=1),
            _Row("Keep", _listed(plan.keep.labels), rank=2),
        ]
    else:
        in_use, names = pinned.in_use(agent.lead), advice.best_pins(agent.lead)
        caveat = {"load_all": ", if search were on", "unknown": ", so far"}.get(agent.lead.verdict.strategy, "")
        rows = [_Row("Best pins", _listed(names) + caveat if names else "", most_lines=3)]
        if in_use and set(in_use.labels) != set(names):
            rows.append(_Row("Pinned now", _listed(in_use.labels), rank=3))
        if not names:
            lead = advice.cohorts(agent)[0].result
            calls = {tool.name: tool.calls for tool in lead.tools}
            rows.append(_Row("Most used", _listed([f"{name} ({calls[name]:,})" for name in lead.most_used]), rank=3))
    return (row for row in rows if row.words)


def _listed(names: list[str]) -> str:
    return display.names(names, _MOST_NAMES) if names else ""


def _gains(agent: AgentResult, saving: Saving) -> Iterator[_Row]:
    advised = advice.advised_figures(agent.lead)
    before, after = agent.lead.strategies.current.definition_tokens, advised and advised.definition_tokens
    if before and after:
        sizes = f"{display.tokens(before.value)} to {display.tokens(after.value)}"
        yield _Row("Context", f"Tool definitions go from {sizes} tokens per request.", rank=2, most_lines=1)
    weekly = agent.lead.weekly_saving and agent.lead.weekly_saving.cost_usd
    per_week = f" That is {_moved(weekly, display.usd).strip('~?')} per week." if weekly else ""
    yield _Row("Cost", _per_session(saving.cost_usd, display.usd) + per_week)
    yield _Row("Waiting", _per_session(saving.search_seconds, display.seconds))


def _per_session(saved: Figure | None, unit: display.Unit) -> str:
    if saved is None:
        return "Unknown."
    effect = difference(saved, unit)
    if not effect.size or not effect.noticeable:
        return "About the same."
    return f"{unit(effect.size.value)} {effect.words} per session{f' ({effect.span})' if effect.span else ''}."


def _moved(saved: Figure | None, unit: display.Unit) -> str:
    if saved is None:
        return display.UNKNOWN
    effect = difference(saved, unit)
    return f"{marked(effect.size, unit)} {effect.words}" if effect.noticeable else "same"


def _how_sure(agent: AgentResult, saving: Saving) -> str:
    name, lead = advice.cohorts(agent)[0]
    sessions = display.plural(lead.replayed_sessions, "session") + (f" of {name}" if name else "")
    source = f"{_BASES[saving.score.basis if saving.score else 'estimated']} {sessions}."
    wins = saving.score and saving.score.low > 0
    return f"{source} {'It wins over its whole 90% range.' if wins else agent.lead.verdict.reasons[0].text}"


def _as_it_runs(agent: AgentResult) -> Iterator[_Row]:
    now = agent.lead.strategies.current
    parts = [f"{display.usd(now.cost_usd.value)} billed"] if now.cost_usd else []
    if now.search_seconds and now.search_seconds.value:
        assumed = " (assumed)" * (now.search_seconds.basis == "assumed")
        parts.append(f"{display.seconds(now.search_seconds.value)} spent searching{assumed}")
    name, lead = advice.cohorts(agent)[0]
    sessions = display.plural(lead.sessions, "session") + (f" of {name}" if name else "")
    yield _Row("Now", f"{' and '.join(parts)} per session, over {sessions}." if parts else f"{sessions}.")
