"""What judging an agent's changes needs from its traffic. Each costly part is worked out once, and only if needed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from toolpin_analysis.comparison.changes.properties import Properties
from toolpin_analysis.comparison.observed import Observations, calls_by_name, lasting_names, observe
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model.comparison import Cause
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.replay.forecast import Forecast, forecast_for
from toolpin_analysis.replay.sessions import sessions_to_replay
from toolpin_analysis.searches.attempts import trace_attempts
from toolpin_analysis.stats.arrays import sorted_distinct
from toolpin_collector.records import content_id


class Study:
    """`policy` is the agent's own."""

    def __init__(self, evidence: Evidence, policy: Policy, fleet: Fleet = ()) -> None:
        self.evidence, self.policy = evidence, policy
        self.forecast = forecast_for(evidence, policy, fleet)
        self.properties = Properties(evidence, self.forecast.plans)
        self.requests: Ints = np.bincount(evidence.requests.session)
        self.had_error: Floats = np.sign(np.bincount(evidence.requests.session, ~evidence.requests.served))
        settings = [policy.min_sessions, policy.max_success_drop, policy.second_rate, policy.context_rate]
        prices = {model: price.model_dump() for model, price in policy.prices.items()}
        self.settings_digest = content_id([settings, prices])

    def forecast_of(self, chosen: Flags) -> Forecast:
        """One that replays these sessions, or as large a sample of them as the policy allows."""
        if self.forecast.replay.sessions[chosen].all():
            return self.forecast
        return self.forecast.over(sessions_to_replay(self.evidence, self.policy, chosen))

    @cached_property
    def observed(self) -> Observations:
        """Every session, since a sample would be drawn anew at each look. That takes one run, of no plan."""
        forecast, replayed = self.forecast, self.forecast.replay.sessions
        whole = forecast if replayed.all() else forecast.over(np.ones_like(replayed))
        return observe(self.evidence, self.policy, whole, [])

    def observed_of(self, sessions: Ints, watched: list[str]) -> Observations:
        chosen = np.zeros(len(self.evidence.sessions), np.bool_)
        chosen[sessions] = True
        observed = self.observed.of(chosen)
        tools = {name: self.calling(name)[sessions] for name in watched}
        return replace(observed, samples=replace(observed.samples, tools=tools))

    def signal(self, code: Cause, name: str | None, sessions: Ints) -> Floats:
        """By session: 1 or 0 for what a cause of harm counts, and NaN where that is unknown."""
        samples = self.observed.samples
        if code in ("success", "task"):
            own = self.evidence.sessions.task[sessions] == name if code == "task" else True
            return np.where(own, samples.success[sessions], np.nan)
        if code == "fallen_use":
            flags = self.calling(name or "")
        else:
            flags = samples.calls > 0 if code == "tool_use" else getattr(samples, code)
        return flags[sessions].astype(np.float64)

    def calling(self, name: str) -> Flags:
        return self._sessions_with(self._calls, name)

    def retrying(self, name: str) -> Flags:
        """By session: the search that found this tool was not its first try."""
        return self._sessions_with(self._retries, name)

    def use_among(self, sessions: Ints) -> Ints:
        """By tool: how many of these sessions call it."""
        session, tool = self._calls
        return np.bincount(tool[np.isin(session, sessions)], minlength=len(self.properties.names))

    def _sessions_with(self, pairs: tuple[Ints, Ints], name: str) -> Flags:
        flags = np.zeros(len(self.evidence.sessions), np.bool_)
        flags[pairs[0][pairs[1] == self._numbers.get(name, -1)]] = True
        return flags

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.properties.names)}

    @cached_property
    def _calls(self) -> tuple[Ints, Ints]:
        session = self.evidence.requests.session[self.evidence.calls.request]
        pairs = sorted_distinct(session << 32 | calls_by_name(self.evidence)[1])
        return pairs >> 32, pairs & 0xFFFFFFFF

    @cached_property
    def _retries(self) -> tuple[Ints, Ints]:
        attempts = trace_attempts(self.evidence, self.forecast.estimates.passes)
        again = attempts.retried & (attempts.sought >= 0)
        return attempts.session[again], lasting_names(self.evidence)[1][attempts.sought[again]]
