"""The stored experiments, and what each one last showed."""

import threading
from collections.abc import Collection
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toolpin.rollouts.rollout import Rollout
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.policy import ExperimentDesign
from toolpin_collector.store.documents import Documents

_ROLLOUT, _KEPT = "experiment", "experiment_result"
_ROLLOUTS = msgspec.json.Decoder(Rollout)


class _Kept(Struct, frozen=True):
    results: list[Experiment]  # one for each cohort that took part
    final: bool  # it was analysed after its end


class Ledger:
    """Each change is stored before it is served. Any thread may read it, and a writer holds `lock` from its read on."""

    def __init__(self, documents: Documents) -> None:
        self._documents, self.lock = documents, threading.RLock()
        self.reload()

    def reload(self) -> None:
        """Forgets any change whose commit failed."""
        self._kept = {each.name: msgspec.json.decode(each.body, type=_Kept) for each in self._documents.all(_KEPT)}
        by_agent: dict[str, list[Rollout]] = {}
        for rollout in _latest_first([_ROLLOUTS.decode(each.body) for each in self._documents.all(_ROLLOUT)]):
            by_agent.setdefault(rollout.agent, []).append(rollout)
        self._by_agent = by_agent

    def of(self, agent: str | None = None) -> list[Rollout]:
        """The latest first. With None, every agent's."""
        if agent is not None:
            return self._by_agent.get(agent, [])
        return _latest_first([each for own in self._by_agent.values() for each in own])

    def live(self, agent: str | None = None) -> list[Rollout]:
        """The experiments that are running or promoted."""
        return [each for each in self.of(agent) if each.state != "stopped"]

    def unsettled(self) -> list[Rollout]:
        """The experiments that have ended, and have not been analysed since."""
        ended = (each for each in self.of() if each.state != "running")
        return [each for each in ended if not ((kept := self._kept.get(_name(each))) and kept.final)]

    def kept(self, rollout: Rollout) -> list[Experiment]:
        kept = self._kept.get(_name(rollout))
        return kept.results if kept else []

    def designs(self, until: datetime | None = None) -> list[ExperimentDesign]:
        """What the analysis is told of every experiment, as it stood at `until`."""
        designs = []
        for rollout in self.of():
            if events := [event for event in rollout.events if until is None or event.time <= until]:
                share = next((event.share for event in reversed(events) if event.share), rollout.share)
                kept = [] if events[-1].state == "running" else self.kept(rollout)
                designs.append(replace(rollout, events=events, share=share).design(kept))
        return designs

    def save(self, rollout: Rollout) -> Rollout:
        with self.lock:
            self._documents.put(_ROLLOUT, _name(rollout), msgspec.json.encode(rollout))
            self._hold(rollout)
        return rollout

    def keep(self, rollout: Rollout, results: list[Experiment], final: bool) -> None:
        kept, name = _Kept(results, final), _name(rollout)
        with self.lock:
            if kept != self._kept.get(name):
                self._documents.put(_KEPT, name, msgspec.json.encode(kept))
                self._kept[name] = kept

    def move(self, agents: Collection[str], to: str | None) -> None:
        """Gives their experiments to another agent, or with None deletes them."""
        with self.lock:
            moved = [each for agent in agents for each in self.of(agent)]
            if to is not None:
                for rollout in moved:
                    self._copy(rollout, to)
            if names := [_name(each) for each in moved]:
                self._documents.delete(_ROLLOUT, names)
                self._documents.delete(_KEPT, names)
            self._kept = {name: kept for name, kept in self._kept.items() if name not in names}
            self._by_agent = {agent: own for agent, own in self._by_agent.items() if agent not in agents}

    def _copy(self, rollout: Rollout, to: str) -> None:
        """Where both agents have had an experiment of this name, each keeps its own result."""
        taken = any(each.name == rollout.name for each in self.of(to))
        copy = replace(rollout, agent=to, name=f"{rollout.name} ({rollout.agent})" if taken else rollout.name)
        if kept := self._kept.get(_name(rollout)):
            self.keep(copy, [replace(each, name=copy.name) for each in kept.results], kept.final)
        self.save(copy)

    def _hold(self, rollout: Rollout) -> None:
        # The table is replaced whole, so that readers need no lock.
        others = [each for each in self.of(rollout.agent) if each.name != rollout.name]
        self._by_agent = {**self._by_agent, rollout.agent: _latest_first([*others, rollout])}


def _name(rollout: Rollout) -> str:
    return f"{rollout.name} {rollout.agent}"


def _latest_first(rollouts: list[Rollout]) -> list[Rollout]:
    return sorted(rollouts, key=lambda each: each.started, reverse=True)
