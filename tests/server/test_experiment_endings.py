"""How an experiment ends, and what is remembered of it."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.experiments.traffic import TOOLS, as_assigned, labelled, lines, work
from tests.support.scripted_traffic import HOSTED_SEARCH, Log, Step, deferring
from toolpin.backend.local import LocalBackend
from toolpin.rollouts import stopping
from toolpin.run import pipeline

DESK = {"agent": "desk"}
FEW_TOOLS = TOOLS[:8]
ADVISED, CUSTOM = ["list_orders"], ["list_orders", "list_tickets"]


class Desk:
    """An agent that loads every tool, and is advised to search with `list_orders` pinned."""

    def __init__(self, client):
        self.client, self.log, self._sent = client, Log().sessions(22, FEW_TOOLS, work), 0
        self._send()

    def post(self, action="", **query):
        if not action:
            return self.client.post("/v1/experiments", json=DESK | query).json()
        return self.client.post(f"/v1/experiments/{action}", params=DESK | query).json()

    def try_pins(self, pins, treated, control, succeeds=lambda treated, n: None, name="trial", steps=work):
        share = treated / (treated + control)
        assert self.post(name=name, pins=pins, share=share)["state"] == "running"
        for n in range(treated + control):
            arm = "treatment" if int((n + 1) * share) > int(n * share) else "control"
            tools, done = (
                (deferring(FEW_TOOLS, pins, HOSTED_SEARCH), steps(n)) if arm == "treatment" else (FEW_TOOLS, work(n))
            )
            labelled(self.log, tools, done, succeeds(arm == "treatment", n), experiment=name, arm=arm)
        self._send(share)

    def run_with(self, pins, sessions):
        self.log.sessions(sessions, deferring(FEW_TOOLS, pins, HOSTED_SEARCH), work)
        for entry in self.log.entries[self._sent :]:
            del entry["timestamp"]
        self._send()

    def analyzed(self):
        return self.client.post("/v1/analyses").json()["agents"][0]

    @property
    def state(self):
        return self.client.get("/v1/experiments").json()["experiments"][0]["state"]

    def _send(self, share=0.5):
        new = Log()
        new.entries, self._sent = self.log.entries[self._sent :], len(self.log.entries)
        self.client.post("/v1/exchanges", content=lines(as_assigned(new, share))).raise_for_status()


@pytest.fixture
def desk(client):
    return Desk(client)


def spoils(treated, _):
    return not treated


def test_harm_stops_it_between_analyses_and_withdraws_the_advice(desk):
    desk.try_pins(ADVISED, 20, 16, spoils)
    assert desk.client.service.watch.look(28) and desk.state == "stopped"
    verdict = desk.analyzed()["verdict"]
    assert (verdict["change"], verdict["strategy"], verdict["current_strategy"]) == (False, "load_all", "load_all")
    assert verdict["summary"] == "The experiment trial did harm: success fell from 100% to 0%. Keep loading every tool."
    assert verdict["reasons"][0]["code"] == "experiment_harmed"
    assert "Experiment did harm</span></h1>" in desk.client.get("/agent?name=desk").text
    assert "No change is advised" in desk.post()["detail"]
    assert "was stopped, so nothing is changed" in desk.post("promote", name="trial", force=True)["detail"]


def test_refused_requests_stop_it_with_no_outcome_and_no_quiet_half_hour(desk):
    desk.try_pins(ADVISED, 24, 24, steps=lambda n: [Step(error="Generated refusal.")])
    assert desk.client.service.watch.look(28) and desk.state == "stopped"


def test_the_watch_analyses_only_an_agent_with_something_new(desk):
    desk.post()
    assert [desk.client.service.watch.look(28) for _ in range(2)] == [True, False]
    desk.client.post("/v1/outcomes", json={**DESK, "session": "s0", "outcome": {"success": False}}).raise_for_status()
    assert desk.client.service.watch.look(28)


def test_an_invalid_one_is_stopped_after_a_while(desk, monkeypatch):
    desk.try_pins(ADVISED, 24, 24, lambda treated, _: None if treated else True)
    later = time.time() + 1900  # sessions with no outcome have ended by then
    monkeypatch.setattr(pipeline, "time", type("Clock", (), {"time": lambda: later}))
    (found,) = desk.client.get("/v1/experiments/status", params=DESK).json()["experiments"]
    assert (found["status"], found["state"]) == ("invalid", "running")
    monkeypatch.setattr(stopping, "INVALID_FOR", timedelta(0))
    (found,) = desk.analyzed()["experiments"]
    assert (found["status"], found["state"], found["events"][-1]["automatic"]) == ("invalid", "stopped", True)


def test_a_treatment_on_most_sessions_is_not_the_agents_setup(desk):
    desk.try_pins(ADVISED, 27, 3)
    assert desk.analyzed()["verdict"]["current_strategy"] == "load_all"


def test_the_share_can_only_rise_and_only_the_named_one_is_promoted(desk):
    desk.post(name="first")
    desk.post("stop")
    desk.post(name="second")
    assert "can only be raised" in desk.post("share", share=0.05)["detail"]
    assert [event["share"] for event in desk.post("share", share=0.6)["events"]] == [0.1, 0.6]
    assert desk.client.get("/v1/assignments", params=DESK).json()["experiment"]["share"] == 0.6
    stale = {**DESK, "name": "first", "force": "true"}
    refused = desk.client.post("/experiment", data={**stale, "action": "promote"})
    assert (refused.status_code, "first of desk was stopped" in refused.text) == (400, True)
    # A second click on Stop finds its work done, and leaves the live experiment alone.
    assert desk.client.post("/experiment", data={**stale, "action": "stop"}, follow_redirects=False).status_code == 303
    assert "has not been shown to be better" in desk.post("promote", name="second")["detail"]
    assert desk.state == "running"
    assert desk.post("promote", name="second", force=True)["state"] == "promoted"


def test_a_winner_is_the_config_then_the_setup_and_its_result_lasts(open_client, monkeypatch):
    desk = Desk(open_client(max_success_drop=40))
    desk.try_pins(CUSTOM, 24, 24, lambda *_: True)
    assert desk.post("promote")["events"][-1]["status"] == "better"

    def config():
        return next(each["snippet"] for each in desk.analyzed()["configs"] if each["target"] == "json")

    before_any_session = config()
    desk.run_with(CUSTOM, 2)
    assert config() == before_any_session and "list_tickets" in before_any_session
    desk.post("stop")
    final = desk.analyzed()
    assert (final["verdict"]["change"], set(final["verdict"]["current_pins"])) == (False, {*CUSTOM})
    assert "Better, finished" in desk.client.get("/agent?name=desk").text

    service = desk.client.service
    service.prune(datetime.now(UTC))
    desk.run_with(CUSTOM, 1)
    service.rename_agent("desk", "counter")
    restarted = LocalBackend(service.store, service.settings)
    for month in range(2):
        later = time.time() + month * 30 * 86_400
        monkeypatch.setattr(pipeline, "time", type("Clock", (), {"time": lambda later=later: later}))
        (kept,) = restarted.experiments.status("counter").experiments
        assert (kept.status, kept.summary, kept.treatment.sessions) == (
            "better",
            final["experiments"][0]["summary"],
            24,
        )
    restarted.delete_agents(["counter"])
    assert LocalBackend(service.store, service.settings).experiments.listing().experiments == []


def test_a_promoted_setup_is_the_agents_own_before_any_session_has_run_it(desk):
    desk.try_pins(ADVISED, 6, 6)
    desk.post("promote", force=True)
    desk.post("stop")
    verdict = desk.analyzed()["verdict"]
    assert (verdict["change"], verdict["current_strategy"], verdict["current_pins"]) == (False, "search", ADVISED)
    desk.log.sessions(1, FEW_TOOLS, work)  # the setup was never put in the agent's code
    desk.run_with(ADVISED, 0)
    assert desk.analyzed()["verdict"]["current_strategy"] == "load_all"
