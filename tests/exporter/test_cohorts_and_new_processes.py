"""Which sessions take part in an experiment, and what a process knows when it has just begun."""

import threading
import time

import pytest

from tests.support.assignments import (
    AFTER_SENDING,
    ALONE,
    HAIKU,
    MEMBERSHIP,
    ONE_OF_MANY,
    SONNET,
    announcing,
    experiment,
)
from tests.support.stub_collector import StubCollector, http_answer
from toolpin_exporter import _assignments, _feed, assignment, context, flush, instrument, record


@pytest.fixture(autouse=True)
def _pointed_at(collector, monkeypatch):
    monkeypatch.setenv("TOOLPIN_URL", collector.url)
    monkeypatch.setattr(_feed, "FIRST_WAIT_SECONDS", 60)  # a busy machine must not decide a test


def new_process():
    _assignments.assignments.close()


def test_only_a_session_that_is_shown_to_be_in_the_cohort_takes_part(collector):
    for cohort, model, environment, takes_part in MEMBERSHIP:
        new_process()
        collector.assignments = announcing(experiment(cohort))
        with context(session="s", labels={"environment": environment}):
            assigned = assignment(model=model)
        expected = ("treatment", True) if takes_part else (None, False)
        assert (assigned.arm, assigned.defers("b")) == expected, (cohort, model, environment)


@pytest.mark.parametrize(("requests", "takes_part"), AFTER_SENDING)
def test_a_session_that_names_no_cohort_is_held_to_what_its_process_has_sent(collector, requests, takes_part):
    collector.assignments = announcing(experiment(ALONE, "promoted"))
    for asked_for, answered_by, environment in requests:
        with context(labels={"environment": environment}):
            request = {"model": asked_for, "messages": [], "tools": [{"name": "b"}]}
            record(request, {"model": answered_by, "content": []}, agent="support")
    assert flush(60)
    assert assignment("next", agent="support").defers("b") == takes_part


def test_each_cohort_follows_its_own_experiment(collector):
    staging = experiment(ONE_OF_MANY | {"environment": "staging"}, "promoted", "earlier")
    collector.assignments = announcing(staging, experiment(ONE_OF_MANY))
    found = {}
    for environment in ("staging", "prod", "dev"):
        with context(session=environment, labels={"environment": environment}):
            found[environment] = (assignment(model=SONNET).experiment, assignment().defers("b"))
    assert found == {"staging": (None, True), "prod": ("trial", True), "dev": (None, False)}


def test_a_session_with_two_models_has_the_treatment_on_one(collector):
    collector.assignments = announcing(experiment(ONE_OF_MANY))
    with context(session="s", labels={"environment": "prod"}):
        assert [assignment(model=model).defers("b") for model in (HAIKU, SONNET) * 2] == [False, True] * 2


def test_the_environment_is_the_clients_unless_they_differ(provider, collector, caplog):
    collector.assignments = announcing(experiment(ONE_OF_MANY))
    instrument(provider.anthropic(), agent="support", labels={"environment": "prod"})
    assert assignment("one", model=SONNET).arm == "treatment"
    assert (assignment("unsaid").arm, "assignment(model=" in caplog.text) == (None, True)
    instrument(provider.anthropic(), agent="support", labels={"environment": "staging"})
    assert (assignment("two", model=SONNET).arm, "differ in environment" in caplog.text) == (None, True)


def test_the_first_call_waits_so_a_resumed_session_keeps_its_arm(collector):
    collector.assignments = announcing(experiment())
    for _ in range(2):
        new_process()
        assert assignment("resumed").arm == "treatment"


def test_a_silent_collector_is_waited_for_once(monkeypatch):
    monkeypatch.setattr(_feed, "FIRST_WAIT_SECONDS", 0.2)
    waits, wait, caller = [], threading.Condition.wait, threading.current_thread()

    def noting(self, timeout=None):
        if timeout and threading.current_thread() is caller:
            waits.append(timeout)
        return wait(self, timeout)

    with StubCollector(listening=False) as silent:
        silent._server.server_activate()  # connections are taken, and never read
        monkeypatch.setattr(threading.Condition, "wait", noting)
        arms = [assignment(session, agent=agent, url=silent.url).arm for agent in "ab" for session in "xyz"]
    assert arms == [None] * 6
    assert len(waits) <= 1 and sum(waits) <= 0.2


def test_a_process_that_thaws_asks_again(collector, monkeypatch):
    collector.assignments = announcing()
    assert assignment("before").arm is None
    collector.assignments = announcing(experiment())
    later = {"time": lambda: time.time() + 3600, "monotonic": time.monotonic}
    monkeypatch.setattr(_feed, "time", type("Clock", (), later))
    assert assignment("after").arm == "treatment"


def test_a_promoted_setup_outlasts_the_collector_and_the_process_until_it_is_stopped(collector, monkeypatch):
    collector.assignments = announcing(experiment(state="promoted"))
    assert assignment("first").defers("b")
    collector.assignments = http_answer(503)
    later = {"time": lambda: time.time() + 30 * 86_400, "monotonic": time.monotonic}
    monkeypatch.setattr(_feed, "time", type("Clock", (), later))
    assert assignment("a month later").defers("b")
    deferred = []
    for answer in (http_answer(503), announcing(), http_answer(503)):
        new_process()
        collector.assignments = answer
        deferred.append(assignment("s").defers("b"))
    assert deferred == [True, False, False]


def test_a_cache_that_cannot_be_written_loses_nothing(collector, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    collector.assignments = announcing(experiment(state="promoted"))
    assert assignment("s").defers("b")


def test_no_token_goes_through_a_proxy(collector, monkeypatch):
    collector.assignments = announcing(experiment())
    with StubCollector() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert assignment("s", token="secret").arm == "treatment"
        record({"model": SONNET, "messages": []}, {"type": "message"}, url=collector.url, token="secret")
        assert flush(60)
    assert (proxy.gets, proxy.posts, len(collector.lines)) == ([], [], 1)
