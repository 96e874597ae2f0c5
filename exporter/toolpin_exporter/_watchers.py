"""Where an agent's calls are reported, and under which names."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from toolpin_exporter._assignments import assignments
from toolpin_exporter._capture import Capture
from toolpin_exporter._collector import Collector
from toolpin_exporter._frameworks import calling_framework, framework_session
from toolpin_exporter._outbox import Outbox
from toolpin_exporter._scope import current_scope
from toolpin_exporter._sinks import CollectorSink, FileSink
from toolpin_exporter._warnings import warn_once

DEFAULT_URL = "http://127.0.0.1:8741"
DEFAULT_AGENT = "default"  # the collector's name for an agent that gives none

File = str | os.PathLike[str]

outboxes: dict[object, Outbox] = {}
_collector = functools.cache(Collector)


@dataclass(frozen=True)
class Destination:
    outbox: Outbox
    collector: Collector | None  # to ask for assignments; a file has none unless a URL is given too


@dataclass(frozen=True)
class Watcher:
    destination: Destination
    agent: str | None
    keep_queries: bool
    labels: tuple[tuple[str, str], ...] = ()

    @property
    def outbox(self) -> Outbox:
        return self.destination.outbox

    @property
    def environment(self) -> str | None:
        return dict(self.labels).get("environment")

    def capture(self, agent: str | None = None, session: str | None = None) -> Capture:
        """An empty capture of the call that this thread or task is making."""
        scope, (framework, frames) = current_scope.get(), calling_framework()
        agent = agent or scope.agent or self.agent
        session = session or scope.session or framework_session(framework, frames)
        assigned = assignments.labels(agent or DEFAULT_AGENT, session)
        labels: Mapping[str, str] = {**dict(self.labels), **assigned, **scope.labels}
        return Capture(b"", agent, session, self.keep_queries, labels, framework)


def is_disabled() -> bool:
    return os.environ.get("TOOLPIN_DISABLED", "").strip().lower() not in ("", "0", "false", "no", "off")


def destination_for(url: str | None, token: str | None, file: File | None) -> Destination | None:
    """One queue for each destination. Arguments win over variables, and a file over a URL."""
    if is_disabled():
        return None
    file = file or (None if url else os.environ.get("TOOLPIN_EXPORT_FILE"))
    url = url or os.environ.get("TOOLPIN_URL")
    token = token or os.environ.get("TOOLPIN_INGEST_TOKEN")
    try:
        if not file:
            collector = _collector(str(url or DEFAULT_URL), token)
            outbox = outboxes.get(collector) or outboxes.setdefault(collector, Outbox(CollectorSink(collector)))
            return Destination(outbox, collector)
        path = Path(file).expanduser().absolute()
        outbox = outboxes.get(path) or outboxes.setdefault(path, Outbox(FileSink(path)))
    except (ValueError, TypeError, OSError, RuntimeError) as error:
        warn_once(f"nothing is recorded: {error}")
        return None
    try:
        return Destination(outbox, _collector(str(url), token) if url else None)
    except (ValueError, TypeError):
        return Destination(outbox, None)


class Instrumented:
    """What `instrument` was told, so that `assignment` and `outcome` need not be told again."""

    def __init__(self) -> None:
        self.process: Watcher | None = None
        self._by_agent: dict[str | None, Watcher] = {}
        self._parents: dict[str | None, Watcher] = {}
        self._environments: dict[str | None, set[str | None]] = {}  # of each agent's clients

    def add(self, watcher: Watcher) -> None:
        if watcher is self.process:
            return
        self._by_agent[watcher.agent] = watcher
        self._environments.setdefault(watcher.agent, set()).add(watcher.environment)
        if "/" not in (watcher.agent or ""):
            self._parents[watcher.agent] = watcher

    def find(self, agent: str | None) -> Watcher | None:
        """The agent's own settings, else the process's, else the latest. With no name, the only agent's."""
        if agent:
            return self._by_agent.get(agent) or self.process or next(reversed(self._by_agent.values()), None)
        candidates = ({self.process.agent: self.process} if self.process else {}) | self._parents or self._by_agent
        if len(candidates) > 1:
            raise LookupError("several agents are instrumented, so pass agent=")
        return next(iter(candidates.values()), None)

    def environments(self, agent: str | None) -> set[str | None]:
        """Those that a call of this agent, made here, could be labelled with."""
        if said := current_scope.get().labels.get("environment"):
            return {said}
        if own := self._environments.get(agent):
            return set(own)
        if self.process:
            return {self.process.environment}
        return set().union(*list(self._environments.values())) or {None}


instrumented = Instrumented()
