"""Live experiments: their state, their routes and their command."""

import pytest

from tests.experiments.traffic import TOOLS, as_assigned, lines, trial, work
from tests.support.command import json_of
from tests.support.scripted_traffic import Log
from tests.support.server import Server

DESK = {"agent": "desk"}


@pytest.fixture
def desk(client):
    client.log = Log().sessions(24, TOOLS, work)
    client.post("/v1/exchanges", content=lines(client.log)).raise_for_status()
    return client


def assigned(client):
    return client.get("/v1/assignments", params=DESK).json()["experiment"]


def shown(client):
    return client.get("/v1/recommendations").json()["agents"][0]["experiments"]


def test_the_advice_is_tried_promoted_and_stopped(desk):
    desk.post("/v1/analyses")
    assert desk.get("/v1/assignments", params=DESK).json() == {**DESK, "max_age_seconds": 600, "experiment": None}
    desk.post("/v1/experiments", json={**DESK, "name": "pins", "share": 0.5}).raise_for_status()
    assert assigned(desk) == {
        "name": "pins",
        "state": "running",
        "share": 0.5,
        "control": {"strategy": "load_all", "pins": []},
        "treatment": {"strategy": "search", "pins": ["list_orders"]},
    }
    assert [(each["name"], each["state"], each["status"]) for each in shown(desk)] == [("pins", "running", "measuring")]

    desk.post("/v1/exchanges", content=lines(as_assigned(trial("pins", log=desk.log))))
    promoted = desk.post("/v1/experiments/promote", params=DESK).json()
    assert assigned(desk)["state"] == "promoted"
    assert promoted["events"][-1]["reason"].startswith("Better")
    desk.post("/v1/experiments/stop", params=DESK).raise_for_status()
    assert assigned(desk) is None
    assert [event["state"] for event in shown(desk)[0]["events"]] == ["running", "promoted", "stopped"]
    again = desk.post("/v1/experiments", json={**DESK, "name": "pins", "pins": []})
    assert "choose another name" in again.json()["detail"]


@pytest.mark.parametrize("route", ["/v1/analyses", "/v1/experiments/promote"])
def test_a_harmful_experiment_stops_by_itself_and_cannot_be_promoted(desk, route):
    desk.post("/v1/experiments", json={**DESK, "name": "pins", "share": 0.5})
    desk.post(
        "/v1/exchanges", content=lines(as_assigned(trial("pins", 40, lambda treated, _: not treated, log=desk.log)))
    )
    desk.post(route, params=DESK)
    assert assigned(desk) is None
    (found,) = shown(desk)
    assert (found["status"], found["state"], found["events"][-1]["automatic"]) == ("harmful", "stopped", True)
    assert "success fell from 100% to 0%" in found["events"][-1]["reason"]


def test_one_that_is_stopped_early_asks_for_no_more_sessions(desk):
    desk.post("/v1/experiments", json={**DESK, "name": "pins", "share": 0.5})
    desk.post("/v1/exchanges", content=lines(as_assigned(trial("pins", 16, log=desk.log))))
    assert "It needs at least" in shown(desk)[0]["summary"]
    desk.post("/v1/experiments/stop", params=DESK)
    (found,) = shown(desk)
    assert found["summary"].startswith("Ended undecided") and "It needs" not in found["summary"]


def test_a_request_that_cannot_be_followed_is_refused_with_its_cause(desk):
    for body, cause in [
        ({"share": 10}, "between 0 and 1"),
        ({"share": "half"}, "$.share"),
        ({"pin": ["list_orders"]}, "unknown field `pin`"),
        ({"name": "a\nb"}, "letters, digits"),
        ({"pins": ["list_order"]}, "did you mean list_orders?"),
        ({"pins": ["list_orders"], "strategy": "load_all"}, "takes no pins"),
        ({"agent": "nobody"}, "no traffic from nobody"),
    ]:
        answer = desk.post("/v1/experiments", json=DESK | body)
        assert answer.status_code in (400, 422) and cause in answer.json()["detail"], body
    assert desk.get("/v1/experiments").json()["experiments"] == []
    assert "no running experiment" in desk.post("/v1/experiments/stop", params=DESK).json()["detail"]
    desk.post("/v1/experiments", json=DESK).raise_for_status()
    assert "stop it first" in desk.post("/v1/experiments", json=DESK).json()["detail"]


def test_a_server_that_only_collects_assigns_nothing(open_client):
    answer = open_client(collect_only=True).get("/v1/assignments", params=DESK)
    assert (answer.status_code, "only collects" in answer.json()["detail"]) == (400, True)


def test_the_command_and_a_state_that_survives_a_kill(tmp_path):
    with Server(tmp_path) as server:
        here = ("--agent", "desk", "--url", server.url)
        server.post("/v1/exchanges", content=lines(Log().sessions(24, TOOLS, work)))
        started = server.cli("experiment", "start", *here, "--share", "25%", "--pin", "list_orders,list_parts")
        assert (
            "25% of new sessions on claude-sonnet-4-6 search, with list_orders and list_parts pinned" in started.stdout
        )
        assert started.stdout.endswith(f"Next: toolpin experiment status --agent desk --url {server.url}\n")
        server.kill()
        server.start()
        assert assigned(server)["treatment"]["pins"] == ["list_orders", "list_parts"]
        assert "no session carries" in server.cli("experiment", "status", *here).stdout
        assert json_of(server.cli("experiment", "stop", *here, "--json"))["state"] == "stopped"
    assert "stopped" in server.cli("experiment", "list").stdout
