"""Stored results: the latest in full, and a summary of each agent from earlier ones."""

import time
from datetime import UTC, datetime

import msgspec
from msgspec import Raw, Struct

from toolpin_analysis.evidence import Strategy
from toolpin_analysis.result import AgentResult, Result, Saving, SetupFigures
from toolpin_collector.store.documents import Documents

KEPT_ANALYSES = 96
KEPT_DAYS = 400


class Snapshot(Struct, frozen=True):
    analyzed_at: datetime
    sessions: int
    requests: int
    current_strategy: Strategy
    current_pins: list[str]
    strategy: Strategy
    change: bool
    pins: list[str]
    summary: str
    current: SetupFigures
    weekly_saving: Saving | None
    findings: list[str]


class AgentHistory(Struct, frozen=True):
    agent: str
    history: list[Snapshot]  # oldest first


class History:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def latest(self) -> Result | None:
        document = self._documents.get("result", "latest")
        try:
            return None if document is None else msgspec.json.decode(document.body, type=Result)
        except msgspec.ValidationError:
            return None  # an earlier toolpin's result lacks newer keys, and the next analysis replaces it

    def save(self, result: Result) -> None:
        snapshots = {agent.agent: _snapshot(agent, result.analyzed_at) for agent in result.agents}
        name = f"{result.analyzed_at.astimezone(UTC).isoformat()} {time.time_ns()}"  # two can end in one second
        self._documents.put("result", "latest", msgspec.json.encode(result))
        self._documents.put("history", name, msgspec.json.encode(snapshots))
        self._documents.delete("history", surplus(self._documents.names("history")))

    def of(self, agent: str) -> AgentHistory:
        fleets = (msgspec.json.decode(saved.body, type=dict[str, Raw]) for saved in self._documents.all("history"))
        return AgentHistory(agent, [msgspec.json.decode(f[agent], type=Snapshot) for f in fleets if agent in f])


def surplus(names: list[str]) -> set[str]:
    """Of sorted names that start with an ISO time, those that are neither recent nor the last of a recent day."""
    last_of_day = {name.partition("T")[0]: name for name in names}
    return set(names) - {*names[-KEPT_ANALYSES:], *list(last_of_day.values())[-KEPT_DAYS:]}


def _snapshot(agent: AgentResult, analyzed_at: datetime) -> Snapshot:
    verdict = agent.verdict
    return Snapshot(
        analyzed_at=analyzed_at,
        sessions=agent.sessions,
        requests=agent.requests,
        current_strategy=verdict.current_strategy,
        current_pins=verdict.current_pins,
        strategy=verdict.strategy,
        change=verdict.change,
        pins=verdict.pins,
        summary=verdict.summary,
        current=agent.strategies.current,
        weekly_saving=agent.weekly_saving,
        findings=[finding.code for finding in agent.findings],
    )
