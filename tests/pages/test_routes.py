"""The pages, as far as no browser is needed. tests/integration/pages has the rest."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.fleet import AWKWARD_AGENT, AWKWARD_TEAM, SETTINGS, fleet_lines
from tests.support.server import Server, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    calendar = {"report_day": "thu", "report_hour": 23, "report_timezone": "Pacific/Kiritimati"}
    server = Server(tmp_path_factory.mktemp("pages"), read_token="r", admin_token="admin-token", **SETTINGS, **calendar)
    (server.folder / "fleet.jsonl").write_text(fleet_lines())
    assert server.cli("import", "fleet.jsonl").returncode == 0
    with server:
        server.post("/v1/analyses").raise_for_status()
        wait_for(lambda: "Made the report" in server.log)
        yield server


@pytest.mark.parametrize("route", ["/?team=<x>", "/agent?name=<x>", "/report?week=2001-01-01", "/report?team=<x>"])
def test_what_does_not_exist_gets_a_page_that_says_so(server, route):
    answer = server.get(route)
    assert (answer.status_code, "Not found" in answer.text, "<x>" in answer.text) == (404, True, False)


def test_a_kept_report_comes_in_every_format(server):
    assert server.get("/report?format=md").text.startswith("# Tool report, week of")
    report = server.get("/report", params={"format": "json", "team": AWKWARD_TEAM}).json()
    assert [agent["agent"] for agent in report["agents"]] == [AWKWARD_AGENT]


def test_the_command_takes_the_week_from_the_servers_calendar(server):
    day = datetime.now(UTC).date() - timedelta(days=9)
    own_calendar = {"report_day": "mon", "report_hour": 8, "report_timezone": "UTC"}
    done = server.cli("report", "--url", server.url, "--week", day, "--team", AWKWARD_TEAM, "--json", **own_calendar)
    report = json.loads(done.stdout)
    thursday = day - timedelta(days=(day.weekday() - 3) % 7)
    assert (report["week"], report["until"]) == (str(thursday), f"{thursday + timedelta(days=7)}T09:00:00Z")
    assert [agent["agent"] for agent in report["agents"]] == [AWKWARD_AGENT]


@pytest.mark.parametrize("foreign", [{"Origin": "https://other.example"}, {"Sec-Fetch-Site": "cross-site"}])
def test_another_sites_form_is_refused_although_the_browser_knows_the_password(server, foreign):
    def post(action, headers):
        order = {"agent": "desk", "action": action}
        return server.client.post(f"{server.url}/experiment", data=order, headers=headers, auth=("", "admin-token"))

    assert post("start", foreign).status_code == 403
    assert server.get("/v1/assignments?agent=desk").json()["experiment"] is None
    assert [post(action, {"Origin": server.url}).status_code for action in ("start", "stop")] == [303, 303]
