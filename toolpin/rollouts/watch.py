"""Looks at running experiments between the scheduled analyses, so that harm stops within a minute."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from toolpin.rollouts.experiments import LocalExperiments
from toolpin_analysis.cohorts import Key, cohort_key
from toolpin_analysis.model.result import Result
from toolpin_collector.records import Record

_LEAST_REST_SECONDS = 5.0
_MOST_REST_SECONDS = 20.0  # exporters take another 15 to hear of a stop
_REST_FOR_WORK = 4
_LATELY = timedelta(hours=1)


class Watch:
    """`analyze` must not queue behind an analysis of the whole fleet, which can take minutes.

    `version` changes whenever anything of an agent's is stored.
    """

    def __init__(
        self,
        experiments: LocalExperiments,
        analyze: Callable[[str, datetime], Result],
        version: Callable[[str], object],
    ) -> None:
        self._experiments, self._analyze, self._version = experiments, analyze, version
        self._seen: dict[str, object] = {}
        self._rest_until = 0.0
        self._cohorts: set[tuple[str, Key]] = set()  # that agents with a promoted setup have sent requests from
        self._widened: set[str] = set()  # agents that have added to those since the last look

    def observe(self, records: list[Record]) -> None:
        """A promoted setup needs no watching, but it must not reach a cohort that appears later."""
        promoted = {each.agent for each in self._experiments.ledger.live() if each.state == "promoted"}
        sent = {(each.agent, each.model, each.environment) for each in records if each.agent in promoted}
        new = {(agent, cohort_key(model, environment)) for agent, model, environment in sent} - self._cohorts
        self._cohorts |= new
        self._widened.update(agent for agent, _ in new)

    def look_if_due(self, window_days: int) -> None:
        if (began := time.monotonic()) >= self._rest_until and self.look(window_days):
            rest = _REST_FOR_WORK * (time.monotonic() - began)
            self._rest_until = time.monotonic() + min(max(rest, _LEAST_REST_SECONDS), _MOST_REST_SECONDS)

    def look(self, window_days: int) -> bool:
        """Reads only the traffic since each agent's experiments began. False if there was nothing new."""
        now = datetime.now(UTC)
        running = [each for each in self._experiments.ledger.live() if each.state == "running"]
        earliest = {each.agent: max(each.read_from, now - timedelta(days=window_days)) for each in running}
        versions = {agent: self._version(agent) for agent in earliest}
        due = {agent for agent in earliest if versions[agent] != self._seen.get(agent)} | set(self._widened)
        for agent in due:
            # It is noted first, so that a fault in one agent's analysis does not hide the others for ever.
            self._seen[agent] = versions.get(agent)
            self._widened.discard(agent)
            self._experiments.review(self._analyze(agent, earliest.get(agent, now - _LATELY)))
        return bool(due)
