"""Runs sessions against a simulated provider, and keeps both the log that toolpin would get and the truth."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from toolpin.demo.cache import PromptCache
from toolpin.demo.models import Usage
from toolpin.demo.searching import Search, searches_before
from toolpin.demo.toolset import Tool, Toolset
from toolpin.demo.wire import ServerCalls, Turn, exchange, routing_exchange
from toolpin.demo.workload import Session, Step, Workload, around

_QUERY_TOKENS = 45
_SEARCH_RESULT_TOKENS = 20
_SECONDS_TO_START = 0.7
_SECONDS_PER_FRESH_TOKEN = 4e-5
_SECONDS_PER_CACHED_TOKEN = 4e-6
_STALL_CHANCE = 0.02
_ROUTING = Usage(uncached=400, output=8)
_ROUTING_SECONDS = 0.5


@dataclass
class Truth:
    """What one session really took."""

    requests: int = 0
    prompts: int = 0
    """Requests with tools, and passes that follow a call which the provider ran."""
    cost_usd: float = 0.0
    first_prompt_tokens: int = 0
    definition_tokens: int = 0
    """In context, summed over prompts."""
    search_seconds: list[float] = field(default_factory=list)
    """One entry a search."""


@dataclass
class Simulation:
    exchanges: list[dict[str, Any]] = field(default_factory=list)
    """In order of time."""
    sessions: list[Truth] = field(default_factory=list)


def simulate(
    workload: Workload,
    sessions: Sequence[Session],
    tools: list[Tool] | Callable[[Session, float], list[Tool]],
    *,
    log: bool = True,
) -> Simulation:
    """Run `sessions` with a provider's own `tools` list, or with a function from session and time to one."""
    provider = _Provider(workload, tools, log)
    players = [_Conversation(provider, session).play() for session in sessions]
    # Sessions overlap and share the cache, so their passes are interleaved by time.
    waiting = [(session.start, index) for index, session in enumerate(sessions)]
    heapq.heapify(waiting)
    while waiting:
        _, index = heapq.heappop(waiting)
        if (resumes := next(players[index], None)) is not None:
            heapq.heappush(waiting, (resumes, index))
    provider.run.exchanges.sort(key=lambda entry: entry["timestamp"])
    return provider.run


class _Provider:
    def __init__(self, workload: Workload, tools: list[Tool] | Callable[[Session, float], list[Tool]], log: bool):
        self.workload = workload
        self.cache = PromptCache(workload.model, workload.caching, workload.cache_seconds)
        self.run = Simulation()
        self.log = log
        self._tools = tools
        self._toolsets: dict[int, Toolset] = {}

    def toolset(self, session: Session, now: float) -> Toolset:
        tools = self._tools(session, now) if callable(self._tools) else self._tools
        if id(tools) not in self._toolsets:
            work = self.workload
            self._toolsets[id(tools)] = Toolset(tools, work.model, work.token_drift, work.bills_deferred_schemas)
        return self._toolsets[id(tools)]


