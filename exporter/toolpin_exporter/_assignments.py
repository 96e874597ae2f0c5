"""Each session's arm in an experiment."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from toolpin_exporter._apply import apply
from toolpin_exporter._collector import Collector
from toolpin_exporter._experiments import Arm, Experiment, Setup, arm_of
from toolpin_exporter._feed import Feed
from toolpin_exporter._warnings import warn_once

MAX_SESSIONS = 100_000
MAX_AGENTS = 100  # each has a thread


@dataclass(frozen=True, slots=True)
class Assignment:
    """The setup that one session runs. Outside an experiment, `experiment` and `arm` are None."""

    experiment: str | None = None
    arm: Arm | None = None
    _change: Setup | None = field(default=None, repr=False, hash=False)
    _control: Setup | None = field(default=None, repr=False, hash=False)

    def apply(self, tools: Iterable[Any], *, search_tool: str | None = None, api: str | None = None) -> list[Any]:
        """The tool list for this session. The control's is the application's own, unchanged."""
        tools = list(tools)
        if not self._change:
            return tools
        try:
            return apply(tools, msgspec.to_builtins(self._change), search_tool=search_tool, api=api)
        except Exception as error:
            warn_once(f"an experiment's setup could not be applied, so the tools are unchanged: {error}")
            return tools

    def defers(self, name: str, default: bool | None = None) -> bool:
        """Whether this session defers a tool. `default` is what the application does with it by itself."""
        setup = self._change or (self._control if default is None else None)
        return setup.strategy == "search" and name not in setup.pins if setup else bool(default)


UNASSIGNED = Assignment()


class Session(NamedTuple):
    agent: str
    name: str
    model: str | None
    environments: set[str | None]  # that its calls could be labelled with
    task: str | None
    sent: list[tuple[str | None, str | None]]  # each model and environment that this process has used for the agent


class _Placed(NamedTuple):
    assigned: Assignment
    experiment: Experiment | None
    model: str | None  # that the session named


def _place(session: Session, live: list[Experiment]) -> _Placed:
    for experiment in live:
        cohort = experiment.cohort
        if experiment.state in ("running", "promoted") and (
            cohort is None or cohort.holds(session.model, session.environments, session.sent)
        ):
            return _Placed(_assignment_in(experiment, session), experiment, session.model)
    return _Placed(UNASSIGNED, None, session.model)


def _assignment_in(experiment: Experiment, session: Session) -> Assignment:
    if experiment.state == "promoted":
        return Assignment(_change=experiment.treatment.for_task(session.task))
    if arm_of(experiment.name, session.name, experiment.share) == "treatment":
        return Assignment(experiment.name, "treatment", experiment.treatment.for_task(session.task))
    return Assignment(experiment.name, "control", None, experiment.control.for_task(session.task))


class Assignments:
    """Remembers the most recently active sessions, so that each keeps its arm when the experiment changes or ends."""

    def __init__(self) -> None:
        self._feeds: dict[tuple[Collector, str], Feed] = {}
        self._sessions: OrderedDict[tuple[str | None, str | None], _Placed] = OrderedDict()
        self._lock = threading.Lock()

    def assign(self, collector: Collector, session: Session, wait: float | None) -> Assignment:
        """A session may ask for each model that it uses. It joins one experiment, which changes that model's tools."""
        key = (session.agent, session.name)
        placed = known = self._sessions.get(key)
        if placed is None or (placed.experiment is None and session.model not in (None, placed.model)):
            feed = self._feeds.get((collector, session.agent)) or self._follow(collector, session.agent)
            placed = _place(session, feed.live(wait) if feed else [])
        with self._lock:
            if self._sessions.get(key, known) is known:  # else another thread has placed it meanwhile
                self._sessions[key] = placed
            placed = self._sessions[key]
            self._sessions.move_to_end(key)
            if len(self._sessions) > MAX_SESSIONS:
                self._sessions.popitem(last=False)
        return placed.assigned if placed.experiment and placed.experiment.suits(session.model) else UNASSIGNED

    def labels(self, agent: str | None, session: str | None) -> Mapping[str, str]:
        placed = self._sessions.get((agent, session))
        assigned = placed.assigned if placed else UNASSIGNED
        return {"experiment": assigned.experiment, "arm": assigned.arm} if assigned.experiment and assigned.arm else {}

    def close(self) -> None:
        """Stop asking the collector, and forget every session."""
        with self._lock:
            for feed in self._feeds.values():
                feed.closed = True
            self._feeds.clear()
            self._sessions.clear()

    def resume_after_fork(self) -> None:
        self._lock = threading.Lock()
        for feed in self._feeds.values():
            feed.start()

    def _follow(self, collector: Collector, agent: str) -> Feed | None:
        with self._lock:
            if (collector, agent) not in self._feeds:
                if len(self._feeds) >= MAX_AGENTS:
                    warn_once(f"one process follows the experiments of at most {MAX_AGENTS} agents")
                    return None
                silent = any(feed.collector is collector and feed.unanswered for feed in self._feeds.values())
                self._feeds[collector, agent] = Feed(collector, agent, patient=not silent)
            return self._feeds[collector, agent]


assignments = Assignments()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=assignments.resume_after_fork)
