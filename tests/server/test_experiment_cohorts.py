"""An experiment belongs to one model in one environment."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.experiments.traffic import TOOLS, as_assigned, labelled, lines, trial, work
from tests.support.scripted_traffic import MODEL, Log

OLD_MODEL = "claude-3-5-haiku-20241022"
DESK = {"agent": "desk"}


@pytest.fixture
def desk(client):
    client.log = Log()
    for model, environment, sessions in [(MODEL, "production", 22), (MODEL, "staging", 22), (OLD_MODEL, "staging", 3)]:
        for n in range(sessions):
            labelled(client.log, TOOLS[:8], work(n), model=model, environment=environment)
    client.post("/v1/exchanges", content=lines(client.log)).raise_for_status()
    return client


def start(client, **body):
    return client.post("/v1/experiments", json=DESK | body).json()


def told(client):
    return client.get("/v1/assignments", params=DESK).json()


def test_each_cohort_has_its_own_and_an_old_exporter_hears_of_none(desk):
    first, second = start(desk), start(desk, environment="staging", name="early")
    assert [(each["model"], each["environment"]) for each in (first, second)] == [
        (MODEL, "production"),
        (MODEL, "staging"),
    ]
    assert told(desk)["experiment"] is None
    assert [each["cohort"] for each in told(desk)["experiments"]] == [
        {"model": MODEL, "environment": environment, "other_models": ["claude-3-5-haiku"], "alone": False}
        for environment in ("staging", "production")
    ]
    assert "stop it first" in start(desk, environment="staging")["detail"]
    assert "choose one with --name" in desk.post("/v1/experiments/stop", params=DESK).json()["detail"]
    desk.post("/v1/experiments/stop", params=DESK | {"name": "early"}).raise_for_status()
    assert [each["name"] for each in told(desk)["experiments"]] == [first["name"]]


def test_a_treatment_that_cannot_work_or_changes_nothing_is_refused(desk):
    for body, cause in [
        ({"model": "claude-3-5-haiku", "pins": ["list_orders"]}, "cannot search. Tool search needs"),
        ({"model": OLD_MODEL}, "No change is advised"),
        ({"agent": "unseen", "model": OLD_MODEL, "pins": []}, "cannot search"),
        ({"strategy": "load_all"}, "loads the same tools"),
        ({"pins": [tool["name"] for tool in TOOLS[:8]]}, "loads the same tools"),
        ({"environment": "qa"}, "has no cohort in qa"),
    ]:
        assert cause in start(desk, **body)["detail"], body


def test_a_page_starts_in_its_own_cohort_and_only_that_cohort_is_measured(desk):
    desk.post("/v1/analyses")

    def page(environment):
        return desk.get("/agent", params={"name": "desk", "cohort": f"{MODEL} in {environment}"}).text

    form = page("staging").partition('action="experiment"')[2].partition("</form>")[0]
    fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form)) | {"percent": 50}
    assert "Promote to all sessions" in desk.post("/experiment", data=fields).text
    assert "Promote to all sessions" not in page("production")
    (started,) = desk.get("/v1/experiments").json()["experiments"]
    earlier = len(desk.log.entries)
    trial(started["name"], 16, lambda treated, _: not treated, log=desk.log, environment="production")
    trial(started["name"], 6, lambda *_: True, log=desk.log, environment="staging")
    del desk.log.entries[:earlier]
    desk.post("/v1/exchanges", content=lines(as_assigned(desk.log)))
    desk.post("/v1/analyses")
    labels = f'environment="staging",experiment="{started["name"]}",model="{MODEL}"'
    metrics = desk.get("/metrics").text
    assert f'toolpin_experiment_info{{agent="desk",{labels},state="running",status="measuring"}} 1' in metrics
    assert f'toolpin_experiment_sessions{{agent="desk",arm="treatment",{labels}}} 3' in metrics


def test_an_old_exporter_takes_part_until_the_agent_has_a_second_cohort(client):
    log = Log().sessions(3, TOOLS[:8], work)
    client.post("/v1/exchanges", content=lines(log))
    start(client, pins=["list_orders"], name="pins")
    client.post("/v1/experiments/promote", params=DESK | {"force": True})
    assert told(client)["experiment"]["name"] == "pins"
    log.clock = datetime.now(UTC) - timedelta(minutes=5)
    client.post("/v1/exchanges", content=lines(log.session(TOOLS[:8], work(0), OLD_MODEL)))
    assert client.service.watch.look(28)
    assert told(client)["experiment"] is None


def test_harm_in_staging_withdraws_the_same_advice_in_production(desk):
    start(desk, environment="staging", name="early", share=0.5)
    log = Log()
    log.entries = list(desk.log.entries)
    trial("early", 20, lambda treated, _: not treated, log=log, environment="staging")
    del log.entries[: len(desk.log.entries)]
    desk.post("/v1/exchanges", content=lines(as_assigned(log)))
    (agent,) = desk.post("/v1/analyses").json()["agents"]
    (production,) = (each for each in agent["cohorts"] if each["environment"] == "production")
    assert (production["verdict"]["change"], production["experiments"]) == (False, [])
    assert production["verdict"]["summary"].startswith("The experiment early did harm in staging")


def test_advice_on_hold_is_tried_only_by_name_and_a_mapped_id_reaches_exporters(open_client):
    client, log = open_client(hold_until=date(2999, 1, 1), models={"desk-prod": MODEL, "old": OLD_MODEL}), Log()
    for n in range(22):
        labelled(log, TOOLS[:8], work(n), model="desk-prod")
    client.post("/v1/exchanges", content=lines(log)).raise_for_status()
    assert "on hold until 2999-01-01" in start(client)["detail"]
    assert start(client, strategy="search")["model"] == MODEL
    assert told(client)["experiments"][0]["cohort"]["aliases"] == ["desk-prod"]