class _Conversation:
    def __init__(self, provider: _Provider, session: Session) -> None:
        self._provider = provider
        self._workload = provider.workload
        self._session = session
        self._rng = Random(session.seed)
        self._clock = session.start
        self._toolset = provider.toolset(session, session.start)
        self._history_tokens = 0
        self._found: dict[str, int] = {}
        self._previous: Turn | None = None
        self._truth = Truth()
        provider.run.sessions.append(self._truth)

    def play(self) -> Iterator[float]:
        """Yields the time before each request."""
        self._route()
        turn: Turn | None = None  # one that the provider keeps open while it runs a tool
        for index, step in enumerate(self._session.steps):
            self._history_tokens += step.input_tokens
            if turn:
                turn.seconds += step.pause
            else:
                self._clock += step.pause
                yield self._clock
                self._toolset = self._provider.toolset(self._session, self._clock)
            if self._toolset.refusal:
                self._finish(self._begin())
                return
            searches = searches_before(
                self._session.steps[index:], self._toolset, self._found, self._workload.search_hits
            )
            if self._toolset.search == "client":
                for search in searches:
                    self._client_search(search)
                    yield self._clock
            turn = self._work(turn or self._begin(), step, searches)

    def _route(self) -> None:
        if router := self._workload.router:
            self._truth.requests += 1
            self._truth.cost_usd += router.price(_ROUTING, 0)
            if self._provider.log:
                turn = Turn(self._session.name, 0, self._clock, self._toolset, _ROUTING_SECONDS, usage=_ROUTING)
                self._provider.run.exchanges.append(routing_exchange(self._workload, router, turn))
            self._clock += _ROUTING_SECONDS

    def _client_search(self, search: Search) -> None:
        turn = self._begin()
        turn.client_search = search
        self._pass(turn, _QUERY_TOKENS)
        self._finish(turn)
        self._truth.search_seconds.append(turn.seconds)
        self._load(search)
        self._clock += 0.05

    def _work(self, turn: Turn, step: Step, searches: Iterator[Search]) -> Turn | None:
        """Returns the turn if it goes on."""
        for search in searches:
            seconds = self._pass(turn, _QUERY_TOKENS, billed=self._workload.model.provider == "anthropic")
            delay = around(self._rng, self._workload.search_delay, self._workload.latency_noise)
            turn.seconds += delay
            turn.server_searches.append((search, seconds + delay))
            turn.server_steps.append(search)
            self._truth.search_seconds.append(seconds + delay)
            self._load(search)
        turn.calls = tuple(name for name in step.calls if name in self._found or name not in self._toolset.deferred)
        turn.failed = step.failed
        self._pass(turn, step.output_tokens)
        if turn.calls and self._toolset.run_by_provider.issuperset(turn.calls):
            turn.server_steps.append(ServerCalls(turn.calls, step.failed))
            self._count_context()
            return turn
        self._finish(turn)
        return None

    def _count_context(self) -> None:
        self._truth.prompts += 1
        self._truth.definition_tokens += self._toolset.loaded_tokens + sum(self._found.values())

    def _load(self, search: Search) -> None:
        self._history_tokens += _SEARCH_RESULT_TOKENS
        self._found.update((name, self._toolset.deferred[name]) for name in search.hits)

    def _begin(self) -> Turn:
        return Turn(self._session.name, self._truth.requests, self._clock, self._toolset)

    def _pass(self, turn: Turn, output: int, *, billed: bool = True) -> float:
        """The model reads the whole prompt and writes `output` tokens. Returns the seconds that this takes."""
        prefix_tokens = self._toolset.loaded_tokens + self._workload.system_tokens
        prompt_tokens = prefix_tokens + self._history_tokens + sum(self._found.values())
        self._truth.first_prompt_tokens = self._truth.first_prompt_tokens or prompt_tokens
        usage = Usage(output=output)
        if billed:
            usage = self._provider.cache.bill(
                turn.start,
                prefix=self._toolset.prefix,
                session=turn.session,
                prefix_tokens=prefix_tokens,
                prompt_tokens=prompt_tokens,
                output=output,
                astray=bool(self._workload.astray_chance) and self._rng.random() < self._workload.astray_chance,
            )
        reading = (usage.uncached + usage.written) * _SECONDS_PER_FRESH_TOKEN + usage.read * _SECONDS_PER_CACHED_TOKEN
        writing = output / self._workload.model.tokens_per_second
        seconds = around(self._rng, reading + writing, self._workload.latency_noise)
        if turn.first_pass is None:
            turn.first_pass = usage
            turn.seconds = self._seconds_to_start()
            turn.seconds_to_first_token = turn.seconds + seconds * reading / (reading + writing)
        turn.usage += usage
        turn.passes.append(usage)
        turn.seconds += seconds
        self._history_tokens += output
        return seconds

    def _seconds_to_start(self) -> float:
        stall = self._rng.expovariate(1 / 6) if self._rng.random() < _STALL_CHANCE else 0.0
        return around(self._rng, _SECONDS_TO_START, 2 * self._workload.latency_noise) + stall

    def _finish(self, turn: Turn) -> None:
        self._truth.requests += 1
        self._truth.cost_usd += self._workload.model.price(turn.usage, self._workload.cache_seconds)
        if turn.first_pass:
            self._count_context()
        if self._provider.log:
            self._provider.run.exchanges.append(exchange(self._workload, turn, self._previous))
        self._previous = turn
        self._clock += turn.seconds
