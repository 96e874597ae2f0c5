"""Starting, reading and ending experiments, on a store that this process holds."""

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Protocol

from msgspec.structs import replace

from toolpin.rollouts.assignments import Assignments, assignments_of
from toolpin.rollouts.ledger import Ledger
from toolpin.rollouts.rollout import ExperimentList, Rollout, Standing, StartRequest
from toolpin.rollouts.starting import check_request, check_share, cohorts_in_use, new_rollout
from toolpin.rollouts.stopping import ended, gravest, guarded
from toolpin_analysis import display
from toolpin_analysis.model.comparison import Event, Experiment
from toolpin_analysis.model.result import AgentResult, Result
from toolpin_collector.errors import UserError

_log = logging.getLogger("toolpin")


class Experiments(Protocol):
    """`name` may be None where the agent has one live experiment."""

    def start(self, request: StartRequest) -> Rollout: ...

    def listing(self, agent: str | None = None) -> ExperimentList: ...

    def status(self, agent: str) -> Standing: ...

    def stop(self, agent: str, name: str | None = None) -> Rollout: ...

    def promote(self, agent: str, name: str | None = None, force: bool = False) -> Rollout: ...

    def raise_share(self, agent: str, name: str | None, share: float) -> Rollout: ...


class LocalExperiments:
    """`analyze` gives a fresh result for one agent. `changed` is called after each change of state or share."""

    def __init__(
        self,
        ledger: Ledger,
        analyze: Callable[[str], Result],
        changed: Callable[[], None] = lambda: None,
        collect_only: bool = False,
        models: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self.ledger, self._analyze, self._changed, self._collect_only = ledger, analyze, changed, collect_only
        self._models = models  # the setting can be reloaded

    def assignments(self, agent: str) -> Assignments:
        self._refuse_unwatched()
        return assignments_of(agent, self.ledger.live(agent), self._models())

    def start(self, request: StartRequest) -> Rollout:
        self._refuse_unwatched()
        check_request(request)
        found = self._fresh(request.agent)
        with self.ledger.lock:
            return self._announce(new_rollout(request, found, self.ledger.of(request.agent), datetime.now(UTC)))

    def listing(self, agent: str | None = None) -> ExperimentList:
        return ExperimentList(experiments=self.ledger.of(agent))

    def status(self, agent: str) -> Standing:
        found, live = self._fresh(agent), self.ledger.live(agent)
        if found is None and not self.ledger.of(agent):
            raise UserError(f"There is no traffic from {agent}, and no experiment: check --agent.")
        experiments = found.experiments if found else self._without_traffic(agent)
        return Standing(agent=agent, current=next(iter(live), None), live=live, experiments=experiments)

    def stop(self, agent: str, name: str | None = None) -> Rollout:
        """Waits for no analysis."""
        with self.ledger.lock:
            return self._announce(ended(self._live_one(agent, name), "stopped", datetime.now(UTC), None))

    def promote(self, agent: str, name: str | None = None, force: bool = False) -> Rollout:
        """One that has turned harmful is stopped instead, even with `force`."""
        name = self._live_one(agent, name).name
        shown = gravest([each for each in self.status(agent).experiments if each.name == name])
        with self.ledger.lock:
            live = self._live_one(agent, name)
            if live.state == "promoted":
                return live
            if not (force or (shown and shown.status == "better")):
                raise UserError(
                    f"The experiment {name} has not been shown to be better. {shown.summary if shown else ''} "
                    "To promote it all the same, confirm that on its page, or add --force (force=true in the API)."
                )
            return self._announce(ended(live, "promoted", datetime.now(UTC), shown))

    def raise_share(self, agent: str, name: str | None, share: float) -> Rollout:
        check_share(share)
        with self.ledger.lock:
            live = self._live_one(agent, name)
            if live.state != "running":
                raise UserError(f"The experiment {live.name} is {live.state}, so every session has its treatment.")
            if share == live.share:
                return live
            if share < live.share:
                now = display.percent(live.share)
                raise UserError(f"The share of {live.name} is {now}, and can only be raised. To treat fewer, stop it.")
            event = Event(time=datetime.now(UTC), state="running", share=share)
            return self._announce(replace(live, share=share, events=[*live.events, event]))

    def review(self, result: Result) -> bool:
        """Keeps what `result` shows of each experiment, and stops those that must stop. True if any did."""
        with self.ledger.lock:
            stopped = [self._review(each, agent) for agent in result.agents for each in self.ledger.of(agent.agent)]
        return any(stopped)

    def _review(self, rollout: Rollout, agent: AgentResult) -> bool:
        results = [each for each in agent.experiments if each.name == rollout.name and each.state]
        now = guarded(rollout, results, datetime.now(UTC))
        stopped = now.state != rollout.state
        if seen := [each for each in results if each.control.assigned + each.treatment.assigned]:
            self.ledger.keep(rollout, seen, final=stopped or seen[0].state != "running")
        if now.state != "stopped":
            new = [key for key in cohorts_in_use(agent) if not now.covers(key) and key not in now.other_cohorts]
            now = replace(now, other_cohorts=[*now.other_cohorts, *new])
        if stopped:
            self._announce(now)
        elif now != rollout:
            self.ledger.save(now)
        return stopped

    def _fresh(self, agent: str) -> AgentResult | None:
        result = self._analyze(agent)
        if self.review(result):
            result = self._analyze(agent)
        return next((each for each in result.agents if each.agent == agent), None)

    def _without_traffic(self, agent: str) -> list[Experiment]:
        from toolpin_analysis.comparison.remembered import remembered  # the comparison is slow to import

        return remembered([], [design for design in self.ledger.designs() if design.agent == agent])

    def _live_one(self, agent: str, name: str | None) -> Rollout:
        found = self.ledger.live(agent) if name is None else [e for e in self.ledger.of(agent) if e.name == name]
        if len(found) > 1:
            choices = "; ".join(f"{each.name} for {each.cohort_words}" for each in found)
            raise UserError(f"{agent} has several live experiments, so choose one with --name: {choices}.")
        if not found:
            which = "running experiment" if name is None else f"experiment named {name}"
            raise UserError(f"{agent} has no {which}: `toolpin experiment list` shows those that it has had.")
        if found[0].state == "stopped":
            reason = found[0].events[-1].reason or ""
            raise UserError(f"The experiment {name} of {agent} was stopped, so nothing is changed. {reason}".strip())
        return found[0]

    def _announce(self, rollout: Rollout) -> Rollout:
        self.ledger.save(rollout)
        state = f"running on {display.percent(rollout.share)}" if rollout.state == "running" else rollout.state
        words = f"The experiment {rollout.name} of {rollout.agent} is {state}. {rollout.events[-1].reason or ''}"
        _log.info("%s", display.printable(words.strip()))
        self._changed()
        return rollout

    def _refuse_unwatched(self) -> None:
        if self._collect_only:
            raise UserError(
                "This server only collects, so it could not stop a harmful experiment: ask one that analyses."
            )
