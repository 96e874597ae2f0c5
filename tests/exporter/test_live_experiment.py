"""The whole loop, with the real SDK, a mock provider and a real server."""

import time
from itertools import count

import pytest

from tests.support.provider_mock import Call, Turn
from tests.support.server import Server, wait_for
from toolpin_exporter import _feed, assignment, context, flush, instrument, outcome, stats

TOOLS = [
    {"name": f"tool_{n}", "description": f"Does the work of tool {n}. " * 60, "input_schema": {"type": "object"}}
    for n in range(25)
]
pytestmark = pytest.mark.integration
HELP = {"agent": "help"}


def model(request):
    """The planted harm: with tools deferred, the model does the work and then gets the answer wrong."""
    if len(request["messages"]) == 1:
        return Turn(calls=[Call("tool_0")])
    return Turn("Wrong." if any(tool.get("defer_loading") for tool in request["tools"]) else "Right.")


class Application:
    def __init__(self, provider, url):
        provider.model = model
        self.client = instrument(provider.anthropic(), agent="help", url=url, token="in")
        self.names = (f"session-{n}" for n in count())

    def serve(self, sessions):
        """Each session's arm, and whether it succeeded."""
        return [self._session(next(self.names)) for _ in range(sessions)]

    def arm_now(self):
        return assignment(next(self.names)).arm

    def _session(self, name):
        with context(session=name):
            assigned = assignment()
            request = {"model": "claude-sonnet-4-6", "max_tokens": 99, "tools": assigned.apply(TOOLS)}
            messages = [{"role": "user", "content": name}]
            (call,) = self.client.messages.create(**request, messages=messages).content
            result = {"type": "tool_result", "tool_use_id": call.id, "content": "ok"}
            messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
            right = self.client.messages.create(**request, messages=messages).content[0].text == "Right."
            outcome(right)
        return assigned.arm, right


@pytest.fixture
def running(provider, tmp_path, monkeypatch):
    """An application whose traffic has led to advice, which is now tried on half of its sessions."""
    monkeypatch.setattr(_feed, "REFRESH_SECONDS", 0.05)
    with Server(
        tmp_path / "server", ingest_token="in", read_token="out", admin_token="up", analysis_minutes=0.05
    ) as server:
        application = Application(provider, server.url)
        assert set(application.serve(22)) == {(None, True)}
        assert flush(60)
        started = server.cli("experiment", "start", "--agent=help", "--share=0.5", "--name=advice", "--url", server.url)
        assert "search, with tool_0 pinned" in started.stdout, started.stderr
        wait_for(application.arm_now)
        yield server, application


def assert_stops_by_itself(server, application, treated):
    assert flush(120)
    wait_for(lambda: application.arm_now() is None)
    assert set(application.serve(5)) == {(None, True)}
    (found,) = server.post("/v1/analyses").json()["agents"][0]["experiments"]
    assert (found["status"], found["state"], found["events"][-1]["automatic"]) == ("harmful", "stopped", True)
    assert [found["treatment"][key] for key in ("sessions", "ran_setup", "successes")] == [treated, treated, 0]
    assert (stats()["dropped"], stats()["rejected"]) == (0, 0)


def test_a_planted_harm_stops_the_experiment_and_new_sessions_are_back_on_the_control(running):
    server, application = running
    served = application.serve(36)
    assert set(served) - {(None, True)} == {("control", True), ("treatment", False)}
    assert_stops_by_itself(server, application, served.count(("treatment", False)))


def test_with_the_collector_killed_halfway_no_call_fails_or_waits(running, monkeypatch):
    server, application = running
    served = application.serve(8)
    server.kill()
    # These end while nothing answers, so none of their calls waited for the collector. The last answer still holds.
    served += application.serve(28)
    assert set(served[8:]) == {("control", True), ("treatment", False)} and stats()["queued"] > 0
    with monkeypatch.context() as later:
        clock = {"time": lambda: time.time() + 601, "monotonic": time.monotonic}
        later.setattr(_feed, "time", type("Clock", (), clock))
        assert set(application.serve(5)) == {(None, True)}
    server.start()
    wait_for(lambda: server.get("/v1/experiments", params=HELP).json()["experiments"][0]["state"] == "stopped")
    assert_stops_by_itself(server, application, served.count(("treatment", False)))
