"""Labels, outcomes and assignments."""

import json
import time

import pytest

from tests.support.stub_collector import StubCollector, http_answer
from toolpin_exporter import _assignments, _feed, assignment, context, instrument, outcome, stats

ASK = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("lookup", "refund")]
TRIED = [{"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}, TOOLS[0]]
TRIED.append({**TOOLS[1], "defer_loading": True})


def announce(collector, share=1.0, state="running", max_age=600, **more):
    setups = {"control": {"strategy": "load_all", "pins": []}, "treatment": {"strategy": "search", "pins": ["lookup"]}}
    setups["treatment"] |= more
    experiment = state and {"name": "trial", "state": state, "share": share, **setups}
    answer = {"agent": "support", "max_age_seconds": max_age, "experiment": experiment}
    collector.assignments = http_answer(200, json.dumps(answer).encode())


def after_a_refresh(collector):
    """The second question begins only when the answer to the first has been taken."""
    wanted, deadline = len(collector.gets) + 2, time.monotonic() + 60
    while len(collector.gets) < wanted:
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def client(provider, collector, monkeypatch):
    monkeypatch.setattr(_feed, "REFRESH_SECONDS", 0.01)
    return instrument(provider.anthropic(), agent="support", url=collector.url, token="in")


def test_labels_nest_and_only_the_known_ones_leave(provider, collector, sent, caplog):
    client = instrument(provider.anthropic(), url=collector.url, labels={"environment": "prod", "release": 7})
    with context(labels={"task": "refund", "email": "a@example.com"}):
        with context(labels={"release": "8", "arm": "b", "experiment": None}):
            client.messages.create(**ASK)
        client.messages.create(**ASK)
    with context(labels="refund"):
        client.messages.create(**ASK)
    assert [line["labels"] for line in sent()] == [
        {"environment": "prod", "release": "8", "task": "refund"},
        {"environment": "prod", "release": "7", "task": "refund"},
        {"environment": "prod", "release": "7"},
    ]
    assert "control or treatment" in caplog.text


def test_an_outcome_goes_where_the_agents_calls_go(client, sent):
    outcome(True, session=17)
    with context(session="c-18"):
        outcome(False)
    assert [(line["agent"], line["session"], line["outcome"]) for line in sent()] == [
        ("support", "17", {"success": True}),
        ("support", "c-18", {"success": False}),
    ]


@pytest.mark.parametrize(
    ("arguments", "hint"), [((True,), "session="), (("no", "s"), "True or False"), ((0.7, "s"), "True or False")]
)
def test_a_wrong_outcome_is_a_warning(arguments, hint, client, caplog):
    outcome(*arguments)
    assert stats()["recorded"] == 0
    assert hint in caplog.text


def test_the_agent_is_never_guessed(client, provider, collector, caplog):
    announce(collector)
    instrument(provider.anthropic(), agent="support/research", url=collector.url)
    assert assignment(session="a", wait=60).arm == "treatment"
    instrument(provider.anthropic(), agent="billing", url=collector.url)
    assert assignment(session="b", wait=60).arm is None
    assert "pass agent=" in caplog.text
    assert assignment(session="b", agent="support").arm == "treatment"


def test_each_arm_has_its_tools_and_labels_its_own_session(client, collector, sent):
    # `printf 'trial\na' | sha256sum` begins with ae34, above the share, and that of b with 6ab7.
    announce(collector, share=0.5)
    arms = {session: assignment(session=session, wait=60) for session in "ab"}
    for session in "abc":
        with context(session=session):
            client.messages.create(**ASK)
    treated, control = arms["b"], arms["a"]
    assert (treated.arm, treated.apply(TOOLS)) == ("treatment", TRIED)
    assert (treated.defers("lookup", True), treated.defers("refund")) == (False, True)
    assert (control.arm, control.apply(TRIED)) == ("control", TRIED)
    assert (control.defers("refund"), control.defers("refund", True)) == (False, True)
    labels = {line["session"]: line.get("labels") for line in sent()}
    assert labels == {"c": None} | {session: {"experiment": "trial", "arm": arms[session].arm} for session in "ab"}
    assert collector.gets[0][0] == "/v1/assignments?agent=support"
    assert collector.gets[0][1]["Authorization"] == "Bearer in"


def test_a_treatment_makes_its_namespaces_and_loads_its_servers(client, collector):
    announce(collector, servers=["wiki"], namespaces={"rare": ["refund"]})
    tools = [{"type": "mcp", "server_label": "wiki", "defer_loading": True}, {"type": "function", "name": "refund"}]
    _, server, namespace = assignment(session="a", wait=60).apply(tools)
    assert server == {"type": "mcp", "server_label": "wiki"}
    assert (namespace["name"], namespace["tools"]) == ("rare", [tools[1] | {"defer_loading": True}])


def test_a_session_keeps_its_arm_when_the_experiment_stops(client, collector):
    announce(collector)
    assert assignment(session="old", wait=60).arm == "treatment"
    announce(collector, state=None)
    after_a_refresh(collector)
    assert assignment(session="old").apply(TOOLS) == TRIED
    assert (assignment(session="new").arm, assignment(session="new").apply(TOOLS)) == (None, TOOLS)
    announce(collector)
    after_a_refresh(collector)
    assert assignment(session="new").arm is None


def test_a_promoted_setup_is_for_every_session_and_unlabelled(client, collector, sent):
    announce(collector, share=0.0, state="promoted")
    with context(session="a"):
        assigned = assignment(wait=60)
        client.messages.create(**ASK)
    assert (assigned.arm, assigned.apply(TOOLS)) == (None, TRIED)
    assert "labels" not in sent()[0]


@pytest.mark.parametrize("failure", [http_answer(503), http_answer(200, b"<html>"), http_answer(200, b"{}"), b""])
def test_the_last_good_answer_lasts_a_bounded_time(failure, client, collector, monkeypatch):
    announce(collector)
    assignment(session="first", wait=60)
    collector.assignments = failure
    after_a_refresh(collector)
    assert assignment(session="soon").arm == "treatment"
    later = {"time": lambda: time.time() + 601, "monotonic": time.monotonic}
    monkeypatch.setattr(_feed, "time", type("Clock", (), later))
    assert assignment(session="late").apply(TOOLS) == TOOLS
    assert assignment(session="soon").arm == "treatment"


def test_a_collector_that_never_answers_holds_up_nothing_with_no_wait():
    with StubCollector(listening=False) as silent:
        silent._server.server_activate()  # connections are taken, and never read
        assigned = assignment(session="a", agent="support", url=silent.url, wait=0)
        assert _assignments.assignments._feeds
    assert (assigned.arm, assigned.apply(TOOLS), assigned.defers("refund")) == (None, TOOLS, False)


def test_only_the_most_recent_sessions_are_remembered(client, collector, monkeypatch):
    monkeypatch.setattr(_assignments, "MAX_SESSIONS", 2)
    announce(collector)
    for session in "abac":
        assignment(session=session, wait=60)
    assert [bool(_assignments.assignments.labels("support", session)) for session in "abc"] == [True, False, True]
