"""What changed for each agent between two results a week apart."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from toolpin.views.subjects import subjects_of
from toolpin.views.words.advice import action
from toolpin.views.words.setups import current_setup
from toolpin_analysis.cohorts import cohort_key, key_of
from toolpin_analysis.configs import pinned
from toolpin_analysis.display import count, names, plural
from toolpin_analysis.model.advice import SetupFigures
from toolpin_analysis.model.document import entry_of
from toolpin_analysis.model.result import AgentResult, CohortResult, Result
from toolpin_analysis.ranking import active_cohorts


class EarlierCohort(Struct, frozen=True):
    model: str | None
    environment: str | None
    sessions: int
    current: SetupFigures


class WeekOnWeek(Struct, frozen=True):
    agent: str
    team: str | None
    status: Literal["new", "gone", "changed", "same"]
    events: list[str] = []  # plain sentences
    sessions_before: int | None = None
    current_before: SetupFigures | None = None  # a week earlier, for the cohort whose `strategies` the agent shows
    cohorts_before: list[EarlierCohort] = []

    def earlier(self, cohort: CohortResult) -> EarlierCohort | None:
        key = key_of(cohort)
        return next((each for each in self.cohorts_before if key_of(each) == key), None)


def changes_between(previous: Result, result: Result) -> list[WeekOnWeek]:
    earlier = {agent.agent: agent for agent in previous.agents}
    changes = [_change(earlier.pop(agent.agent, None), agent) for agent in result.agents]
    for gone in earlier.values():
        text = f"No traffic now; a week earlier it had {plural(gone.sessions, 'session')}."
        current = entry_of(gone).strategies.current
        changes.append(WeekOnWeek(gone.agent, gone.team, "gone", [text], gone.sessions, current, _earlier(gone)))
    return changes


def _change(before: AgentResult | None, now: AgentResult) -> WeekOnWeek:
    if before is None:
        return WeekOnWeek(now.agent, now.team, "new", ["First seen this week."])
    events = []
    if (was := _models(before)) != (models := _models(now)):
        events.append(f"The model went from {names(was)} to {names(models)}.")
    for subject in subjects_of(now):
        if earlier := _same_cohort(before, subject.cohort):
            whose = f"On {subject.cohort_name}: " if subject.cohort_name else ""
            events += [whose + event for event in _events(earlier, subject.cohort)]
    status: Literal["changed", "same"] = "changed" if events else "same"
    shown = _same_cohort(before, entry_of(now))
    current = shown.strategies.current if shown else None
    return WeekOnWeek(now.agent, now.team, status, events, before.sessions, current, _earlier(before))


def _earlier(agent: AgentResult) -> list[EarlierCohort]:
    return [
        EarlierCohort(each.model, each.environment, each.sessions, each.strategies.current) for each in agent.cohorts
    ]


def _models(agent: AgentResult) -> list[str]:
    return sorted({cohort_key(each.model, None)[0] or "unknown" for each in active_cohorts(agent)})


def _same_cohort(agent: AgentResult, cohort: CohortResult) -> CohortResult | None:
    key = key_of(cohort)
    return next((each for each in agent.cohorts if key_of(each) == key), None)


def _events(before: CohortResult, now: CohortResult) -> Iterator[str]:
    if now.last_seen == before.last_seen:
        yield "No new traffic."
    if before.verdict.current_strategy != now.verdict.current_strategy:
        yield f"The setup went from {current_setup(before)} to {current_setup(now)}."
    else:
        yield from _moved(pinned.in_use(before).labels, pinned.in_use(now).labels, "Newly pinned", "No longer pinned")
    tools_before, tools_now = before.guidance.tools, now.guidance.tools
    if tools_before and tools_now and tools_before != tools_now:
        yield f"The catalog went from {count(tools_before)} to {plural(tools_now, 'tool')}."
    if _advice(before) != _advice(now):
        yield f"The advice is new. It was: {action(before)}."
    if before.state == "held" and now.state == "change":
        yield "The hold has ended."
    codes_before, codes_now = ({found.code for found in side.findings} for side in (before, now))
    yield from (f"New: {found.text}" for found in now.findings if found.code not in codes_before)
    yield from (f"No longer true: {found.text}" for found in before.findings if found.code not in codes_now)


def _advice(cohort: CohortResult) -> tuple[object, ...]:
    verdict = cohort.verdict
    if not verdict.change:
        return (cohort.state,)
    return (verdict.strategy, frozenset(pinned.advised(cohort).labels), frozenset(verdict.task_pins))


def _moved(before: list[str], now: list[str], came: str, went: str) -> Iterator[str]:
    for label, moved in ((came, set(now) - set(before)), (went, set(before) - set(now))):
        if moved:
            yield f"{label}: {names(sorted(moved), limit=5)}."
