"""Starting, reading and ending experiments, on a store that this process holds."""

import logging
from collections.abc import Callable
from typing import Protocol

from toolpin.rollouts.ledger import Assignments, Listing, Rollout, Rollouts, Standing, StartRequest, with_states
from toolpin_analysis import display
from toolpin_analysis.model.result import AgentResult, Result
from toolpin_collector.errors import UserError

_log = logging.getLogger("toolpin")


class Experiments(Protocol):
    def start(self, request: StartRequest) -> Rollout: ...

    def listing(self, agent: str | None = None) -> Listing: ...

    def status(self, agent: str) -> Standing: ...

    def stop(self, agent: str) -> Rollout: ...

    def promote(self, agent: str) -> Rollout: ...


class LocalExperiments:
    """`analyze` gives a fresh result for one agent. `changed` is called after each change of state."""

    def __init__(
        self,
        rollouts: Rollouts,
        analyze: Callable[[str], Result],
        changed: Callable[[], None] = lambda: None,
        collect_only: bool = False,
    ) -> None:
        self._rollouts, self._analyze, self._changed, self._collect_only = rollouts, analyze, changed, collect_only

    def current(self, agent: str) -> Rollout | None:
        return self._rollouts.current(agent)

    def assignments(self, agent: str) -> Assignments:
        self._refuse_unwatched()
        return self._rollouts.assignments(agent)

    def start(self, request: StartRequest) -> Rollout:
        self._refuse_unwatched()
        self._rollouts.check(request)
        return self._announce(self._rollouts.start(request, self._review(request.agent)))

    def listing(self, agent: str | None = None) -> Listing:
        return self._rollouts.listing(agent)

    def status(self, agent: str) -> Standing:
        found = self._review(agent)
        own = self.listing(agent).experiments
        if found is None and not own:
            raise UserError(f"There is no traffic from {agent}, and no experiment: check --agent.")
        experiments = found.experiments if found else with_states([], own)
        return Standing(agent=agent, current=self.current(agent), experiments=experiments)

    def stop(self, agent: str) -> Rollout:
        """Waits for no analysis."""
        return self._announce(self._rollouts.change(agent, "stopped"))

    def promote(self, agent: str) -> Rollout:
        """Keeps what was known at that moment. One that has turned harmful is stopped instead."""
        live = self.current(agent)
        known = next((e for e in self.status(agent).experiments if e.name == live.name), None) if live else None
        if known and known.state == "stopped":
            raise UserError(f"The experiment {known.name} was stopped, and not promoted. {known.summary}")
        return self._announce(self._rollouts.change(agent, "promoted", known.summary if known else None))

    def guard(self, result: Result) -> Result:
        """Stops what `result` shows to be harmful, and gives it back with the new states."""
        for rollout in self._rollouts.stop_harmful(result):
            self._announce(rollout)
        return self._rollouts.annotate(result)

    def _review(self, agent: str) -> AgentResult | None:
        return next((each for each in self.guard(self._analyze(agent)).agents if each.agent == agent), None)

    def _announce(self, rollout: Rollout) -> Rollout:
        words = (
            f"The experiment {rollout.name} of {rollout.agent} is {rollout.state}. {rollout.events[-1].reason or ''}"
        )
        _log.info("%s", display.printable(words.strip()))
        self._changed()
        return rollout

    def _refuse_unwatched(self) -> None:
        if self._collect_only:
            raise UserError(
                "This server only collects, so it could not stop a harmful experiment: ask one that analyses."
            )
