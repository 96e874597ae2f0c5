"""The experiments that toolpin runs: what each tries, and every change of its state."""

import re
import threading
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toolpin.rollouts.treatments import Setup, Strategy, control_of, treatment_of
from toolpin_analysis.model.comparison import Event, Experiment, State
from toolpin_analysis.model.policy import ArmSetup, ExperimentDesign
from toolpin_analysis.model.result import AgentResult, Result
from toolpin_collector.errors import UserError
from toolpin_collector.store.documents import Documents

MAX_AGE_SECONDS = 600  # how long an exporter goes on with an assignment that it cannot renew
DEFAULT_SHARE = 0.1
MOST_PINS = 200
_KIND = "experiment"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


class StartRequest(Struct, frozen=True, forbid_unknown_fields=True):
    """With neither `strategy` nor `pins`, the treatment is the agent's advice."""

    agent: str
    share: float = DEFAULT_SHARE
    name: str | None = None
    strategy: Strategy | None = None
    pins: list[str] | None = None


class Rollout(Struct, frozen=True, kw_only=True):
    agent: str
    name: str
    state: State
    share: float
    control: Setup | None  # the agent's own setup at the start; null if its traffic did not show it
    treatment: Setup
    events: list[Event]  # oldest first

    def design(self) -> ExperimentDesign:
        setups = (self.control, self.treatment)
        control, treatment = (ArmSetup(strategy=each.strategy, pins=each.pins) if each else None for each in setups)
        return ExperimentDesign(
            agent=self.agent, name=self.name, share=self.share, control=control, treatment=treatment
        )


class Assigned(Struct, frozen=True):
    name: str
    state: State
    share: float
    control: Setup
    treatment: Setup


class Assignments(Struct, frozen=True):
    agent: str
    max_age_seconds: int
    experiment: Assigned | None


class Standing(Struct, kw_only=True):
    """An agent's experiments, the latest first, and the one that its new sessions now follow."""

    schema: int = 1
    agent: str
    current: Rollout | None
    experiments: list[Experiment]


class Listing(Struct, kw_only=True):
    """The experiments that were started here, the latest first."""

    schema: int = 1
    experiments: list[Rollout]


