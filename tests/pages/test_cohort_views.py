"""The cohort is what every view speaks of: its changes rank by their own gain, and its page is wholly its own."""

import csv
import io
import re
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.cli.test_short_answer import follow, shown
from tests.dashboards.test_advice_metrics import scrape_of
from tests.reports.made_up import NOW, agent, agent_of, cohort, result
from tests.reports.test_report_content import KEEP, both_formats, read, visible
from tests.support.command import toolpin, write_log
from tests.support.fleet import lines, sessions
from tests.support.scripted_traffic import catalog
from tests.support.server import Server
from toolpin.server.weekly_message import message
from toolpin.views.pages.agent_tabs import TABS
from toolpin.views.report import build_report, render
from toolpin.views.report.spreadsheet import write_csv
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.ranking import rank


def with_score(made, score):
    saving = made.weekly_saving
    return replace(made, weekly_saving=Saving(saving.cost_usd, None, None, saving.score.times(score)))


@pytest.fixture(scope="module")
def fleet():
    """The largest gain and the smallest are in later cohorts of one agent, and a retired model would gain most."""
    router = agent_of(
        cohort("router", verdict=KEEP, model="big"),
        with_score(cohort("router", model="tiny"), 1),
        with_score(cohort("router", model="small"), 9),
    )
    moved = agent_of(
        cohort("moved", verdict=KEEP, model="new"), with_score(cohort("moved", model="old", stopped=True), 99)
    )
    return result(*rank([moved, agent_of(with_score(cohort("plain"), 5)), router]))


def test_the_terminal_ranks_each_change_by_its_own_gain(fleet, capsys):
    rows = [re.split(r"\s{2,}", line.strip())[:2] for line in shown(capsys, *fleet.agents)[2:7]]
    assert rows == [
        ["router", "Turn on search for small"],
        ["plain", "Turn on search"],
        ["router", "Turn on search for tiny"],
        ["router", "Keep as is for big"],
        ["moved", "Keep as is for new"],
    ]
    assert shown(capsys, fleet.agents[0])[0].startswith("router on small: Turn on tool search")


@both_formats
def test_the_report_does_too_and_a_retired_model_does_not_speak_for_its_agent(fleet, kind):
    text = read(kind, fleet)
    todo = text.partition("What to do this week")[2].partition("Advice left out")[0]
    assert re.findall("small|plain|tiny|old", todo) == ["small", "plain", "tiny"]
    assert "2 of 3 agents should change" in text and "1 agent needs no change of setup" in text


def test_the_mail_links_each_change_to_its_cohort(fleet):
    text = message(build_report(fleet), False, False, "https://toolpin.example")
    assert re.findall(r"agent\?(\S+)", text)[:3] == [
        "name=router&cohort=small",
        "name=plain",
        "name=router&cohort=tiny",
    ]


def test_the_metrics_rank_cohorts(fleet):
    ranks = {each.labels["model"]: each.value for each in scrape_of(*fleet.agents).find("cohort_gain_rank")}
    assert ranks == {"small": 1, "claude-sonnet-4-6": 2, "tiny": 3, "old": 4}


def test_a_retired_models_fault_is_no_problem_to_fix():
    refused = Finding("all_deferred", "Requests were refused.", [], "Load one tool.")
    old = cohort(model="old", verdict=KEEP, stopped=True, findings=[refused], last_seen=NOW - timedelta(days=4))
    assert "What went wrong" not in read("md", result(agent_of(cohort(verdict=KEEP), old)))
    assert "What went wrong" in read("md", result(agent_of(cohort(verdict=KEEP), replace(old, stopped=False))))


def test_a_weeks_news_names_its_cohort():
    def router(**fields):
        return result(
            agent_of(
                cohort(verdict=KEEP, model="big", last_seen=fields.get("last_seen", NOW)),
                cohort(model="small", **fields),
            )
        )

    (change,) = build_report(router(findings=[], last_seen=NOW + timedelta(days=7)), router()).changes
    assert change.events == ["On small: No longer true: refund is large."]
    assert build_report(result(agent(model="new")), result(agent(model="old"))).changes[0].events == [
        "The model went from old to new."
    ]


def two_cohorts():
    """Production has few tools, keeps them and succeeds. Staging has many, should search, and fails."""
    production, staging = sessions("desk", 24, tools=catalog(4, tokens=80)).entries, sessions("desk", 22).entries
    for entry in staging:
        entry["session"] += "-staging"
        entry["response"]["id"] += "-staging"
    for entries, environment in ((production, "production"), (staging, "staging")):
        yield from (entry | {"labels": {"environment": environment}} for entry in entries)
        for session in {entry["session"] for entry in entries}:
            yield {"agent": "desk", "session": session, "outcome": {"success": environment == "production"}}


def test_a_second_cohorts_page_is_wholly_its_own(tmp_path):
    with Server(tmp_path) as server:
        server.post("/v1/exchanges", content=lines(two_cohorts())).raise_for_status()
        server.post("/v1/analyses").raise_for_status()
        server.post(
            "/v1/experiments", json={"agent": "desk", "name": "trial", "environment": "staging"}
        ).raise_for_status()
        server.post("/v1/analyses").raise_for_status()
        first_row = (
            server.get("/").text.partition('<table class="fleet">')[2].partition("<tbody>")[2].partition("</tr>")[0]
        )

        def every_tab(cohort):
            pages = (server.get("/agent", params={"name": "desk", "cohort": cohort, "section": tab}) for tab in TABS)
            return " ".join(visible(page.text).partition("Verdict")[2] for page in pages)

        lead, second = every_tab(""), every_tab("claude-sonnet-4-6 in staging")
        history = server.get("/v1/history?agent=desk&environment=staging").json()["history"]
    assert "in staging" in first_row and "Turn on search" in first_row
    assert "24 of 24" in lead and "trial" not in lead and "Turn on" not in lead
    assert "0 of 22" in second and "24 of" not in second and "Experiment trial" in second
    assert "Turn on tool search" in second and "Keep loading" not in second
    assert "This is for the sessions on claude-sonnet-4-6 in staging." in second
    assert {each["sessions"] for each in history} == {22}


def test_the_next_command_gives_the_config_of_the_cohort_that_should_change(tmp_path):
    answer = toolpin(tmp_path, "analyze", write_log(tmp_path / "log.jsonl", list(two_cohorts())).name)
    assert answer.stdout.startswith("desk on claude-sonnet-4-6 in staging: Turn on tool search")
    config = follow(tmp_path, answer)
    assert "defer_loading" in config.stdout and "This is for claude-sonnet-4-6 in staging." in config.stderr


def test_last_weeks_figures_are_the_same_cohorts_though_another_led():
    big, small = cohort(model="big", sessions=700), cohort(model="small", sessions=31)
    cheap = replace(small.strategies.current, cost_usd=small.strategies.current.cost_usd.times(0.1))
    small = replace(small, strategies=replace(small.strategies, current=cheap))
    report = build_report(result(agent_of(small, big)), result(agent_of(big, small)))
    (change,) = report.changes
    assert change.current_before == cheap and change.earlier(big).sessions == 700
    assert render(report, "md", True).count("Last week's report") == 2


def test_the_spreadsheet_has_a_row_for_each_cohort_that_should_change(fleet):
    write_csv(fleet, file := io.StringIO())
    rows = [(row["agent"], row["model"], row["change"]) for row in csv.DictReader(file.getvalue().splitlines())]
    assert rows[0] == ("router", "small", "True") and ("router", "tiny", "True") in rows
    assert "old" not in {model for _, model, _ in rows}
