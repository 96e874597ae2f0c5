import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from tests.reports.made_up import AWKWARD_AGENT
from toolpin.cli import app


@pytest.fixture
def report(store, monkeypatch):
    monkeypatch.chdir(store.parent)
    (store.parent / "toolpin.toml").write_text('[agents.incident-responder]\nteam = "platform"\n')
    return lambda *arguments: CliRunner().invoke(app, ["report", *arguments])


def test_with_no_flags_it_writes_html_and_says_where(report, store):
    assert report().stdout == "Wrote toolpin-report.html\n"
    html = (store.parent / "toolpin-report.html").read_text("utf-8")
    assert "What to do this week" in html and html.count("Since last week") == 3


def test_a_past_week_ends_when_its_report_was_due(report):
    today = datetime.now(UTC).date()
    monday = today - timedelta(days=today.weekday() + 14)
    past = json.loads(report("--week", str(monday + timedelta(days=3)), "--json").stdout)
    assert (past["week"], past["until"]) == (str(monday), f"{monday + timedelta(days=7)}T08:00:00Z")
    assert AWKWARD_AGENT in [agent["agent"] for agent in past["agents"]]
    assert all(agent["last_seen"] < past["until"] for agent in past["agents"])


def test_one_team_as_markdown(report):
    text = report("--team", "platform", "--format", "md").stdout
    assert text.startswith("# Tool report for platform")
    assert "incident-responder" in text and "onboarding-guide" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--week", "2020-W05"], "no traffic in the 28 days to 2020-02-03"),
        (["--week", "2999-01-01"], "has not begun"),
        (["--agent", "nobody"], "no traffic from 'nobody'"),
        (["-o", "report.pdf"], "end it in .html, .md or .json"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(report, arguments, message):
    assert message in str(report(*arguments).exception)


@pytest.mark.parametrize("arguments", [["--week", "last"], ["--week", "0001-01-01"], ["--json", "--format", "md"]])
def test_wrong_usage(report, arguments):
    assert report(*arguments).exit_code == 2
