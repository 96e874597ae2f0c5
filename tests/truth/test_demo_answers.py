"""Each demo agent was built to need one answer, and toolpin has to reach it from the traffic alone."""

from datetime import UTC, datetime

import pytest

from toolpin.demo.fleet import fleet_exchanges
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy


@pytest.fixture(scope="module")
def fleet():
    result = documented(
        analyze_exchanges(fleet_exchanges(datetime(2026, 9, 1, tzinfo=UTC)), Policy(max_success_drop=10))
    )
    return {agent.agent: agent for agent in result.agents}


@pytest.mark.parametrize(
    ("agent", "current", "advised", "change"),
    [
        ("support-assistant", "load_all", "search", True),
        ("incident-responder", "search", "search", True),
        ("invoice-processor", "search", "load_all", True),
        ("code-reviewer", "search", "search", False),
        ("data-analyst", "search", "search", False),
        ("sales-researcher", "load_all", "load_all", False),
        ("onboarding-guide", "load_all", "unknown", False),
    ],
)
def test_each_agent_gets_its_verdict(fleet, agent, current, advised, change):
    verdict = fleet[agent].verdict
    assert (verdict.current_strategy, verdict.strategy, verdict.change) == (current, advised, change)


def test_pins_go_to_what_most_sessions_need(fleet):
    responder = fleet["incident-responder"]
    assert {"mcp__monitor__search_log", "mcp__office__create_message"} <= set(responder.verdict.pins)
    assert "mcp__monitor__get_dashboard" not in responder.verdict.pins


def test_the_switch_two_weeks_ago_is_seen_to_have_worked(fleet):
    assert fleet["data-analyst"].verification.status == "worked"


def test_one_experiment_wins_and_one_does_harm(fleet):
    found = {agent: each.experiments[0].status for agent, each in fleet.items() if each.experiments}
    assert found == {"support-assistant": "better", "code-reviewer": "harmful"}


def test_the_rewording_is_caught_and_is_the_only_harm(fleet):
    hurting = [(agent, change) for agent, each in fleet.items() for change in each.changes if change.hurts]
    assert [(agent, change.kind, change.tools) for agent, change in hurting] == [
        ("incident-responder", "tools_reworded", ["mcp__cluster__list_pod"])
    ]
