"""Stored results: the latest in full, and a summary of each agent from earlier ones."""

import logging
import time
import zlib
from collections.abc import Collection
from datetime import UTC, datetime
from itertools import pairwise

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from toolpin_analysis.cohorts import fits, key_of
from toolpin_analysis.model.advice import Saving, SetupFigures
from toolpin_analysis.model.document import entry_of, to_json
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.result import AgentResult, CohortResult, Result
from toolpin_collector.store.documents import Document, Documents

_log = logging.getLogger("toolpin")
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
    model: str | None = None
    environment: str | None = None
    cohorts: list["Snapshot"] = []  # where the agent has several; its own advice is then the first one's

    def of_cohort(self, model: str | None, environment: str | None) -> "Snapshot | None":
        own = self.cohorts or [self]
        return next((each for each in own if fits(key_of(each), model, environment)), None)


class AgentHistory(Struct, frozen=True):
    agent: str
    history: list[Snapshot]  # oldest first


class History:
    """Each entry holds only the agents whose summary changed. One thread at a time may change it."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._latest: Result | None = None

    def latest(self) -> Result | None:
        """An unreadable result counts as none. It can be made again, and must not keep ingest from starting."""
        try:
            if self._latest is None and (document := self._documents.get("result", "latest")):
                self._latest = msgspec.json.decode(document.body, type=Result)
        except (msgspec.DecodeError, UnicodeDecodeError, zlib.error) as error:
            _log.warning("The store's latest result cannot be read (%s). The next analysis replaces it.", error)
        return self._latest

    def save(self, result: Result) -> None:
        earlier = self.latest()
        if earlier is None or not _says_the_same(earlier, result):
            known = {agent.agent: _snapshot(agent, result.analyzed_at) for agent in earlier.agents} if earlier else {}
            snapshots = {agent.agent: _snapshot(agent, result.analyzed_at) for agent in result.agents}
            changed = {agent: each for agent, each in snapshots.items() if each != known.get(agent)}
            self._store(to_json(result), changed, result.analyzed_at)
        self._latest = result

    def reload(self) -> None:
        """Forgets a change whose commit failed."""
        self._latest = None

    def of(self, agent: str, model: str | None = None, environment: str | None = None) -> AgentHistory:
        """With a model or an environment, that cohort's own."""
        names = self._names_of(agent)
        fleets = (_entry(saved) for saved in self._documents.all("history"))
        # Without repeats, since a crash while thinning can leave one summary in two entries.
        bodies = dict.fromkeys(bytes(fleet[name]) for fleet in fleets for name in names if name in fleet)
        history = [msgspec.json.decode(body, type=Snapshot) for body in bodies]
        if model is not None or environment is not None:
            history = [own for each in history if (own := each.of_cohort(model, environment))]
        return AgentHistory(agent, history)

    def move(self, agents: Collection[str], to: str | None) -> None:
        """Gives their summaries another name, or with None deletes them. One that `to` has already stays."""
        for saved in self._documents.all("history"):
            fleet = _entry(saved)
            if moved := [fleet.pop(agent) for agent in agents if agent in fleet]:
                fleet = fleet if to is None else {to: moved[0]} | fleet
                self._documents.put("history", saved.name, msgspec.json.encode(fleet))
        if latest := self.latest():
            self._latest = replace(
                latest,
                agents=[each for each in latest.agents if each.agent not in agents],
                older=[each for each in latest.older if each.agent not in agents],
                remembered=[each for each in latest.remembered if each.agent not in agents],
            )
            self._documents.put("result", "latest", to_json(self._latest))
        else:
            self._documents.delete("result", ["latest"])  # an unreadable one may still hold their tools

    def _store(self, result: bytes, changed: dict[str, Snapshot], analyzed_at: datetime) -> None:
        """In one commit: without their result, the summaries would count as new again after a crash."""
        with self._documents.together():
            self._documents.put("result", "latest", result)
            if changed:
                name = f"{analyzed_at.astimezone(UTC).isoformat()} {time.time_ns()}"  # two can end in a second
                self._documents.put("history", name, msgspec.json.encode(changed))
        if changed:
            self._thin()

    def _names_of(self, name: str) -> list[str]:
        """The agent's name and its earlier names, except any that another agent answers to as well."""
        latest = self.latest()
        found = latest.named(name) if latest else []
        if not (latest and found) or (len(found) > 1 and found[0].agent != name):
            return [name]
        return [*(alias for alias in found[0].aliases if len(latest.named(alias)) == 1), found[0].agent]

    def _thin(self) -> None:
        """Deletes the surplus entries. A summary that only such an entry holds moves to that day's next entry."""
        names = self._documents.names("history")
        dropped = surplus(names)
        for name, following in pairwise(names):
            if name in dropped and _day(name) == _day(following):
                older, newer = (_entry(self._documents.get("history", each)) for each in (name, following))
                if older.keys() - newer.keys():
                    self._documents.put("history", following, msgspec.json.encode(older | newer))
        if dropped:
            self._documents.delete("history", dropped)


def _entry(document: Document | None) -> dict[str, Raw]:
    return msgspec.json.decode(document.body, type=dict[str, Raw]) if document else {}


def _day(name: str) -> str:
    return name.partition("T")[0]


def surplus(names: list[str]) -> set[str]:
    """The entries that are neither recent nor the last of a recent day. `names` are sorted ISO times."""
    last_of_day = {_day(name): name for name in names}
    return set(names) - {*names[-KEPT_ANALYSES:], *list(last_of_day.values())[-KEPT_DAYS:]}


def _says_the_same(earlier: Result, later: Result) -> bool:
    """Agent by agent, since decoding a whole fleet at once would hold up every other thread."""
    then = replace(earlier, agents=[], analyzed_at=later.analyzed_at, since=later.since)
    if len(earlier.agents) != len(later.agents) or not _same_json(then, replace(later, agents=[])):
        return False
    pairs = zip(earlier.agents, later.agents, strict=True)
    return all(one is other or _same_json(entry_of(one), entry_of(other)) for one, other in pairs)


def _same_json(one: object, other: object) -> bool:
    """As values: a result that was read back has its totals filled in, and 1.0 for 1."""
    ours, theirs = to_json(one), to_json(other)
    return ours == theirs or msgspec.json.decode(ours) == msgspec.json.decode(theirs)


def _snapshot(agent: AgentResult, analyzed_at: datetime) -> Snapshot:
    cohorts = [_summary(each, analyzed_at) for each in agent.cohorts]
    return replace(_summary(entry_of(agent), analyzed_at), cohorts=cohorts) if cohorts[1:] else cohorts[0]


def _summary(shown: CohortResult, analyzed_at: datetime) -> Snapshot:
    verdict = shown.verdict
    return Snapshot(
        analyzed_at=analyzed_at,
        sessions=shown.sessions,
        requests=shown.requests,
        current_strategy=verdict.current_strategy,
        current_pins=verdict.current_pins,
        strategy=verdict.strategy,
        change=verdict.change,
        pins=verdict.pins,
        summary=verdict.summary,
        current=shown.strategies.current,
        weekly_saving=shown.weekly_saving,
        findings=[finding.code for finding in shown.findings],
        model=shown.model,
        environment=shown.environment,
    )
