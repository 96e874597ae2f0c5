"""A population of generated agents, and what each setup would truly do to each of them."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from random import Random
from statistics import fmean, median

from toolpin.demo.models import GPT, HAIKU, OPUS, SONNET
from toolpin.demo.servers import SERVERS, catalog
from toolpin.demo.simulator import simulate
from toolpin.demo.toolset import with_search
from toolpin.demo.workload import Task, Use, Workload, draw_sessions

END = datetime(2026, 9, 1, tzinfo=UTC)
WINDOW = timedelta(weeks=4)
MAX_PINS = 5
LOAD_ALL = None  # a setup is this, or the frozenset of tools pinned under search
# Preset: its share of the agents, dollars a second, and dollars for a million definition tokens.
PRESETS = {"balanced": (5, 0.01, 1), "latency": (2, 0.1, 0), "cost": (2, 0, 0), "context": (1, 0.001, 10)}
# How far a catalog's true size strays from any estimate, as seen by definition_tokens.py.
TOKEN_SPREAD = {OPUS: 0.05, SONNET: 0.15, HAIKU: 0.15, GPT: 0.2}


def log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_tools(rng, model):
    servers = rng.sample(SERVERS, len(SERVERS))
    prefixed = rng.random() < 0.5
    tools = [t for s in servers for t in catalog(s, detail=rng.randint(0, 6), prefixed=prefixed, openai=model is GPT)]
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
    caching = "conversation" if model is GPT else rng.choices(["conversation", "prefix", "none"], [11, 5, 4])[0]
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
        cache_seconds=3600 if model is not GPT and rng.random() < 0.15 else 300,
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


def most_called(sessions, count, *, once_a_session=False):
    calls = Counter()
    for session in sessions:
        names = [name for step in session.steps for name in step.calls]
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
    """One agent: its tools, work and present setup, and four weeks of its log."""

    def __init__(self, seed, truth_sessions=800):
        rng = Random(seed)
        model = rng.choice(list(TOKEN_SPREAD))
        self.seed = seed
        self.tools = draw_tools(rng, model)
        self.workload = draw_workload(rng, model, self.tools)
        self.preset = rng.choices(list(PRESETS), [share for share, _, _ in PRESETS.values()])[0]
        self.session_count = round(log_uniform(rng, 40, 400))
        self.truth_sessions = truth_sessions
        guessed = frozenset(tool["name"] for tool in rng.sample(self.tools, 3))
        informed = frozenset(most_called(self.sessions(WINDOW / 4, "earlier"), rng.randint(3, MAX_PINS)))
        self.current = rng.choices([LOAD_ALL, frozenset(), guessed, informed], [2, 1, 1, 1])[0]
        self.client_side = self.current is not LOAD_ALL and rng.random() < 0.35
        self._truths = {}

    def sessions(self, span, draw):
        """Sessions at this agent's rate. Each `draw` is an independent sample."""
        count = round(self.session_count * (span / WINDOW))
        return draw_sessions(self.workload, END - span, END, count, Random(f"{self.seed} {draw}").getrandbits(32))

    def run(self, sessions, setup, *, log=False):
        tools = self.tools if setup is LOAD_ALL else with_search(self.tools, setup, client_side=self.client_side)
        return simulate(self.workload, sessions, tools, log=log)

    @cached_property
    def logged_sessions(self):
        return self.sessions(WINDOW, "log")

    @cached_property
    def future(self):
        return self.sessions(WINDOW * (self.truth_sessions / self.session_count), "future")

    def log(self):
        return self.run(self.logged_sessions, self.current, log=True).exchanges

    def truth(self, setup):
        if setup not in self._truths:
            self._truths[setup] = self._measure(self.future, setup)
        return self._truths[setup]

    @cached_property
    def best_pins(self):
        """Greedy, on the simulator itself: at each size, try the likeliest tools and keep the one that helps most."""
        sample = self.future[:200]
        ranked = most_called(sample, 2 * MAX_PINS, once_a_session=True)
        path = [(self._measure(sample, frozenset()).score, frozenset())]
        for _ in range(min(MAX_PINS, len(ranked))):
            pins = path[-1][1]
            larger = [pins | {name} for name in ranked if name not in pins][:MAX_PINS]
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
            definition_tokens=context / sum(result.requests for result in results),
            cost_usd=cost,
            searches=len(waits) / len(results),
            search_seconds=sum(waits) / len(results),
            one_search_seconds=median(waits) if waits else None,
            score=cost + (usd_per_second * sum(waits) + usd_per_mtok * context / 1e6) / len(results),
        )
