"""Generated exchange logs of an agent over weeks, with heavy-tailed costs, weekday effects and known changes.

    agent = Eventful(seed=1).days(10).days(5, release="v2", success=0.7)
    agent.entries

What is passed to `days` stays as it is until it is passed again. The bill has no cache, so a session's cost is exact.
"""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from random import Random

from tests.support.scripted_traffic import HOSTED_SEARCH, MODEL, NAMES, tool
from toolpin_analysis.link import link
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import Traffic, to_rows

TOOLS = tuple(NAMES[:8])
RARE_TOOL = TOOLS[1]
PINS = TOOLS[:2]
USD_PER_TOKEN = 3e-6  # This is MODEL's price for input.
DEFERRED_TOKENS = 3000  # Search takes this out of each request.
_WORK_TOKENS = 6000
_DAY = 86_400
# From Monday on. Weekends have fewer sessions, which are shorter and fail more often.
_VOLUME, _SIZE, _FAILURES = (
    (1.1, 1.1, 1.1, 1.1, 1, 0.8, 0.8),
    (1.15, 1.1, 1.05, 1, 1, 0.85, 0.85),
    (1,) * 5 + (1.3, 1.3),
)


@dataclass(frozen=True)
class State:
    model: str = MODEL
    environment: str | None = None
    release: str | None = None
    pins: tuple | None = None  # With None, every tool is loaded.
    tools: tuple = TOOLS
    description: str = "Lists the orders of a customer."  # This is RARE_TOOL's.
    success: float | None = 0.95
    rare_use: float = 0.2
    errors: float = 0.01
    size: float = 1


class Eventful:
    def __init__(self, seed=0, days_ago=27, a_day=40, agent="desk", tail=0.9, **state):
        """`tail` is the spread of the logarithm of a session's size."""
        self.agent, self.a_day, self.tail, self.state = agent, a_day, tail, State(**state)
        self.clock = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days_ago)
        self.entries, self.began, self._random, self._lists = [], [], Random(seed), {}
        self._weekday = self._random.randrange(7)

    def days(self, count, vary=None, **changes):
        """`vary` gives what differs in one session, from its number in the day."""
        self.state = replace(self.state, **changes)
        for _ in range(count):
            sessions = round(self.a_day * _VOLUME[self._weekday])
            level = _SIZE[self._weekday] * self._random.lognormvariate(0, 0.05)
            for number in range(sessions):
                state = replace(self.state, **vary(number)) if vary else self.state
                self._session(state, self.clock + timedelta(seconds=0.9 * _DAY * (number + 0.5) / sessions), level)
            self.clock, self._weekday = self.clock + timedelta(days=1), (self._weekday + 1) % 7
        return self

    def pause(self, days):
        self.clock += timedelta(days=days)
        return self

    def _session(self, state, start, level):
        random, name = self._random, f"{self.agent}-{state.environment}-{start.timestamp():.0f}"
        self.began.append(start.timestamp())
        work = _WORK_TOKENS * level * state.size * random.lognormvariate(-(self.tail**2) / 2, self.tail)
        prompt = round(work) + 400 + (DEFERRED_TOKENS if state.pins is None else 0)
        called = RARE_TOOL if random.random() < state.rare_use else TOOLS[0]
        labels = {key: value for key in ("environment", "release") if (value := getattr(state, key))}
        request = {"model": state.model, "tools": self._tools(state), "messages": []}
        common = {"agent": self.agent, "session": name, "labels": labels, "request": request}
        if random.random() < state.errors:
            error = {"type": "error", "error": {"type": "overloaded_error", "message": "Generated."}}
            self.entries.append({**common, "timestamp": start.isoformat(), "status": 529, "response": error})
        use = {"type": "tool_use", "id": f"toolu_{name}", "name": called, "input": {}}
        for step, block in enumerate((use, {"type": "text", "text": "Generated."})):
            usage = {"input_tokens": prompt, "output_tokens": 120}
            response = {"id": f"msg_{name}_{step}", "type": "message", "content": [block], "usage": usage}
            moment = (start + timedelta(seconds=step + 1)).isoformat()
            self.entries.append({**common, "timestamp": moment, "response": {**response, "model": state.model}})
        if state.success is not None:
            success = random.random() >= (1 - state.success) * _FAILURES[self._weekday]
            ended = (start + timedelta(seconds=5)).isoformat()
            self.entries.append(
                {"agent": self.agent, "session": name, "timestamp": ended, "outcome": {"success": success}}
            )

    def _tools(self, state):
        key = state.pins, state.tools, state.description
        if key not in self._lists:
            tools = [tool(name, 60, state.description if name == RARE_TOOL else None) for name in state.tools]
            if state.pins is not None:
                tools = [HOSTED_SEARCH, *({**each, "defer_loading": each["name"] not in state.pins} for each in tools)]
            self._lists[key] = tools
        return self._lists[key]


def linked(entries):
    """From the readers straight to the evidence, with no store."""
    records, catalogs, definitions = [], {}, {}
    for batch in read_entries(entries, ReadOptions(keep_queries=True)):
        assert not batch.rejected
        records += batch.records
        catalogs |= batch.catalogs
        definitions |= batch.definitions
    (agent,) = {record.agent for record in records}
    return link(Traffic(agent, to_rows(records, time.time()), catalogs, definitions, {}))
