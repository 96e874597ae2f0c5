"""Each session's arm in an experiment. The collector is asked in the background, so no session waits for it."""

import hashlib
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import msgspec

from toolpin_exporter._apply import apply
from toolpin_exporter._collector import Collector, UnavailableError
from toolpin_exporter._warnings import warn_once

REFRESH_SECONDS = 15.0  # how long a stopped experiment may go on taking new sessions
MAX_SESSIONS = 100_000
MAX_AGENTS = 100  # each has a thread

Arm = Literal["control", "treatment"]


class _Setup(msgspec.Struct, frozen=True):
    strategy: Literal["search", "load_all"]
    pins: frozenset[str] = frozenset()
    servers: list[str] | None = None
    namespaces: dict[str, list[str]] | None = None


class _Experiment(msgspec.Struct):
    name: str
    state: str
    share: float
    control: _Setup
    treatment: _Setup


class _Answer(msgspec.Struct):
    max_age_seconds: Annotated[float, msgspec.Meta(ge=0)]
    experiment: _Experiment | None


@dataclass(frozen=True, slots=True)
class Assignment:
    """The setup that one session runs. Outside an experiment, `experiment` and `arm` are None."""

    experiment: str | None = None
    arm: Arm | None = None
    _change: _Setup | None = field(default=None, repr=False, hash=False)
    _control: _Setup | None = field(default=None, repr=False, hash=False)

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


def arm_of(experiment: str, session: str, share: float) -> Arm:
    digest = hashlib.sha256(f"{experiment}\n{session}".encode()).digest()
    return "treatment" if int.from_bytes(digest[:4], "big") / 2**32 < share else "control"


class _Feed:
    """The collector's latest word on one agent."""

    def __init__(self, collector: Collector, agent: str) -> None:
        self._collector = collector
        self._path = f"/v1/assignments?{urlencode({'agent': agent})}"
        self._latest: tuple[float, _Answer] | None = None
        self.closed = False
        self.start()

    def start(self) -> None:
        self._asked = threading.Condition()
        self._wanted = threading.Event()
        threading.Thread(target=self._ask_forever, name="toolpin-assignments", daemon=True).start()

    def assign(self, session: str, wait: float) -> Assignment:
        if wait > 0 and not self._fresh():
            with self._asked:
                self._wanted.set()
                self._asked.wait(wait)
        answer = self._fresh()
        match answer.experiment if answer else None:
            case _Experiment(state="promoted", treatment=treatment):
                return Assignment(_change=treatment)
            case _Experiment(name, "running", share, control, treatment):
                arm = arm_of(name, session, share)
                return Assignment(name, arm, treatment if arm == "treatment" else None, control)
        return UNASSIGNED

    def _fresh(self) -> _Answer | None:
        # The wall clock, because the monotonic one stands still while a serverless process is frozen.
        latest = self._latest
        return latest[1] if latest and abs(time.time() - latest[0]) <= latest[1].max_age_seconds else None

    def _ask_forever(self) -> None:
        while not self.closed:
            try:
                self._latest = (time.time(), self._ask())
            except Exception as error:
                reason = error if isinstance(error, UnavailableError) else "the answer is not an assignment"
                warn_once(f"cannot read assignments from {self._collector} ({reason})")
            with self._asked:
                self._wanted.clear()
                self._asked.notify_all()
            self._wanted.wait(REFRESH_SECONDS)

    def _ask(self) -> _Answer:
        response, body = self._collector.request("GET", self._path)
        if response.status != 200:
            raise UnavailableError.of(response)
        return msgspec.json.decode(body, type=_Answer)


class Assignments:
    """Remembers the most recently active sessions, so that each keeps its arm when the experiment changes or ends."""

    def __init__(self) -> None:
        self._feeds: dict[tuple[Collector, str], _Feed] = {}
        self._sessions: OrderedDict[tuple[str | None, str | None], Assignment] = OrderedDict()
        self._lock = threading.Lock()

    def assign(self, collector: Collector, agent: str, session: str, wait: float) -> Assignment:
        key = (agent, session)
        assigned = self._sessions.get(key)
        if assigned is None:
            feed = self._feeds.get((collector, agent)) or self._follow(collector, agent)
            assigned = feed.assign(session, wait) if feed else UNASSIGNED
        with self._lock:
            assigned = self._sessions.setdefault(key, assigned)
            self._sessions.move_to_end(key)
            if len(self._sessions) > MAX_SESSIONS:
                self._sessions.popitem(last=False)
        return assigned

    def labels(self, agent: str | None, session: str | None) -> Mapping[str, str]:
        assigned = self._sessions.get((agent, session), UNASSIGNED)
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

    def _follow(self, collector: Collector, agent: str) -> _Feed | None:
        with self._lock:
            if (collector, agent) not in self._feeds:
                if len(self._feeds) >= MAX_AGENTS:
                    warn_once(f"one process follows the experiments of at most {MAX_AGENTS} agents")
                    return None
                self._feeds[collector, agent] = _Feed(collector, agent)
            return self._feeds[collector, agent]


assignments = Assignments()
