"""An agent with two models in two environments, for a real SDK to run against a mock provider and a real server.

Search ruins every answer. So if any cohort but the chosen one got the treatment, its answers would show it.
"""

from collections import Counter
from itertools import product

from tests.support.provider_mock import Call, Turn
from tests.support.server import wait_for

SONNET, OLD_HAIKU = "claude-sonnet-4-6", "claude-3-5-haiku-20241022"
COHORTS = list(product((SONNET, OLD_HAIKU), ("production", "staging")))
CHOSEN = (SONNET, "staging")  # production leads, so this is not the default
TOOLS = [
    {"name": f"tool_{n}", "description": f"Does the work of tool {n}. " * 60, "input_schema": {"type": "object"}}
    for n in range(12)
]
_SESSIONS = 44


def model(request):
    if len(request["messages"]) == 1:
        return Turn(calls=[Call("tool_0")])
    return Turn("Wrong." if _searches(request) else "Right.")


def check_that_only_the_chosen_cohort_takes_part(server, provider, serve):
    """`serve` runs sessions, each given as its name, model and environment, in a new process, and sends them."""
    provider.model = model
    serve(_sessions("before", 2))
    which = ("--agent=help", "--url", server.url, f"--model={CHOSEN[0]}", f"--environment={CHOSEN[1]}")
    started = server.cli("experiment", "start", *which, "--pin=tool_0", "--share=50%", "--name=pins")
    assert f"50% of new sessions on {SONNET} in staging search" in started.stdout, started.stderr

    others = [session for session in _sessions("during", 8) if session[1:] != CHOSEN]
    serve(others + [(f"chosen-{n}", *CHOSEN) for n in range(_SESSIONS)])
    openings = [each["request"] for each in provider.exchanges if len(each["request"]["messages"]) == 1]
    treated = Counter((each["model"], each["messages"][0]["content"]) for each in openings if _searches(each))
    assert list(treated) == [CHOSEN]

    # Nothing asks for an analysis here, and the next on the schedule is a quarter of an hour away.
    wait_for(lambda: server.get("/v1/experiments").json()["experiments"][0]["state"] == "stopped")
    (agent,) = server.post("/v1/analyses").json()["agents"]
    (found,) = agent["experiments"]
    assert (found["model"], found["environment"], found["status"]) == (*CHOSEN, "harmful")
    counted = [found[arm]["sessions"] for arm in ("control", "treatment")]
    assert counted == [_SESSIONS - treated[CHOSEN], treated[CHOSEN]]
    shown = {(each["model"], each["environment"]): len(each["experiments"]) for each in agent["cohorts"]}
    assert shown == dict.fromkeys(COHORTS, 0) | {CHOSEN: 1}


def _sessions(stem, each):
    return [(f"{stem}-{place}-{n}", *cohort) for n in range(each) for place, cohort in enumerate(COHORTS)]


def _searches(request):
    return any(tool.get("defer_loading") for tool in request["tools"])
