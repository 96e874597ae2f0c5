"""A population of generated agents, and what each setup would truly do to each of them."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from random import Random
from statistics import fmean, median
from typing import NamedTuple

from toolpin.demo.models import GPT, HAIKU, LATER_GPT, OPUS, SONNET
from toolpin.demo.servers import SERVERS, catalog
from toolpin.demo.simulator import simulate
from toolpin.demo.toolset import WEB_SEARCH, behind_connector, in_namespaces, with_search
from toolpin.demo.workload import Task, Use, Workload, draw_sessions

END = datetime(2026, 9, 1, tzinfo=UTC)
WINDOW = timedelta(weeks=4)
MAX_PINS = 5
LOAD_ALL = None  # a setup is this, or a Search
# Preset: its share of the agents, dollars a second, and dollars for a million definition tokens.
PRESETS = {"balanced": (5, 0.01, 1), "latency": (2, 0.1, 0), "cost": (2, 0, 0), "context": (1, 0.001, 10)}
# How far a catalog's true size strays from any estimate, as seen by definition_tokens.py.
TOKEN_SPREAD = {OPUS: 0.05, SONNET: 0.15, HAIKU: 0.15, GPT: 0.2, LATER_GPT: 0.2}
KINDS = ("plain", "connector", "router", "openai cache", "drift", "plain", "web search")
RUN_BY_PROVIDER = ("connector", "web search")
CLAUDE = (OPUS, SONNET, HAIKU)
MODELS = {
    **dict.fromkeys(("plain", "drift"), (*CLAUDE, GPT)),
    **dict.fromkeys((*RUN_BY_PROVIDER, "router"), CLAUDE),
    "openai cache": (GPT, LATER_GPT),
}


class Search(NamedTuple):
    pins: frozenset = frozenset()
    namespaces: bool = False


def log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_tools(rng, model):
    servers = rng.sample(SERVERS, len(SERVERS))
    prefixed = rng.random() < 0.5
    openai = model.provider == "openai"
    tools = [t for s in servers for t in catalog(s, detail=rng.randint(0, 6), prefixed=prefixed, openai=openai)]
    return tools[: round(log_uniform(rng, 6, len(tools)))]


def draw_tasks(rng, names):
    skew = rng.uniform(0.3, 1.8)
    popularity = [(rank + 1) ** -skew for rank in range(len(names))]
    loops = {name: rng.uniform(2, 8) if rng.random() < 0.15 else rng.uniform(1, 1.4) for name in names}
    length = rng.randint(2, 10)
    tasks = []
    for _ in range(rng.randint(1, 8)):
        needed = dict.fromkeys(rng.choices(names, popularity, k=rng.randint(length // 2, length)))
        tasks.append(Task(rng.expovariate(1), [Use(name, rng.uniform(0.5, 1), loops[name]) for name in needed]))
    strays = rng.uniform(0, 1)
    return tasks, {name: strays * weight / sum(popularity) for name, weight in zip(names, popularity, strict=True)}


def draw_workload(rng, model, tools):
    tasks, strays = draw_tasks(rng, rng.sample([tool["name"] for tool in tools], len(tools)))
    caching = "conversation" if model not in CLAUDE else rng.choices(["conversation", "prefix", "none"], [11, 5, 4])[0]
    dead_ends = {"page oncall": rng.uniform(0, 0.2), "get forecast": rng.uniform(0, 0.2)}
    return Workload(
        "simulated",
        tasks,
        model=model,
        strays=strays,
        system_tokens=round(log_uniform(rng, 300, 15000)),
        result_tokens=round(log_uniform(rng, 150, 2500)),
        output_tokens=round(log_uniform(rng, 60, 400)),
        caching=caching,
        cache_seconds=3600 if model in CLAUDE and rng.random() < 0.15 else 1800 if model is LATER_GPT else 300,
        streamed=rng.random() < 0.5,
        burstiness=rng.uniform(0.1, 0.95),
        follow_up_chance=rng.uniform(0, 0.3),
        parallel_chance=rng.uniform(0, 0.5),
        search_delay=log_uniform(rng, 0.5, 5),
        search_hits=rng.choice([1, 3, 5, 5]),
        look_ahead_chance=rng.uniform(0, 0.9),
        miss_chance=rng.uniform(0, 0.35),
        dead_ends=dead_ends if rng.random() < 0.5 else {},
        latency_noise=rng.uniform(0.1, 0.35),
        token_drift=math.exp(rng.gauss(0, TOKEN_SPREAD[model])),
    )


def widened(workload, kind, rng):
    # OpenAI's guide and its users' bills disagree, so half the agents meet each.
    workload = replace(workload, bills_deferred_schemas=rng.random() < 0.5)
    if kind in RUN_BY_PROVIDER:
        web_searches = rng.uniform(0.1, 0.5) if kind == "web search" else 0
        return replace(workload, lists_passes=rng.random() < 0.5, web_searches=web_searches)
    if kind == "router":
        return replace(workload, router=HAIKU if rng.random() < 0.5 else None)
    if kind == "openai cache":
        # Before gpt-5.6 an entry lasts five to ten minutes, and routing misses more often.
        if workload.model is GPT:
            return replace(workload, cache_seconds=rng.randint(300, 600), astray_chance=rng.uniform(0.02, 0.25))
        return replace(workload, astray_chance=rng.uniform(0, 0.05))
    if kind == "drift":
        tasks = [task._replace(growth=log_uniform(rng, 1 / 3, 3)) for task in workload.tasks]
        return replace(workload, tasks=tasks, drift=(END - WINDOW, END))
    return workload


def most_called(sessions, count, *, once_a_session=False):
    calls = Counter()
    for session in sessions:
        names = [name for step in session.steps for name in step.calls if name != WEB_SEARCH["name"]]
        calls.update(list(dict.fromkeys(names)) if once_a_session else names)
    return [name for name, _ in calls.most_common(count)]


@dataclass(frozen=True)
class Truth:
    """A setup's figures over many fresh sessions. The names are those of toolpin's result."""

    first_prompt_tokens: float
    definition_tokens: float
    cost_usd: float
    searches: float
    search_seconds: float
    one_search_seconds: float | None
    score: float


class Case:
    """One agent, or one side of a router: its tools, work and present setup, and four weeks of its log."""

    def __init__(self, seed, truth_sessions=800, kind="plain", beside=None):
        rng = Random(f"{seed} beside" if beside else seed)
        self.seed, self.kind, self.truth_sessions = (f"{seed} beside" if beside else seed), kind, truth_sessions
        models = [m for m in MODELS[kind] if not beside or m is not beside.workload.model]
        model = rng.choice(models)
        self.tools = beside.tools if beside else draw_tools(rng, model)
        self.workload = widened(draw_workload(rng, model, self.tools), kind, Random(f"{self.seed} {kind}"))
        self.preset = beside.preset if beside else rng.choices(list(PRESETS), [p[0] for p in PRESETS.values()])[0]
        self.session_count = round(log_uniform(rng, 40, 400))
        guessed = frozenset(tool["name"] for tool in rng.sample(self.tools, 3))
        informed = frozenset(most_called(self.sessions(WINDOW / 4, "earlier", END - WINDOW), rng.randint(3, MAX_PINS)))
        self.current = rng.choices([LOAD_ALL, Search(), Search(guessed), Search(informed)], [2, 1, 1, 1])[0]
        self.client_side = self.current is not LOAD_ALL and rng.random() < 0.35 and kind not in RUN_BY_PROVIDER
        self._truths = {}

    def sessions(self, span, draw, end=END):
        """Sessions at this agent's rate. Each `draw` is an independent sample."""
        count = round(self.session_count * (span / WINDOW))
        return draw_sessions(self.workload, end - span, end, count, Random(f"{self.seed} {draw}").getrandbits(32))

    def tool_list(self, setup, tools=None):
        tools = tools or self.tools
        if self.kind == "connector":
            tools = behind_connector(tools)
        if self.kind == "web search":
            tools = [*tools, WEB_SEARCH]
        if setup is LOAD_ALL:
            return tools
        tools = with_search(tools, setup.pins, client_side=self.client_side)
        return in_namespaces(tools) if setup.namespaces else tools

    def searching(self, pins=()):
        """Search at its best: in namespaces, where the provider has them."""
        return Search(frozenset(pins), self.workload.model not in CLAUDE)

    def run(self, sessions, setup, *, log=False):
        return simulate(self.workload, sessions, self.tool_list(setup), log=log)

    @cached_property
    def logged_sessions(self):
        return self.sessions(WINDOW, "log")

    @cached_property
    def future(self):
        span = WINDOW * (self.truth_sessions / self.session_count)
        return self.sessions(span, "future", END + span)

    def log(self):
        """Under drift, a fifth of the tools were added halfway through, unless the first half needed them."""
        sessions, halfway = self.logged_sessions, (END - WINDOW / 2).timestamp()
        earlier = now = self.tool_list(self.current)
        if self.kind == "drift":
            needed = {*most_called([s for s in sessions if s.start < halfway], None), *(self.current or Search()).pins}
            earlier = [tool for place, tool in enumerate(self.tools) if place % 5 or tool["name"] in needed]
            earlier = self.tool_list(self.current, earlier)
        return simulate(self.workload, sessions, lambda s, _: earlier if s.start < halfway else now).exchanges

    def truth(self, setup):
        if setup not in self._truths:
            self._truths[setup] = self._measure(self.future, setup)
        return self._truths[setup]

    @cached_property
    def best_search(self):
        """Greedy, on the simulator itself: at each size, try the likeliest tools and keep the one that helps most."""
        sample = self.future[:200]
        ranked = most_called(sample, 2 * MAX_PINS, once_a_session=True)
        path = [(self._measure(sample, self.searching()).score, self.searching())]
        for _ in range(min(MAX_PINS, len(ranked))):
            pins = path[-1][1].pins
            larger = [self.searching(pins | {name}) for name in ranked if name not in pins][:MAX_PINS]
            path.append(min(((self._measure(sample, s).score, s) for s in larger), key=lambda step: step[0]))
        return min(path, key=lambda step: step[0])[1]

    def _measure(self, sessions, setup):
        results = self.run(sessions, setup).sessions
        waits = [seconds for result in results for seconds in result.search_seconds]
        context = sum(result.definition_tokens for result in results)
        cost = fmean(result.cost_usd for result in results)
        _, usd_per_second, usd_per_mtok = PRESETS[self.preset]
        return Truth(
            first_prompt_tokens=median(result.first_prompt_tokens for result in results),
            definition_tokens=context / sum(result.prompts for result in results),
            cost_usd=cost,
            searches=len(waits) / len(results),
            search_seconds=sum(waits) / len(results),
            one_search_seconds=median(waits) if waits else None,
            score=cost + (usd_per_second * sum(waits) + usd_per_mtok * context / 1e6) / len(results),
        )


def draw_agent(seed, truth_sessions=800):
    """Its cohorts. Kinds take turns, so that any run of seeds has each in its share."""
    kind = KINDS[seed % len(KINDS)]
    first = Case(seed, truth_sessions, kind)
    return [first, Case(seed, truth_sessions, kind, beside=first)] if kind == "router" else [first]
