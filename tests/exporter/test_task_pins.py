"""A setup that pins by task gives each session the pins of its `task` label."""

import pytest

from tests.support.assignments import announcing, experiment
from toolpin_exporter import apply, assignment, context

TOOLS = [{"name": name, "input_schema": {}} for name in "abc"]
BY_TASK = {"strategy": "search", "pins": ["a"], "task_pins": {"refund": ["b"], "browse": []}}
LOADED = {"refund": ["b"], "browse": [], "other": ["a"], None: ["a"]}


def loaded(tools):
    return [tool["name"] for tool in tools if "input_schema" in tool and not tool.get("defer_loading")]


@pytest.mark.parametrize("state", ["running", "promoted"])
def test_an_assignment_picks_by_the_task_of_the_sessions_first_call(collector, state):
    collector.assignments = announcing(experiment(state=state) | {"treatment": BY_TASK})
    for task, pins in LOADED.items():
        with context(session=f"{task}", labels={"task": task}):
            assigned = assignment(url=collector.url, wait=60)
        assert loaded(assigned.apply(TOOLS)) == pins == [name for name in "abc" if not assigned.defers(name)]
    with context(session="refund", labels={"task": "browse"}):
        assert loaded(assignment(url=collector.url).apply(TOOLS)) == ["b"]


def test_apply_takes_the_task_or_else_the_contexts():
    assert {task: loaded(apply(TOOLS, BY_TASK, task=task)) for task in LOADED} == LOADED
    with context(labels={"task": "refund"}):
        assert (loaded(apply(TOOLS, BY_TASK)), loaded(apply(TOOLS, BY_TASK, task="browse"))) == (["b"], [])


def test_a_verdict_to_keep_pins_by_task_still_picks_by_task():
    verdict = {"strategy": "search", "change": False, **{f"current_{key}": value for key, value in BY_TASK.items()}}
    assert loaded(apply(apply(TOOLS, BY_TASK), verdict, task="refund")) == ["b"]
