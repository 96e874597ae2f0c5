"""A real Prometheus scrapes a real server that holds the demo fleet."""

import json
import math
import re
import time
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from tests.support.monitoring import PROJECT, Scrape, dashboards, interpolate, lint, panels, prometheus, rules
from tests.support.server import Server, wait_for
from toolpin.demo.fleet import TEAMS, fleet_exchanges, live_exchanges

HELD = "invoice-processor"
SEEDS = count(100)


def send(server, entries):
    lines = [json.dumps(each | {"labels": {"environment": "production", **each.get("labels", {})}}) for each in entries]
    bodies = ["\n".join(lines[start : start + 1000]) for start in range(0, len(lines), 1000)]
    return sum(server.post("/v1/exchanges", content=body).raise_for_status().json()["accepted"] for body in bodies)


def send_live(server, rounds):
    return send(server, [entry for _ in range(rounds) for entry in live_exchanges(datetime.now(UTC), next(SEEDS))])


def scrape(server):
    return Scrape(server.get("/metrics").raise_for_status().text)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    agents = {name: {"team": team, "min_weekly_gain": 0} for name, team in TEAMS.items() if name != "onboarding-guide"}
    agents[HELD] |= {"hold_until": "2099-01-01", "hold_reason": "Year-end freeze"}
    settings = {"read_token": "r", "ingest_token": "i", "admin_token": "a", "public_url": "https://toolpin.example"}
    with Server(tmp_path_factory.mktemp("server"), **settings, agents=agents) as server:
        tried = {"agent": "support-assistant", "name": "pin-five-tools", "share": 1 / 3, "pins": []}
        server.post("/v1/experiments", json=tried).raise_for_status()
        send(server, fleet_exchanges(datetime.now(UTC) - timedelta(minutes=20)))
        server.kill()
        server.start()  # a server analyses at its start, and makes last week's report
        for finished in ("analysis_duration_seconds", "last_report_timestamp_seconds"):
            wait_for(lambda finished=finished: f"\ntoolpin_{finished} " in server.get("/metrics").text, seconds=300)
        server.result = server.get("/v1/recommendations").raise_for_status().json()
        yield server


@pytest.fixture(scope="module")
def api(program, tmp_path_factory, server):
    """Prometheus, once it has seen the live counters rise."""
    with prometheus(program("prometheus"), tmp_path_factory.mktemp("prometheus"), server) as api:
        sent = sum(sample.value for sample in scrape(server).find("requests_total"))
        for _ in range(2):
            sent += send_live(server, 15)
            wait_for(lambda sent=sent: values(api, "sum(toolpin_requests_total)") == [sent])
        wait_for(lambda: values(api, 'ALERTS{alertname="ToolpinSwitchAdvised"}'))
        yield api


def values(api, query):
    numbers = [float(series["value"][1]) for series in api("query", query=query)["result"]]
    return [number for number in numbers if math.isfinite(number)]


def labels(api, query, label):
    return {series["metric"].get(label) for series in api("query", query=query)["result"]}


def test_promtool_finds_nothing_wrong_with_a_full_scrape(program, server, api):
    assert lint(program("promtool"), scrape(server).text) is None


def test_the_metrics_agree_with_the_verdicts(server, api):
    verdicts = {agent["agent"]: agent["verdict"] for agent in server.result["agents"]}
    switching = {name for name, v in verdicts.items() if v["change"] and v["strategy"] != v["current_strategy"]}
    assert labels(api, "toolpin_switch_recommended == 1", "agent") == switching >= {HELD, "support-assistant"}
    assert labels(api, "toolpin_switch_recommended == 0", "agent") == set(verdicts) - switching


def test_alerts_carry_the_team_and_respect_a_hold(api):
    alerts = 'ALERTS{alertname="ToolpinSwitchAdvised"}'
    assert "customer-care" in labels(api, alerts, "team")
    assert HELD not in labels(api, alerts, "agent")
    wait_for(lambda: all(rule["health"] == "ok" for group in api("rules")["groups"] for rule in group["rules"]))


def test_the_rules_use_only_metrics_that_are_served(server, api):
    used = {name for rule in rules() for name in re.findall(r"toolpin_\w+", rule["expr"])}
    assert used <= {sample.name for sample in scrape(server).samples}


def test_the_docs_list_exactly_the_metrics_served(server, api):
    documented = set(re.findall(r"`(toolpin_\w+)`", (PROJECT / "docs/monitoring.md").read_text()))
    assert set(re.findall(r"^# TYPE (toolpin_\w+)", scrape(server).text, re.MULTILINE)) == documented


@pytest.mark.parametrize("name", dashboards())
def test_every_query_of_every_panel_returns_data(api, name):
    """On the Agent dashboard, for some agent: one that loads every tool has no search times."""

    def has_data(target, agent):
        query = interpolate(target["expr"], agent=agent, __rate_interval="10m")
        if target["instant"]:
            return bool(values(api, query))
        found = api("query_range", query=query, start=time.time() - 5, end=time.time(), step=1)["result"]
        return any(math.isfinite(float(value)) for series in found for _, value in series["values"])

    targets = [(panel["title"], target) for panel in panels(dashboards()[name]) for target in panel["targets"]]
    assert [(title, t["refId"]) for title, t in targets if not any(has_data(t, agent) for agent in TEAMS)] == []


def test_every_table_column_is_among_what_its_queries_return(api):
    for table in (panel for board in dashboards().values() for panel in panels(board) if panel["type"] == "table"):
        queries = [interpolate(target["expr"], agent=agent) for target in table["targets"] for agent in TEAMS]
        returned = {
            label for query in set(queries) for row in api("query", query=query)["result"] for label in row["metric"]
        }
        columns = table["transformations"][-1]["options"]["includeByName"]
        assert {column for column in columns if not column.startswith("Value")} == returned, table["title"]


def test_variables_have_choices_and_the_team_filter_narrows(api):
    for board in dashboards().values():
        for variable in board["templating"]["list"][1:]:
            source, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            assert labels(api, interpolate(source), label) - {None}, variable["name"]
    [table] = [panel for panel in panels(dashboards()["fleet"]) if panel["title"] == "All agents"]
    query = table["targets"][0]["expr"]
    assert labels(api, interpolate(query), "agent") == set(TEAMS)
    assert labels(api, interpolate(query, team="platform"), "agent") == {"incident-responder", "code-reviewer"}
