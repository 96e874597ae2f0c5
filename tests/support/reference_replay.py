"""The replay of docs/method.md as plain loops. It shares no code with the analysis, which tests hold to it.

`run` plays one session's work under a setup. `log` writes the same passes as records, for the analysis to read.
"""

from random import Random
from typing import NamedTuple

from tests.support.scripted import SEARCH_TEXT, START, Script
from toolpin_collector.records import Call, Pass, Search

PRICES = {"uncached": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15}  # Claude Sonnet 4.6, a million tokens
SEARCH_TOOL, SEARCH_OUTPUT, CALL_OUTPUT = 205, 60, 50


class Step(NamedTuple):
    """The model calls `calls`, after searching where it must. With no calls, it answers."""

    calls: tuple = ()
    extras: tuple = ()  # what a search for those calls also returns
    dead_end: tuple | None = None  # what a search that leads nowhere returns, before all that
    result: int = 300  # tokens that the step adds to the prompt
    cold: bool = False  # the cache expired before it


class Agent(NamedTuple):
    tools: dict  # tokens, by name
    sessions: list  # of lists of steps
    system: int = 1500
    caching: bool = True
    hosted_search: bool = False
    hosted_calls: bool = False


class Played(NamedTuple):
    usage: dict
    definitions: int
    found: list | None  # None unless the pass searched
    calls: tuple
    cold: bool

    @property
    def prompt(self):
        return sum(self.usage.values()) - self.usage["output"]

    @property
    def usd(self):
        return sum(PRICES[kind] * tokens for kind, tokens in self.usage.items()) / 1e6


def run(agent, steps, pins):
    """The passes of one session. With `pins` None every tool is loaded."""
    loaded = set(agent.tools if pins is None else pins)
    own = 0 if pins is None else SEARCH_TOOL
    history, passes = 0, []

    def definitions():
        return own + sum(agent.tools[name] for name in loaded)

    cached = definitions() + agent.system - 100  # other sessions keep the start of the prompt warm
    for step in steps:
        actions = [step.dead_end] if pins is not None and step.dead_end is not None else []
        if not loaded.issuperset(step.calls):
            actions.append([*(name for name in step.calls if name not in loaded), *step.extras])
        for place, found in enumerate([*actions, None]):
            prompt, cold = definitions() + agent.system + history, step.cold and place == 0
            read = 0 if cold else cached
            split = (0, read, prompt - read) if agent.caching else (prompt, 0, 0)
            usage = dict(zip(PRICES, (*split, CALL_OUTPUT if found is None else SEARCH_OUTPUT), strict=True))
            passes.append(Played(usage, definitions(), found, step.calls if found is None else (), cold))
            cached = prompt
            history += step.result if found is None else SEARCH_TEXT
            loaded.update(found or ())
    return passes


def figures(agent, pins):
    """Per session: dollars and searches. Per request: definition tokens. And the first prompt."""
    sessions = [run(agent, steps, pins) for steps in agent.sessions]
    passes = [each for session in sessions for each in session]
    requests = [each for each in passes if each.found is None or not agent.hosted_search]
    return {
        "cost_usd": sum(each.usd for each in passes) / len(sessions),
        "searches": sum(each.found is not None for each in passes) / len(sessions),
        "definition_tokens": sum(each.definitions for each in requests) / len(requests),
        "first_prompt_tokens": passes[0].prompt,
    }


def log(agent, pins, itemized=True):
    """Passes that the provider ran share a request, whose usage lists each if `itemized`."""
    script = Script(agent.tools, pins, SEARCH_TOOL, cache_scope="conversation" if agent.caching else "none")
    for steps in agent.sessions:
        script.open_session()
        clock, request = START + script.sessions * 60, []
        for played in run(agent, steps, pins):
            clock += 1000 if played.cold else 1
            request.append(played)
            if not (agent.hosted_search if played.found is not None else played.calls and agent.hosted_calls):
                _record(script, agent, request, clock, itemized)
                request = []
    return script


def _record(script, agent, passes, clock, itemized):
    script.request(
        start=clock, latency=2.0 * len(passes), **{kind: sum(each.usage[kind] for each in passes) for kind in PRICES}
    )
    record, numbered = script.records[-1], list(enumerate(passes))
    record.pass_count = len(passes)
    record.passes = [Pass(**each.usage) for each in passes] if itemized and len(passes) > 1 else []
    record.calls = [
        Call(name, None, None, None, agent.hosted_calls, at) for at, each in numbered for name in each.calls
    ]
    record.searches = [
        Search(agent.hosted_search, found=list(each.found), pass_index=at)
        for at, each in numbered
        if each.found is not None
    ]


def random_agent(seed, sessions=6, tools=12, stray_results=True):
    """Within a session no tool is returned twice, and none that a search returned by chance is called."""
    random = Random(seed)
    sizes = {f"tool_{n:02}": random.randrange(100, 3000) for n in range(tools)}
    hosted_search, hosted_calls = random.choice([(False, False), (True, False), (True, True)])

    def session():
        unused, used, steps = sorted(sizes, key=lambda name: random.random() * (1 + int(name[-2:]))), [], []

        def strays(most):
            return tuple(unused.pop() for _ in range(random.randint(0, most) * stray_results) if len(unused) > 2)

        for _ in range(random.randint(0, 4)):
            new = [unused.pop(0) for _ in range(random.randint(0 if used else 1, 2)) if unused]
            calls, used = tuple(new or random.sample(used, 1)), used + new
            dead_end = strays(1) if stray_results and random.random() < 0.2 else None
            cold = random.random() < 0.2 and not (hosted_calls and steps)
            steps.append(Step(calls, strays(2) if new else (), dead_end, random.randrange(100, 2000), cold))
        return [*steps, Step()]

    work = [session() for _ in range(sessions)]
    return Agent(sizes, work, random.randrange(1500, 9000), random.random() < 0.7, hosted_search, hosted_calls)
