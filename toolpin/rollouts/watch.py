"""Looks at running experiments between the scheduled analyses, so that harm stops within a minute."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from toolpin.rollouts.experiments import LocalExperiments
from toolpin_analysis.model.result import Result

_LEAST_REST_SECONDS = 5.0
_MOST_REST_SECONDS = 20.0  # exporters take another 15 to hear of a stop
_REST_FOR_WORK = 4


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

    def look_if_due(self, window_days: int) -> None:
        if (began := time.monotonic()) >= self._rest_until and self.look(window_days):
            rest = _REST_FOR_WORK * (time.monotonic() - began)
            self._rest_until = time.monotonic() + min(max(rest, _LEAST_REST_SECONDS), _MOST_REST_SECONDS)

    def look(self, window_days: int) -> bool:
        """Reads only the traffic since each agent's experiments began. False if there was nothing new."""
        running = [each for each in self._experiments.ledger.live() if each.state == "running"]
        earliest = {each.agent: each.read_from for each in running}
        versions = {agent: self._version(agent) for agent in earliest}
        due = [agent for agent in earliest if versions[agent] != self._seen.get(agent)]
        for agent in due:
            self._seen[agent] = versions[agent]  # noted first, so that one agent's fault does not hide the others
            since = max(earliest[agent], datetime.now(UTC) - timedelta(days=window_days))
            self._experiments.review(self._analyze(agent, since))
        return bool(due)
