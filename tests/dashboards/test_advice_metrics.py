import time
from datetime import UTC, date, datetime

import pytest
from msgspec.structs import replace

from tests.reports.made_up import agent_of
from tests.support.monitoring import Scrape, lint
from toolpin_analysis.model.activity import Activity
from toolpin_analysis.model.advice import Guidance, Hold, Saving, SetupFigures, Strategies, Verdict
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.result import CohortResult, Result
from toolpin_analysis.model.usage import SearchUse, Tokens, ToolUse
from toolpin_collector.records import Call, Record
from toolpin_dashboards.metrics import Metrics

NOW = datetime(2026, 12, 1, tzinfo=UTC)
UNKNOWN = SetupFigures(None, None, None, None, None)


def agent(*arguments, **fields):
    return agent_of(cohort(*arguments, **fields))


def cohort(name="a", strategy="unknown", current="load_all", change=False, **fields):
    """A cohort of which as little as possible is known. `fields` go to the verdict or to the result."""
    verdict = Verdict(strategy, change, [], None, [], "", current, [], None, None, None)
    of_verdict = {key: fields.pop(key) for key in list(fields) if key in verdict.__struct_fields__}
    nothing = dict.fromkeys(["team", "provider", "api", "model", "saving", "weekly_saving"])
    bare = CohortResult(
        agent=name,
        host="api",
        first_seen=NOW,
        last_seen=NOW,
        sessions=4,
        requests=9,
        replayed_sessions=4,
        tokens=Tokens(None, None, None, None),
        tools=[],
        most_used=[],
        search=SearchUse(0, 0, 0, None, None, 0),
        strategies=Strategies(UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN),
        guidance=Guidance("search", []),
        verdict=replace(verdict, **of_verdict),
        worth_alerting=False,
        curve=[],
        activity=Activity(),
        **nothing,
    )
    return replace(bare, **fields)


def tool(name, calls=1, deferred=False, in_catalog=True):
    return ToolUse(name, calls, min(calls, 3), None, None, deferred, in_catalog, "function", "tool", None, None)


def scrape_of(*agents, metrics=None):
    metrics = metrics or Metrics()
    metrics.show(Result(analyzed_at=NOW, agents=list(agents)))
    return Scrape.of(metrics)


def pins(scrape):
    return {(s.labels["setup"], s.labels["unit"], s.labels["name"]) for s in scrape.find("pin_info")}


def test_unknown_figures_have_no_series():
    names = {sample.name.removeprefix("toolpin_") for sample in scrape_of(agent()).samples if "agent" in sample.labels}
    of_cohort = {"cohort_info", "cohort_sessions", "cohort_change_recommended", "cohort_change_worth_alerting"}
    advice = {"switch_recommended", "pin_change_recommended", "change_worth_alerting"}
    assert names == {"agent_info", "strategy_info", "sessions", *advice, *of_cohort}


@pytest.mark.parametrize(
    ("current", "strategy", "change", "switch", "repin"),
    [
        ("load_all", "search", True, 1, 0),
        ("search", "load_all", True, 1, 0),
        ("search", "search", True, 0, 1),
        ("search", "search", False, 0, 0),
        ("load_all", "unknown", False, 0, 0),
    ],
)
def test_a_switch_is_told_from_a_change_of_pins(current, strategy, change, switch, repin):
    scrape = scrape_of(agent(strategy=strategy, current=current, change=change))
    assert scrape.value("switch_recommended", agent="a") == switch
    assert scrape.value("pin_change_recommended", agent="a") == repin
    assert scrape.value("strategy_info", current=current, recommended=strategy) == 1


def test_savings_keep_their_range_and_basis_and_the_score_is_left_out():
    saving = Saving(
        Figure(12, 10, 15, "estimated"), Figure(-60, -90, -30, "assumed"), None, Figure(*[777] * 3, "assumed")
    )
    scrape = scrape_of(agent(strategy="search", change=True, weekly_saving=saving))
    dollars = {s.labels["bound"]: s.value for s in scrape.find("weekly_saving_usd", basis="estimated")}
    assert dollars == {"value": 12, "low": 10, "high": 15}
    assert scrape.value("weekly_saving_search_seconds", bound="value", basis="assumed") == -60
    assert not scrape.find("weekly_saving_context_tokens")
    assert 777 not in [sample.value for sample in scrape.samples if "agent" in sample.labels]


def test_only_agents_with_a_change_are_ranked():
    scrape = scrape_of(agent("x", "search", change=True), agent("y"), agent("z", "search", change=True))
    assert {s.labels["agent"]: s.value for s in scrape.find("gain_rank")} == {"x": 1, "z": 2}


