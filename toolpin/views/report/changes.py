"""What changed for each agent between two results a week apart."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from toolpin.views.report.advice import action, catalog_size, current_setup
from toolpin_analysis.configs import pinned
from toolpin_analysis.display import count, names, plural
from toolpin_analysis.model.result import AgentResult, CohortResult, Result, SetupFigures


class Change(Struct, frozen=True):
    agent: str
    team: str | None
    status: Literal["new", "gone", "changed", "same"]
    events: list[str] = []  # plain sentences
    sessions_before: int | None = None
    current_before: SetupFigures | None = None  # `strategies.current` a week earlier


def changes_between(previous: Result, result: Result) -> list[Change]:
    earlier = {agent.agent: agent for agent in previous.agents}
    changes = [_change(earlier.pop(agent.agent, None), agent) for agent in result.agents]
    for gone in earlier.values():
        text = f"No traffic now; a week earlier it had {plural(gone.sessions, 'session')}."
        changes.append(Change(gone.agent, gone.team, "gone", [text], gone.sessions, gone.lead.strategies.current))
    return changes


def _change(before: AgentResult | None, now: AgentResult) -> Change:
    if before is None:
        return Change(now.agent, now.team, "new", ["First seen this week."])
    events = list(_events(before.lead, now.lead))
    status: Literal["changed", "same"] = "changed" if events else "same"
    return Change(now.agent, now.team, status, events, before.sessions, before.lead.strategies.current)


def _events(before: CohortResult, now: CohortResult) -> Iterator[str]:
    if now.last_seen == before.last_seen:
        yield "No new traffic."
    if before.verdict.current_strategy != now.verdict.current_strategy:
        yield f"The setup went from {current_setup(before)} to {current_setup(now)}."
    else:
        yield from _moved(pinned.in_use(before).labels, pinned.in_use(now).labels, "Newly pinned", "No longer pinned")
    if before.model != now.model:
        yield f"The model went from {before.model or 'unknown'} to {now.model or 'unknown'}."
    if (tools_before := catalog_size(before)) != (tools_now := catalog_size(now)):
        yield f"The catalog went from {count(tools_before)} to {plural(tools_now, 'tool')}."
    if _advice(before) != _advice(now):
        yield f"The advice is new. It was: {action(before)}."
    if before.state == "held" and now.state == "change":
        yield "The hold has ended."
    codes_before, codes_now = ({found.code for found in side.findings} for side in (before, now))
    yield from (f"New: {found.text}" for found in now.findings if found.code not in codes_before)
    yield from (f"No longer true: {found.text}" for found in before.findings if found.code not in codes_now)


def _advice(agent: CohortResult) -> tuple[object, ...]:
    verdict = agent.verdict
    if not verdict.change:
        return (agent.state,)
    return (verdict.strategy, frozenset(pinned.advised(agent).labels))


def _moved(before: list[str], now: list[str], came: str, went: str) -> Iterator[str]:
    for label, moved in ((came, set(now) - set(before)), (went, set(before) - set(now))):
        if moved:
            yield f"{label}: {names(sorted(moved), limit=5)}."
