"""What an agent is asked to do. Sessions are drawn once, so that every strategy can be run on the very same work."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from random import Random
from typing import Literal, NamedTuple

from toolpin.demo.cache import Caching
from toolpin.demo.models import SONNET, Model
from toolpin.demo.toolset import WEB_SEARCH


class Use(NamedTuple):
    """A tool that a task needs with some chance, and the mean number of calls when it does."""

    tool: str
    chance: float = 1.0
    calls: float = 1.0


class Task(NamedTuple):
    weight: float
    uses: Sequence[Use]
    growth: float = 1.0
    """What the weight is multiplied by over the workload's `drift`."""


@dataclass(frozen=True)
class Workload:
    agent: str
    tasks: Sequence[Task]
    model: Model = SONNET
    strays: Mapping[str, float] = field(default_factory=dict)
    """Tools outside the tasks, each with its chance of being needed in a session."""
    system_tokens: int = 2500
    result_tokens: int = 500
    output_tokens: int = 130
    caching: Caching = "conversation"
    cache_seconds: int = 300
    streamed: bool = False
    burstiness: float = 0.6
    """The chance that a session starts soon after the one before, and so finds the prefix cached."""
    follow_up_chance: float = 0.15
    """The chance, before each step, that the agent answers and waits for the user, perhaps until the cache expires."""
    parallel_chance: float = 0.2
    search_delay: float = 1.5
    """Median seconds for which a search holds up the model, writing the query aside."""
    search_hits: int = 5
    """A search is filled up to this many results with similar tools. With 1 it returns only what was asked for."""
    look_ahead_chance: float = 0.4
    """The chance that a search also asks for what later steps will need."""
    miss_chance: float = 0.12
    """The chance that a search fails to return its tool and is tried again."""
    dead_ends: Mapping[str, float] = field(default_factory=dict)
    """Queries for tools that do not exist, each with its chance of being tried in a session."""
    latency_noise: float = 0.2
    token_drift: float = 1.0
    """How much more this catalog's vocabulary costs than the usual one."""
    astray_chance: float = 0.0
    """The chance that a request reaches a machine that lacks its cache."""
    bills_deferred_schemas: bool = False
    """Whether OpenAI bills a deferred top-level function whole, as users have measured, or as it documents."""
    lists_passes: bool = False
    """Whether usage comes with `iterations`."""
    web_searches: float = 0.0
    """The chance, before each step, that the provider searches the web."""
    router: Model | None = None
    """A small model that reads each session's first message, to choose the model that does the work."""
    drift: tuple[datetime, datetime] | None = None
    """The period over which tasks grow or shrink. Before and after it the work is steady."""


class Step(NamedTuple):
    """One model turn that calls tools or, with no calls, answers."""

    calls: tuple[str, ...]
    failed: bool
    pause: float
    input_tokens: int
    output_tokens: int
    miss: Literal["empty", "wrong"] | None
    looks_ahead: bool
    dead_ends: tuple[str, ...]


class Session(NamedTuple):
    name: str
    start: float
    steps: tuple[Step, ...]
    seed: int


def draw_sessions(workload: Workload, start: datetime, end: datetime, count: int, seed: int) -> list[Session]:
    """`count` sessions that begin between `start` and `end`. Shifting both changes only names and times."""
    rng = Random(f"{workload.agent} {seed}")
    sessions = []
    for index, begins in enumerate(_arrivals(rng, start.timestamp(), end.timestamp(), count, workload.burstiness)):
        mark = hashlib.sha256(f"{workload.agent} {seed} {index} {begins}".encode()).hexdigest()[:16]
        sessions.append(Session(f"generated-{mark}", begins, _steps(rng, workload, begins), rng.getrandbits(32)))
    return sessions


def _arrivals(rng: Random, start: float, end: float, count: int, burstiness: float) -> list[float]:
    times: list[float] = []
    for _ in range(count):
        in_burst = times and rng.random() < burstiness
        times.append(times[-1] + rng.expovariate(1 / 60) if in_burst else rng.uniform(0, end - start))
    return sorted(start + time % (end - start) for time in times)


def _steps(rng: Random, workload: Workload, begins: float) -> tuple[Step, ...]:
    turns = _turns(rng, workload, begins)
    dead_ends = [(rng.randrange(len(turns)), query) for query, p in workload.dead_ends.items() if rng.random() < p]
    steps = []
    for index, calls in enumerate(turns):
        results = len(turns[index - 1]) if index else 0
        waits_for_user = index > 0 and not results
        steps.append(
            Step(
                calls=calls,
                failed=rng.random() < 0.02,
                pause=around(rng, 70, 1.2) if waits_for_user else around(rng, 0.6, 0.8) * results,
                input_tokens=round(around(rng, workload.result_tokens * results or 120, 0.8)),
                output_tokens=20 + round(around(rng, workload.output_tokens * (len(calls) or 2), 0.6)),
                miss=rng.choice(("empty", "wrong", "wrong")) if rng.random() < workload.miss_chance else None,
                looks_ahead=rng.random() < workload.look_ahead_chance,
                dead_ends=tuple(query for at, query in dead_ends if at == index),
            )
        )
    return tuple(steps)


def _turns(rng: Random, workload: Workload, begins: float) -> list[tuple[str, ...]]:
    turns: list[tuple[str, ...]] = []
    for tool in _calls(rng, workload, begins):
        if turns and tool not in turns[-1] and rng.random() < workload.parallel_chance:
            turns[-1] += (tool,)
            continue
        if turns and rng.random() < workload.follow_up_chance:
            turns.append(())
        if workload.web_searches and rng.random() < workload.web_searches:
            turns.append((WEB_SEARCH["name"],))
        turns.append((tool,))
    return [*turns, ()]


def _calls(rng: Random, workload: Workload, begins: float) -> list[str]:
    progress = 0.0
    if workload.drift:
        first, last = (moment.timestamp() for moment in workload.drift)
        progress = min(max((begins - first) / (last - first), 0), 1)
    (task,) = rng.choices(workload.tasks, [task.weight * task.growth**progress for task in workload.tasks])
    calls = []
    for use in task.uses:
        if rng.random() < use.chance:
            calls.append(use.tool)
            while rng.random() > 1 / use.calls:
                calls.append(use.tool)
    for tool, chance in workload.strays.items():
        if rng.random() < chance:
            calls.insert(rng.randint(0, len(calls)), tool)
    return calls


def around(rng: Random, median: float, spread: float) -> float:
    return median * math.exp(rng.gauss(0, spread))
