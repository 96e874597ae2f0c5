"""A setting takes effect everywhere, or toolpin says that it does not."""

import json
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from tests.reports.conftest import mailbox  # noqa: F401
from tests.reports.made_up import NOW, agent, result
from tests.support.scripted_traffic import Log, call, catalog
from toolpin.cli import app
from toolpin.run.unmatched import unmatched_agents, unmatched_teams, unmatched_tools
from toolpin.server.weekly import WeeklyReports
from toolpin.settings import Settings
from toolpin_exporter import apply

HOLD = {"hold_until": "2099-01-01", "hold_reason": "Audit freeze"}


@pytest.fixture(scope="module")
def traffic():
    return "\n".join(map(json.dumps, Log("support").sessions(24, catalog(40), [call("list_orders")]).entries))


def test_a_misspelt_agent_is_named_wherever_its_advice_is_given(traffic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.jsonl").write_text(traffic)
    (tmp_path / "toolpin.toml").write_text('[agents.Support]\nmust_pin = ["list_parts"]')
    CliRunner().invoke(app, ["import", "log.jsonl"])
    for command in (["analyze", "log.jsonl"], ["config", "--agent", "support"]):
        said = " ".join(CliRunner().invoke(app, command).output.split())
        assert "[agents.Support] in the settings matches no agent" in said and "Did you mean support?" in said


def test_only_names_that_match_nothing_are_named():
    names = ("support", "retired", "desk", "triag", "zzz")
    design = {"agent": "suport", "name": "trial", "share": 0.1}
    settings = Settings(agents={name: {} for name in names}, experiments=[design])
    shown = [agent("support"), agent("desk/explore")]

    def notes(whole):
        return unmatched_agents(settings, shown, lambda: ["retired", "triage"], whole)

    assert [note.partition(" in the settings")[0] for note in notes(True)] == [
        "support: The experiment trial of suport",
        "triage: [agents.triag]",
        "These settings match no agent, so they do nothing: [agents.zzz].",
    ]
    assert notes(False) == notes(True)[:1]


def test_a_misspelt_team_or_tool_is_named():
    settings = Settings(
        agents={"support": {"team": "care"}},
        team_report_to={"Care": [], "care": []},
        never_pin=["Refund", "reply", "x"],
    )
    (team,), (tool,) = unmatched_teams(settings), unmatched_tools(settings, [agent("support")])
    assert team.startswith("team_report_to.Care") and team.endswith("Did you mean care?")
    assert "never_pin names Refund" in tool and tool.endswith("Did you mean refund?")


def test_a_hold_added_after_the_report_was_made_reaches_the_mail_and_the_pages(client, mailbox):  # noqa: F811
    weekly = client.service.weekly = WeeklyReports(
        Settings(), client.service.store.documents, lambda since, until: result(agent("support"), until=until)
    )
    weekly.tick(NOW)
    assert "should change" in client.get("/reports").text

    mailbox.replies["gone@example.org"] = "550 No such user"
    to = {"care": [mailbox.url("ana@example.org,gone@example.org")]}
    weekly.reconfigure(Settings(agents={"support": {"team": "care", **HOLD}}, team_report_to=to))
    weekly.tick(NOW + timedelta(minutes=1))
    (mail,) = mailbox.messages
    assert "should change" not in mail["Subject"] and "on hold" in mail.get_body(["html"]).get_content().lower()
    assert b"Audit freeze" in next(mail.iter_attachments()).get_payload(decode=True)
    report = client.get("/report?format=json").json()
    (held,) = report["agents"]
    assert (report["todo"], held["worth_alerting"], held["verdict"]["hold"]["reason"]) == ([], False, "Audit freeze")
    assert "on hold until 2099-01-01" in held["configs"][0]["notes"][0]
    page = client.get("/reports").text
    assert "should change" not in page and "<b>gone@example.org</b> (code 550" in page


def test_a_hold_applies_to_the_last_result_before_any_new_analysis(open_client, traffic):
    first = open_client()
    first.post("/v1/exchanges", content=traffic)
    assert first.post("/v1/analyses").json()["agents"][0]["verdict"]["hold"] is None
    first.service.close()
    first.service.store.close()

    restarted = open_client(agents={"support": HOLD})
    assert restarted.get("/v1/recommendations").json()["agents"][0]["verdict"]["hold"]["reason"] == "Audit freeze"
    assert restarted.service.freshness.analyses == 0


def test_advice_on_hold_changes_no_tool_list(open_client):
    log = Log("support").sessions(30, catalog(120), [call("list_orders")])
    client = open_client()
    client.post("/v1/exchanges", content="\n".join(map(json.dumps, log.entries)))
    client.post("/v1/analyses")

    def applied(query=""):
        (entry,) = client.get(f"/v1/recommendations{query}").json()["agents"]
        (advice,) = (json.loads(each["snippet"]) for each in entry["configs"] if each["target"] == "json")
        return apply(catalog(120), advice)

    assert applied() != catalog(120)
    client.service.close()
    client.service.store.close()
    client = open_client(agents={"support": HOLD})
    assert applied() == applied("?fresh=true") == catalog(120)


def test_an_agent_that_leaves_its_team_leaves_the_teams_kept_report(client):
    teams = {name: {"team": "care"} for name in ("support", "triage")}
    made = [agent(name, team="care") for name in teams]
    weekly = client.service.weekly = WeeklyReports(
        Settings(agents=teams), client.service.store.documents, lambda since, until: result(*made, until=until)
    )
    weekly.tick(NOW)
    assert "support" in client.get("/report?team=care&format=json").text
    weekly.reconfigure(Settings(agents={"triage": teams["triage"]}))
    page = client.get("/report?team=care&format=json").text
    assert "triage" in page and "support" not in page
