"""What `instrument` was told: where an agent's calls are reported, and under which names."""

from collections.abc import Mapping
from dataclasses import dataclass

from toolpin_exporter._assignments import assignments
from toolpin_exporter._capture import Capture
from toolpin_exporter._destinations import Destination
from toolpin_exporter._frameworks import calling_framework, framework_session
from toolpin_exporter._outbox import Outbox
from toolpin_exporter._scope import current_scope

DEFAULT_AGENT = "default"  # the collector's name for an agent that gives none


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


class Instrumented:
    """Keeps the watchers, so that `assignment` and `outcome` need not be given their settings again."""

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
        """The agent's own watcher, else the process's, else the latest. Without a name, there must be one agent."""
        if agent:
            return self._by_agent.get(agent) or self.process or next(reversed(self._by_agent.values()), None)
        of_process = {self.process.agent: self.process} if self.process else {}
        candidates = (of_process | self._parents) or self._by_agent
        if len(candidates) > 1:
            raise LookupError("several agents are instrumented, so pass agent=")
        return next(iter(candidates.values()), None)

    def environments(self, agent: str | None) -> set[str | None]:
        """The environments that a call of this agent, made here, could be labelled with."""
        if said := current_scope.get().labels.get("environment"):
            return {said}
        if own := self._environments.get(agent):
            return set(own)
        if self.process:
            return {self.process.environment}
        return set().union(*list(self._environments.values())) or {None}


instrumented = Instrumented()