def test_team_and_hold():
    scrape = scrape_of(agent(team="care", hold=Hold(date(2026, 12, 24), "Freeze")), agent("b"))
    assert [sample.labels.get("team") for sample in scrape.find("agent_info")] == ["care", None]
    ends = datetime(2026, 12, 25, tzinfo=UTC).timestamp()
    assert scrape.value("hold_until_timestamp_seconds") == ends
    assert scrape.find("hold_until_timestamp_seconds")[0].labels == {"agent": "a", "reason": "Freeze"}


def test_a_hold_without_end_in_practice():
    assert scrape_of(agent(hold=Hold(date.max, None))).value("hold_until_timestamp_seconds") > 2e11


def test_pins_are_recommended_only_where_they_can_be_applied():
    searching = agent(strategy="search", current="search", change=True, pins=["new"], current_pins=["old"])
    assert pins(scrape_of(searching)) == {("current", "tool", "old"), ("recommended", "tool", "new")}
    assert pins(scrape_of(agent(strategy="load_all", pins=["new"]))) == {("candidate", "tool", "new")}
    whole_servers = agent(strategy="search", change=True, pins=["new"], servers=["crm"], current_servers=["shop"])
    assert pins(scrape_of(whole_servers)) == {
        ("current", "server", "shop"),
        ("recommended", "server", "crm"),
        ("candidate", "tool", "new"),
    }


def test_the_best_server_is_only_a_candidate_while_no_change_is_advised():
    too_close = agent(strategy="search", current="search", pins=["new"], servers=["crm"], current_servers=[])
    assert pins(scrape_of(too_close)) == {("candidate", "server", "crm"), ("candidate", "tool", "new")}


def test_functions_are_recommended_beside_servers_where_an_agent_has_both():
    both = agent(strategy="search", change=True, pins=["ask"], servers=["crm"], tools=[tool("ask")])
    assert pins(scrape_of(both)) == {("recommended", "tool", "ask"), ("recommended", "server", "crm")}


def test_labels_are_bounded():
    tools = [tool(f"t{index}", calls=500 - index, deferred=index >= 300) for index in range(500)]
    names = [one.name for one in tools]
    big = agent(strategy="search", tools=[*tools, tool("gone", in_catalog=False)], current_pins=names, pins=["t99"])
    scrape = scrape_of(big, agent("b"), agent("c"), metrics=Metrics(max_agents=2))
    assert [sample.labels["tool"] for sample in scrape.find("tool_calls")] == names[:10]
    assert scrape.value("tool_reach_ratio", tool="t0") == 0.75
    assert len(scrape.find("pin_info", setup="current")) == 20
    assert ("current", "tool", "t99") in pins(scrape)
    assert {s.labels["state"]: s.value for s in scrape.find("catalog_tools")} == {"loaded": 300, "deferred": 200}
    assert (len(scrape.find("agent_info")), scrape.value("agents")) == (2, 3)


def test_a_new_analysis_replaces_the_series_of_the_last():
    metrics = Metrics()
    scrape_of(agent("old"), metrics=metrics)
    assert [s.labels["agent"] for s in scrape_of(agent("new"), metrics=metrics).find("agent_info")] == ["new"]


def test_an_analysis_teaches_the_live_histogram_an_agents_own_search_tool():
    def calling(name, *tools):
        return Record(id="r", agent=name, source="test", start=time.time(), latency=2, calls=[*map(Call, tools)])

    metrics = Metrics()
    scrape_of(agent(search=SearchUse(1, 0, 0, None, None, 0, tools=["find"])), metrics=metrics)
    metrics.observe([calling("a", "find"), calling("a", "find", "read"), calling("a", "read"), calling("b", "find")])
    assert Scrape.of(metrics).value("search_duration_seconds_count") == 1


def test_users_text_stays_text(program):
    text = '<script>"고객"\\\n} 1'
    scrape = scrape_of(agent(text, team=text, tools=[tool(text)], pins=[text], hold=Hold(NOW.date(), text)))
    assert scrape.value("tool_calls", agent=text, tool=text) == scrape.value("agent_info", team=text) == 1
    assert lint(program("promtool"), scrape.text) is None


def test_each_cohort_has_its_own_series_and_the_agents_keep_their_labels():
    saving = Saving(Figure(4, 3, 5, "estimated"), None, None, None)
    lead = cohort(model="big", strategy="load_all", environment="prod")
    other = cohort(model="small", strategy="search", change=True, pins=["x"], weekly_saving=saving, worth_alerting=True)
    scrape = scrape_of(agent_of(lead, other))
    assert scrape.value("cohort_info", model="big", environment="prod", recommended="load_all", lead="true") == 1
    assert [scrape.value("cohort_change_worth_alerting", model=name) for name in ("big", "small")] == [0, 1]
    assert scrape.value("cohort_weekly_saving_usd", model="small", bound="low") == 3
    assert [s.labels for s in scrape.find("cohort_pin_info")] == [
        {"agent": "a", "model": "small", "unit": "tool", "name": "x"}
    ]
    assert [s.labels for s in scrape.find("change_worth_alerting")] == [{"agent": "a"}]
