"""Changes in the short answer, the timeline, the report, the mail and the metrics."""

import re
from collections import defaultdict
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.cli.test_short_answer import shown
from tests.reports import made_up
from tests.reports.test_report_content import both_formats, read
from tests.support.eventful import PINS, RARE_TOOL, Eventful
from tests.support.monitoring import Scrape
from toolpin.run.pipeline import analyze_exchanges
from toolpin.server.weekly_message import message
from toolpin.views.blocks import Timeline
from toolpin.views.report import build_report, render
from toolpin.views.sections.changes import timeline
from toolpin.views.subjects import Subject
from toolpin_analysis.comparison.changes.journal import Account
from toolpin_analysis.model.changes import Harm
from toolpin_analysis.model.policy import AgentPolicy, Policy
from toolpin_analysis.replay.days import MOST_DAYS
from toolpin_dashboards.metrics import Metrics

REWORDED = "<b>Enumerates</b> | purchase records."


@pytest.fixture(scope="module")
def traffic():
    """In `desk`, production gains from pins while staging drops them. In `shop`, a rewording hides a tool."""
    live = Eventful(1, 8, 25, environment="production", tail=0.2, success=None).days(4).days(4, pins=PINS)
    staged = Eventful(2, 8, 25, environment="staging", tail=0.2, success=None, pins=PINS).days(4).days(4, pins=None)
    shop = Eventful(3, 12, 25, "shop", pins=PINS[:1], rare_use=0.7).days(6).days(6, description=REWORDED, rare_use=0)
    return live.entries + staged.entries + shop.entries


@pytest.fixture(scope="module")
def fleet(traffic):
    return analyze_exchanges(traffic, Policy(agents={"desk": AgentPolicy(team="care")}))


def scrape_of(result):
    metrics = Metrics()
    metrics.show(result)
    return Scrape.of(metrics)


def test_each_day_has_the_sessions_cost_and_success_of_the_log(traffic, fleet):
    days = defaultdict(lambda: {"usd": 0, "outcomes": []})
    for entry in (each for each in traffic if each["agent"] == "shop"):
        own, usage = days[entry["timestamp"][:10]], entry.get("response", {}).get("usage")
        if usage:
            own["usd"] += usage["input_tokens"] * 3e-6 + usage["output_tokens"] * 15e-6
        if "outcome" in entry:
            own["outcomes"].append(entry["outcome"]["success"])
    found = fleet.named("shop")[0].lead.days
    assert [str(each.day) for each in found] == list(days)
    for each, own in zip(found, days.values(), strict=True):
        sessions = len(own["outcomes"])
        expected = (sessions, own["usd"] / sessions, sum(own["outcomes"]) / sessions)
        assert (each.sessions, each.cost_usd, each.success_ratio) == pytest.approx(expected, rel=1e-3)


def test_a_day_on_which_every_request_was_refused_has_no_cost():
    agent = Eventful(days_ago=2, a_day=5, errors=0).days(1)
    served = len(agent.entries)
    refusals = [each for each in agent.days(1, errors=1).entries[served:] if "status" in each]
    [found] = analyze_exchanges(agent.entries[:served] + refusals).agents
    assert [each.cost_usd is None for each in found.lead.days] == [False, True]


def test_only_the_latest_days_are_kept():
    [agent] = analyze_exchanges(Eventful(days_ago=100, a_day=1).days(100).entries).agents
    assert len(agent.lead.days) == MOST_DAYS and agent.lead.days[-1].day == agent.last_seen.date()


@both_formats
def test_the_report_has_harm_first_then_a_row_for_each_change_and_the_savings(fleet, kind):
    text = read(kind, fleet, details=False).partition("Details:")[0]
    assert "1 agent does its job worse and 1 change made things worse" in text
    wrong, _, rest = text.partition("What went wrong")[2].partition("What changed")
    assert wrong.index(f"use of {RARE_TOOL} fell") < wrong.index("staging")
    rows, _, saved = rest.partition("Saved so far")
    assert re.findall("Worked|Worse", rows).count("Worse") == 2
    assert re.search(r"\$0\.0\d+ less a session \(\S+%\)\. Worked\.? \$0\.0\d+ less", rows)
    assert "Team care" in saved and "The bill since" in saved


def test_the_short_report_leaves_the_details_out_and_links_to_the_change(fleet):
    [harm] = fleet.named("shop")[0].changes
    short = render(build_report(fleet), "md", server="https://toolpin.example/")
    link = f"https://toolpin.example/agent?name=shop&section=changes#change-{harm.id}"
    assert link in short and "Timeline" not in short and "```" not in short
    assert link in message(build_report(fleet), False, False, "https://toolpin.example")


@both_formats
def test_the_details_have_both_descriptions_as_text(fleet, kind):
    assert f"{RARE_TOOL} Lists the orders of a customer. {REWORDED}" in read(kind, fleet)


def test_the_short_answer_names_a_worse_cohort_beside_a_lead_that_gained(fleet, capsys):
    [desk] = fleet.named("desk")
    held = [replace(each, verdict=replace(each.verdict, change=False), saving=None) for each in desk.cohorts]
    answer = " ".join(" ".join(shown(capsys, replace(desk, cohorts=held))).split())
    assert re.search(r"Worse On .* to loading every tool: worse .* That is on \S+ in staging", answer)


def test_the_metrics_tell_the_cohorts_apart(fleet):
    scrape, [desk] = scrape_of(fleet), fleet.named("desk")
    statuses = {each.labels["environment"]: each.labels["status"] for each in scrape.find("cohort_verification_info")}
    assert statuses == {"production": "worked", "staging": "worse"}
    assert [each.labels["environment"] for each in scrape.find("change_worse") if each.value] == ["staging"]
    assert [each.labels["agent"] for each in scrape.find("change_hurt")] == ["shop"]
    saved = {each.labels["environment"]: each.value for each in scrape.find("cohort_saved_usd", bound="value")}
    assert saved["production"] > 0 > saved["staging"]
    for name in ("saved_usd", "team_saved_usd", "fleet_saved_usd"):
        assert scrape.value(name, bound="value") == pytest.approx(sum(saved.values()), abs=1e-5)
    assert scrape.value("team_bill_usd", team="care") == desk.bill_usd < scrape.value("fleet_bill_usd")


def test_a_worse_setup_that_was_rolled_back_does_not_alert():
    undone = replace(made_up.worked(), status="worse", rolled_back_at=made_up.NOW)
    assert not scrape_of(made_up.result(made_up.agent(changes=[undone], verification=undone))).value("change_worse")


def test_a_year_of_changes_keeps_every_view_bounded_and_the_harm_in_sight():
    def release(age):
        harms = [Harm(code="success", before=95, before_of=100, after=60, after_of=100)] if age == 80 else []
        status = "worse" if harms else "worked" if age % 5 else "no_effect"
        at = made_up.NOW - timedelta(days=age)
        return replace(made_up.worked(), id=f"r{age}", at=at, kind="release", release=age, status=status, harms=harms)

    keys = Account(list(map(release, range(365))), [], made_up.NOW.timestamp()).keys()
    agent = made_up.agent(**keys)
    [shown] = [block for block in timeline(Subject(agent, agent.lead)).blocks if isinstance(block, Timeline)]
    assert len(shown.items) <= 25 and "change-r80" in [each.anchor for each in shown.items]
    assert render(build_report(made_up.result(agent)), "md").count("| **support**") == 10
    scrape = scrape_of(made_up.result(agent))
    assert len(scrape.find("change_info")) == 10 and scrape.find("change_timestamp_seconds", change="r80")
