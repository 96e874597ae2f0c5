"""What several findings need to know about an agent, each worked out at most once."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolpin_analysis import display
from toolpin_analysis.advice.decision import Decision
from toolpin_analysis.examples import examples_of
from toolpin_analysis.link.searches import deferred_share
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.searches.attempts import Attempts, trace_attempts
from toolpin_analysis.searches.causes import Group, group_failures
from toolpin_analysis.searches.list_findings import MAX_LISTED as MAX_LISTED
from toolpin_collector.readers.values import split_mcp_name


class AgentView:
    """A name that ends in `_now` describes the setup now in use."""

    def __init__(
        self,
        evidence: Evidence,
        policy: AgentPolicy,
        forecast: Forecast,
        decision: Decision,
        result: CohortResult,
        as_now: Flags,
    ) -> None:
        self.evidence, self.policy, self.forecast, self.result = evidence, policy, forecast, result
        self.decision, self.plans, self.estimates = decision, forecast.plans, forecast.estimates
        plans, requests = forecast.plans, evidence.requests
        # By request: how many readings of the prompt its usage sums, and their mean length.
        self.passes, self.context = self.estimates.passes.count, self.estimates.passes.prompt
        self.names = [tool.name for tool in evidence.tools]
        self.pinnable, self.tool_tokens = plans.pinnable, forecast.estimates.sizes.tokens
        self.answered: Flags = requests.served
        self.call_session: Ints = requests.session[evidence.calls.request]
        self.search_session: Ints = requests.session[evidence.searches.request]
        self.calls_per_tool: Ints = np.bincount(evidence.calls.tool, minlength=len(self.names))
        self.as_now = as_now  # by session: no change since could have cured what it shows
        self.sessions_now: Flags = as_now & (
            plans.sessions_on(plans.current) if plans.current else np.ones(len(evidence.sessions), bool)
        )
        self.setup_now = None if plans.setup is None else evidence.setups[plans.setup]
        self.offered_now: Flags = np.zeros(len(self.names), np.bool_)
        self.deferred_now: Flags = np.zeros(len(self.names), np.bool_)
        if self.setup_now is not None:
            self.offered_now[self.setup_now.tools] = True
            self.deferred_now[self.setup_now.tools] = self.setup_now.deferred == 1

    @property
    def enough_sessions(self) -> bool:
        """For a claim about what sessions usually do, as opposed to a count of what happened."""
        known = self.sessions_now & self.evidence.sessions.known
        return bool(known.sum() >= self.policy.min_sessions)

    @property
    def hides_calls(self) -> bool:
        return bool(self.evidence.gaps & {"calls_hidden", "mcp_names_hidden", "replies_pending"})

    @property
    def sees_every_call(self) -> bool:
        """A log with no call at all may simply lack the responses."""
        return bool(len(self.evidence.calls.tool)) and not self.hides_calls

    @cached_property
    def servers(self) -> list[str | None]:
        """By tool. An application that runs MCP servers itself sends plain functions, and only their names tell."""
        return [tool.server or (split_mcp_name(tool.name) or [None])[0] for tool in self.evidence.tools]

    @cached_property
    def search_seconds(self) -> Floats:
        """By search: measured where it was, the agent's mean elsewhere, and none for one that added no round trip."""
        searches = self.evidence.searches
        return np.nan_to_num(searches.seconds, nan=self.estimates.timing.mean.value) * searches.round_trip

    @cached_property
    def attempts(self) -> Attempts:
        return trace_attempts(self.evidence, self.estimates.passes)

    @cached_property
    def failure_groups(self) -> list[Group]:
        """Where the log hides calls, a search that led to one looks like a failure, so there are none."""
        if self.hides_calls or not self.evidence.searches.fruitless.any():
            return []
        return group_failures(self.evidence, self.attempts, self.sessions_now, self.offered_now)

    @cached_property
    def called_while_deferred(self) -> Flags:
        """By call: its tool was deferred, and nothing had loaded it yet in that session."""
        evidence, calls, searches = self.evidence, self.evidence.calls, self.evidence.searches
        deferred: Flags = deferred_share(evidence.setups, evidence.requests.setup[calls.request], calls.tool) == 1
        # Where a log has no flags they are inferred from searches, and an unanswered search may have loaded anything.
        deferred &= ~np.isin(self.call_session, self.search_session[~searches.answered])
        deferred &= evidence.sessions.known[self.call_session]
        # A bridge's call tool runs any tool, whether or not a search returned it.
        deferred &= np.array([not tool.bridged for tool in evidence.tools], np.bool_)[calls.tool]
        if not deferred.any():
            return deferred
        loaded_at = np.concatenate([searches.request[evidence.found.search], evidence.preloaded[0]])
        loaded = np.concatenate([evidence.found.tool, evidence.preloaded[1]])
        # A session's first call of a tool stands for the pair of them. The last place is for those never called.
        since = np.full(len(calls.tool) + 1, len(evidence.requests.session))
        np.minimum.at(since, evidence.first_call_of(evidence.requests.session[loaded_at], loaded), loaded_at)
        return deferred & (calls.request < since[evidence.first_call_of(self.call_session, calls.tool)])

    @cached_property
    def rates(self) -> Floats:
        prices, requests = self.estimates.prices, self.evidence.requests
        return prices.rates(prices.tariff(requests.model), np.nan_to_num(self.context))

    @cached_property
    def cache_minimum(self) -> Ints:
        return self.evidence.by_profile(lambda profile: profile.model.cache_minimum)

    def per_request(self, by_setup: Sequence[object], without_tools: object) -> NDArray[Any]:
        return np.array([*by_setup, without_tools])[self.evidence.requests.setup]

    def sessions_of_searches(self, chosen: Flags) -> int:
        return len(np.unique(self.search_session[chosen]))

    def examples(self, sessions: Ints) -> list[str]:
        return examples_of(self.evidence, sessions)

    def ranked(self, tools: Ints, weights: Floats | Ints) -> Ints:
        return tools[np.argsort(-weights[tools], kind="stable")]

    def listed(self, tools: Ints | list[int]) -> list[str]:
        return [self.names[tool] for tool in tools[:MAX_LISTED]]

    def few(self, tools: Ints | list[int]) -> str:
        return display.names((self.names[tool] for tool in tools), 3)

    def size_of(self, tools: Ints) -> str:
        assumed = self.estimates.sizes.basis(np.isin(np.arange(len(self.names)), tools)) == "assumed"
        return f"{'an assumed' if assumed else 'about'} {display.tokens(self.tool_tokens[tools].sum())} tokens"

    def day_of(self, request: int) -> str | None:
        requests = self.evidence.requests
        return f"{datetime.fromtimestamp(requests.time[request], UTC):%Y-%m-%d}" if requests.dated[request] else None
