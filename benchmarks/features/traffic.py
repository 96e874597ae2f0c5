"""Generated exchange logs, each of which can grow in one way."""

from dataclasses import replace
from datetime import timedelta
from itertools import product
from random import Random

from tests.support.bridged import bridged_log, tasks
from toolpin.demo.fleet import DemoAgent, demo_agents, traffic_of
from toolpin.demo.toolset import with_search
from toolpin.demo.workload import Task, Use, Workload

SPAN = timedelta(days=27)
# They have an experiment, a rewording that hides a tool from search, and advice that was taken.
EVENTFUL = ("support-assistant", "incident-responder", "data-analyst")
_WORDS = ["".join(parts) for parts in product("bcdfghklmnprstvz", "aeiou", "lmnrst", "aeiou", "dkp")]


def generated_tools(count, seed):
    """Twenty to a server. The vocabulary grows with the list, as a real one does."""
    random = Random(seed)
    vocabulary = random.sample(_WORDS, min(4 * count, len(_WORDS)))

    def words(number):
        return " ".join(random.choices(vocabulary, k=number))

    return [
        {
            "name": f"mcp__server{number // 20}__{words(2).replace(' ', '_')}_{number}",
            "description": words(30),
            "input_schema": {"type": "object", "properties": {words(1): {"description": words(8)} for _ in range(3)}},
        }
        for number in range(count)
    ]


def played(agent, sessions, end, seed):
    return traffic_of(agent, end - SPAN, end - timedelta(hours=12), end, sessions, seed)


def searcher(name, tools, seed, calls=1.3, used=60, **workload):
    """It pins three tools and searches for the rest. A few of the `used` tools get most of the calls."""
    random = Random(f"{name} {seed}")
    popular = [each["name"] for each in random.sample(tools, used)]
    weights = [1 / rank for rank in range(1, used + 1)]
    needs = [dict.fromkeys(random.choices(popular, weights, k=5)) for _ in range(used)]
    work = [Task(1, [Use(tool, 0.8, calls) for tool in needed]) for needed in needs]
    sent = with_search(tools, popular[:3])
    return DemoAgent(Workload(name, work, **workload), 0, lambda _: sent, graded=True)


def every_feature(sessions, end, seed):
    """Five agents with this many sessions each."""
    eventful = [agent for agent in demo_agents() if agent.workload.agent in EVENTFUL]
    logs = [played(agent, sessions, end, seed) for agent in eventful]
    return [entry for log in (*logs, _by_task(sessions, end, seed), _bridged(sessions, end, seed)) for entry in log]


def fleet(agents, end, seed):
    """One agent in ten has enough sessions for a verdict, and half of those load every tool."""
    tools, entries = generated_tools(60, seed), []
    for number in range(agents):
        agent = searcher(f"agent-{number}", tools, seed, used=20)
        agent = replace(agent, tools=lambda _: tools) if number % 20 == 10 else agent
        entries += played(agent, 2 if number % 10 else 25, end, seed)
    return entries


def many_tools(tools, end, seed):
    """Half way through, every tenth description changes."""
    agent = searcher("desk", tools, seed, used=len(tools) // 4)
    later = agent.tools(0)
    earlier = [each | {"description": "Reworded."} if place % 10 == 9 else each for place, each in enumerate(later)]
    return played(replace(agent, tools=lambda days_left: earlier if days_left > 14 else later), 150, end, seed)


def many_searches(sessions, tools, end, seed):
    """Each session also looks in vain for about two things, and the number of such things grows too."""
    random = Random(seed)
    missing = [" ".join(random.sample(_WORDS, 2)) for _ in range(sessions // 5)]
    queries = [f"{random.choice(missing)} {random.choice(_WORDS)}" for _ in range(sessions)]
    return played(searcher("desk", tools, seed, dead_ends=dict.fromkeys(queries, 2 / sessions)), sessions, end, seed)


def long_sessions(requests, tools, end, seed):
    """The results are short, so that the longest session fits in the model's context."""
    agent = searcher("desk", tools, seed, requests / 4, result_tokens=20, output_tokens=5, follow_up_chance=0.02)
    return played(agent, 25, end, seed)


def _by_task(sessions, end, seed):
    """Three labelled tasks that share no tool."""
    tools = generated_tools(120, seed)
    work = [Task(1, [Use(each["name"], 0.95) for each in tools[first : first + 5]]) for first in (0, 20, 40)]
    sent = with_search(tools)
    log = played(DemoAgent(Workload("task-router", work), 0, lambda _: sent), sessions, end, seed)
    servers = {
        entry["session"]: block["name"].split("__")[1]
        for entry in log
        for block in entry["response"]["content"]
        if block["type"] == "tool_use"
    }
    return [entry | {"labels": {"task": servers.get(entry["session"], "other")}} for entry in log]


def _bridged(sessions, end, seed):
    log, start = bridged_log(tasks(sessions, seed)), (end - SPAN).timestamp()
    first, pause = log[0]["timestamp"], SPAN.total_seconds() / sessions
    for entry in log:
        number, seconds = divmod(entry["timestamp"] - first, 600)
        entry["timestamp"] = start + number * pause + seconds
    return log
