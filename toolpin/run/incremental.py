"""Analysing only the agents whose inputs changed. An input that is not in `_Inputs` would leave answers stale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from toolpin.run.pooling import Pools
from toolpin.run.workers import Answer, Job, fleet_of, recommend_in_turn
from toolpin_analysis.estimate.fleet import Fleet, Peers, peers
from toolpin_analysis.model.changes import NEVER_SEEN, Journal
from toolpin_analysis.model.policy import Policy
from toolpin_collector.rows import Crowd, Traffic
from toolpin_collector.store.reading import Reader
from toolpin_collector.store.versions import Versions


class _Inputs(NamedTuple):
    rows: int
    listings: int
    bodies: int | None  # only while the rows name a tool list or a definition that has yet to arrive
    policy: str
    aliases: frozenset[str] | None
    since: float | None  # moves each hour, and with it the clock of an agent that sent nothing


@dataclass
class _Kept:
    answer: Answer
    inputs: _Inputs
    peers: dict[tuple[str | None, bool], Peers]  # what it borrowed from the agents that search
    journal: Journal  # as its answer left it


class Incremental:
    """It answers one question again and again, for one thread at a time."""

    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}
        self.pools: Pools = {}
        self.analyzed = 0  # agents that the last call analysed afresh
        self.fleet: Fleet | None = None  # as the last call found it; any thread may read this

    def answers(self, reader: Reader, job: Job) -> list[Answer]:
        # Taken before the traffic is read, so that what arrives in between is seen as a change next time.
        versions = reader.versions(job.window.since or 0)
        self._kept = {
            agent: kept
            for agent, kept in self._kept.items()
            if agent in versions.rows
            and kept.answer.failure is None
            and kept.journal.facts == job.journals.get(agent, NEVER_SEEN).facts
            and kept.inputs == _inputs(agent, versions, job, kept.inputs.bodies is not None)
        }
        self.analyzed = 0
        self._analyze(versions.rows.keys() - self._kept.keys(), reader, job, versions)
        self.fleet = fleet_of(kept.answer for kept in self._kept.values())
        shown = _Shown(self.fleet)
        moved = {
            agent for agent, kept in self._kept.items() if any(shown[key] != was for key, was in kept.peers.items())
        }
        self._analyze(moved, reader, job, versions)
        return [kept.answer for kept in self._kept.values()]

    def _analyze(self, agents: set[str], reader: Reader, job: Job, versions: Versions) -> None:
        if not agents:
            return
        others = [kept.answer for agent, kept in self._kept.items() if agent not in agents]
        incomplete: set[str] = set()

        def traffic() -> Iterator[Traffic]:
            for own in reader.traffic(job.window.since or 0, among=agents):
                if _lacks_bodies(own):
                    incomplete.update(own.rows["agent"].to_pylist() if isinstance(own, Crowd) else [own.agent])
                yield own
                del own

        answers = recommend_in_turn(traffic(), job, others)
        shown = _Shown(fleet_of([*others, *answers]))
        for answer in answers:
            cohorts = answer.result.cohorts if answer.result and answer.agent not in versions.searching else []
            borrowed = {(c.model, side): shown[c.model, side] for c in cohorts for side in (False, True)}
            inputs = _inputs(answer.agent, versions, job, answer.agent in incomplete)
            journal = answer.journal or job.journals.get(answer.agent, NEVER_SEEN)
            self._kept[answer.agent] = _Kept(answer, inputs, borrowed, journal)
        self.analyzed += len(answers)


class _Shown(dict[tuple[str | None, bool], Peers]):
    """What the agents that search show, by model and by whether the provider searches."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    def __missing__(self, key: tuple[str | None, bool]) -> Peers:
        return self.setdefault(key, peers(self._fleet, *key))


def _inputs(agent: str, versions: Versions, job: Job, incomplete: bool) -> _Inputs:
    bodies = versions.bodies if incomplete else None
    policy, aliases = _own_policy(job.policy, agent), job.aliases.get(agent)
    return _Inputs(versions.rows[agent], versions.listings, bodies, policy, aliases, job.window.since)


def _own_policy(policy: Policy, agent: str) -> str:
    designs = [design.model_dump_json() for design in policy.experiments if design.agent == agent]
    return "\n".join([policy.for_agent(agent).model_dump_json(exclude={"agents", "experiments"}), *designs])


def _lacks_bodies(traffic: Traffic) -> bool:
    named = {catalog for column in ("catalog", "supplied") for catalog in traffic.rows[column].unique().to_pylist()}
    defined = {entry.definition for catalog in traffic.catalogs.values() for entry in catalog.entries}
    return bool(named - {None, *traffic.catalogs} or defined - {None, *traffic.definitions})