class Rollouts:
    """Each is one document, replaced in one transaction before the change is served. Any thread may use it."""

    def __init__(self, documents: Documents) -> None:
        self._documents, self._lock = documents, threading.RLock()
        self._all: dict[tuple[str, str], Rollout] = {}
        self._live: dict[str, Rollout] = {}
        stored = (msgspec.json.decode(document.body, type=Rollout) for document in documents.all(_KIND))
        for rollout in sorted(stored, key=lambda each: each.events[0].time):
            self._hold(rollout)

    def current(self, agent: str) -> Rollout | None:
        """The one that is running or promoted."""
        return self._live.get(agent)

    def assignments(self, agent: str) -> Assignments:
        if (live := self.current(agent)) is None:
            return Assignments(agent, MAX_AGE_SECONDS, None)
        control = live.control or Setup("load_all", [])  # an exporter never applies it: this means "defers nothing"
        return Assignments(agent, MAX_AGE_SECONDS, Assigned(live.name, live.state, live.share, control, live.treatment))

    def listing(self, agent: str | None) -> Listing:
        return Listing(experiments=[each for each in reversed(self._all.values()) if agent in (None, each.agent)])

    def during(self, since: datetime | None, until: datetime | None) -> list[Rollout]:
        """Those that were live at some time in the period, as they stood at its end."""
        found = []
        for rollout in self._all.values():
            events = [event for event in rollout.events if until is None or event.time <= until]
            if events and not (since and events[-1].state == "stopped" and events[-1].time < since):
                found.append(replace(rollout, state=events[-1].state, events=events))
        return found

    def check(self, request: StartRequest) -> None:
        """What can be refused without an analysis."""
        if not request.agent:
            raise UserError("Name the agent whose experiment it is.")
        if not 0 < request.share < 1:
            raise UserError(f"The share is {request.share:g}: give one between 0 and 1, such as 0.1 for a tenth.")
        if request.name is not None and not _NAME.fullmatch(request.name):
            raise UserError("Write the experiment's name in up to 64 letters, digits, dots, dashes and underscores.")
        if request.pins and request.strategy == "load_all":
            raise UserError("load_all loads every tool, so it takes no pins.")
        if len(request.pins or ()) > MOST_PINS:
            raise UserError(f"An experiment takes at most {MOST_PINS} pins.")
        if live := self.current(request.agent):
            first = (
                "put its setup in the agent's own code, then stop it" if live.state == "promoted" else "stop it first"
            )
            raise UserError(f"The experiment {live.name} of {request.agent} is {live.state}: {first}.")

    def start(self, request: StartRequest, found: AgentResult | None, at: datetime | None = None) -> Rollout:
        """`found` is the agent's latest result, if it has traffic."""
        cohort = found.lead if found else None
        treatment, now = treatment_of(request.agent, cohort, request.strategy, request.pins), at or datetime.now(UTC)
        with self._lock:
            self.check(request)
            taken = {name for agent, name in self._all if agent == request.agent}
            taken |= {each.name for each in found.experiments} if found else set()
            if request.name in taken:
                raise UserError(f"{request.agent} has had an experiment named {request.name}: choose another name.")
            stem = f"{treatment.strategy.replace('_', '-')}-{now:%Y%m%d}"
            names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
            return self._save(
                Rollout(
                    agent=request.agent,
                    name=request.name or next(name for name in names if name not in taken),
                    state="running",
                    share=request.share,
                    control=control_of(cohort),
                    treatment=treatment,
                    events=[Event(time=now, state="running")],
                )
            )

    def change(self, agent: str, state: State, reason: str | None = None, automatic: bool = False) -> Rollout:
        with self._lock:
            if (live := self.current(agent)) is None:
                raise UserError(f"{agent} has no running experiment: `toolpin experiment list` shows earlier ones.")
            if live.state == state:
                return live
            event = Event(time=datetime.now(UTC), state=state, automatic=automatic, reason=reason)
            return self._save(replace(live, state=state, events=[*live.events, event]))

    def stop_harmful(self, result: Result) -> list[Rollout]:
        """A promoted one is left to the person who promoted it."""
        with self._lock:
            return [
                self.change(agent.agent, "stopped", each.summary, automatic=True)
                for agent in result.agents
                if (live := self.current(agent.agent)) and live.state == "running"
                for each in agent.experiments
                if (each.name, each.status) == (live.name, "harmful")
            ]

    def annotate(self, result: Result) -> Result:
        """With the state of each experiment that was started here."""
        by_agent: dict[str, list[Rollout]] = {}
        for rollout in self.during(result.since, result.until):
            by_agent.setdefault(rollout.agent, []).append(rollout)
        agents = [
            replace(each, experiments=with_states(each.experiments, by_agent[each.agent]))
            if each.agent in by_agent
            else each
            for each in result.agents
        ]
        return replace(result, agents=agents)

    def _save(self, rollout: Rollout) -> Rollout:
        self._documents.put(_KIND, f"{rollout.name} {rollout.agent}", msgspec.json.encode(rollout))
        self._hold(rollout)
        return rollout

    def _hold(self, rollout: Rollout) -> None:
        # New tables, so that readers need no lock.
        self._all = {**self._all, (rollout.agent, rollout.name): rollout}
        self._live = {each.agent: each for each in self._all.values() if each.state != "stopped"}


def with_states(experiments: list[Experiment], rollouts: list[Rollout]) -> list[Experiment]:
    """One agent's, the live one first."""
    from toolpin_analysis.comparison.labelled import awaiting_sessions
    from toolpin_analysis.comparison.summary import once_ended

    found = {each.name: each for each in experiments}
    for rollout in rollouts:
        each = found.get(rollout.name) or awaiting_sessions(rollout.design())
        each, last = replace(each, state=rollout.state, events=rollout.events), rollout.events[-1]
        # It was stopped just as the harm became clear, so its last few sessions could blur that again.
        if last.automatic and last.reason and each.status != "harmful":
            each = replace(each, status="harmful", summary=last.reason, sessions_needed=None)
        elif rollout.state != "running" and each.status == "measuring":
            each = replace(each, summary=once_ended(each.summary), sessions_needed=None)
        found[rollout.name] = each
    return sorted(found.values(), key=lambda each: each.state not in ("running", "promoted"))
