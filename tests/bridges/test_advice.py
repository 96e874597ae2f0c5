"""The advice for an agent behind a bridge, against what the generated traffic is billed."""

import json

import pytest

import toolpin_exporter
from tests.support.bridged import FASTMCP, OBJECT, PAIR, REAL, SHELL, STRING, bridged_log, defined, tasks
from tests.support.command import json_of, toolpin, write_log
from tests.support.exchanges import SECRET
from tests.support.scripted_traffic import analyzed
from toolpin.rollouts.treatments import treatment_of
from toolpin_collector.errors import UserError

NEEDS = tasks()


def billed(log, input_price=3, output_price=15):
    usages = [entry["response"]["usage"] for entry in log]
    dollars = sum(each["input_tokens"] * input_price + each["output_tokens"] * output_price for each in usages) / 1e6
    return dollars / len({entry["session"] for entry in log})


def reason(result, code):
    return next((each.text for each in result.verdict.reasons if each.code == code), None)


@pytest.fixture(scope="module")
def advised():
    return analyzed(bridged_log(NEEDS, own=[SHELL]))


def test_calls_through_a_bridge_are_those_of_the_real_tools(advised):
    assert (advised.verdict.current_strategy, advised.verdict.current_pins) == ("search", [])
    assert advised.search.count == sum(map(len, NEEDS))
    assert (advised.tools[0].name, advised.tools[0].calls) == ("read_invoice", 24)
    assert advised.verdict.change
    assert advised.verdict.pins[0] == "read_invoice"
    assert set(advised.verdict.pins) <= REAL.keys()


def test_the_forecast_is_what_the_pinned_run_is_billed(advised):
    after = bridged_log(NEEDS, own=[SHELL], pins=advised.verdict.pins)
    assert advised.strategies.current.cost_usd.value == pytest.approx(billed(bridged_log(NEEDS, own=[SHELL])), 0.01)
    assert advised.strategies.pinned.cost_usd.value == pytest.approx(billed(after), 0.1)
    searches = sum(name not in advised.verdict.pins for needed in NEEDS for name in needed) / len(NEEDS)
    assert advised.strategies.pinned.searches.value == pytest.approx(searches, 0.01)


def test_the_providers_search_is_better_where_results_repeat_themselves(advised):
    assert advised.other_search.through == "provider"
    long_sessions = analyzed(bridged_log([list(REAL)[4 + number % 3 :][:6] for number in range(20)]), max_pins=0)
    assert long_sessions.other_search.better
    assert "own tool search would be better than the bridge" in reason(long_sessions, "provider_search")


def test_a_model_with_no_search_is_not_told_of_one_but_gets_its_pins():
    result = analyzed(bridged_log(NEEDS, model="claude-3-5-haiku-20241022"))
    assert (result.other_search, result.verdict.change, result.verdict.pins[0]) == (None, True, "read_invoice")


def test_a_bridge_is_priced_for_a_model_with_no_search(monkeypatch):
    for number in range(40):
        monkeypatch.setitem(REAL, f"spare_{number}", REAL["read_bin"] | {"name": f"spare_{number}"})
    model = "claude-3-5-haiku-20241022"
    result = analyzed(bridged_log(NEEDS, [], pins=list(REAL), model=model), optimize="cost")
    option = result.other_search
    assert (result.verdict.strategy, result.verdict.change, option.through) == ("load_all", False, "bridge")
    truth = billed(bridged_log(NEEDS, FASTMCP, pins=option.pins, model=model), 0.8, 4)
    assert option.figures.cost_usd.low <= truth <= option.figures.cost_usd.high
    assert option.better
    assert "works on any model" in reason(result, "bridge_option")
    assert "'read_invoice'" in next(each.snippet for each in result.configs if each.target == "fastmcp")


def test_each_bridge_gets_its_own_config_and_none_that_defers_its_tools(advised):
    assert [config.target for config in advised.configs] == ["names", "json"]
    assert json.loads(advised.configs[0].snippet) == sorted(advised.verdict.pins)
    assert toolpin_exporter.apply([SHELL, *PAIR], json.loads(advised.configs[1].snippet)) == [SHELL, *PAIR]
    with pytest.raises(UserError, match="takes no assignments"):
        treatment_of(advised, None, None)


def test_a_tool_beside_fastmcps_pair_is_not_called_a_pin_and_stays_in_its_config():
    result = analyzed(bridged_log(NEEDS, FASTMCP, pins=["read_invoice"], own=[SHELL]))
    assert result.verdict.current_pins == []
    assert "shell" not in " ".join(each.text for each in result.findings)
    assert result.configs[0].target == "fastmcp"
    assert "LOADED = [\n    'read_invoice',\n    'shell',\n]" in result.configs[0].snippet


def test_a_tool_that_was_behind_the_bridge_is_a_pin():
    log = bridged_log(NEEDS[:5], FASTMCP, own=[SHELL])
    log += bridged_log(NEEDS, FASTMCP, pins=["read_invoice"], own=[SHELL], first=5)
    assert analyzed(log).verdict.current_pins == ["read_invoice"]


def test_a_gateways_own_tools_are_no_pins():
    hub = [defined("hub_find_tools", query=STRING), defined("hub_run_tool", name=STRING, arguments=OBJECT)]
    result = analyzed(bridged_log(NEEDS, hub, own=[defined("hub_sign_in")]))
    assert (result.verdict.current_pins, result.verdict.pins[0]) == ([], "read_invoice")


def test_a_bridge_that_good_pins_leave_idle_is_still_search():
    result = analyzed(bridged_log([["read_invoice"]] * 20, FASTMCP, pins=["read_invoice"]))
    assert (result.verdict.strategy, result.verdict.change, result.search.count) == ("search", False, 0)
    assert {each.code for each in result.findings} <= {"cache_unused"}


def test_a_gateway_that_lists_every_tool_beside_an_idle_pair_loads_them_all():
    docker = [defined("mcp-find", query=STRING), defined("mcp-exec", name=STRING, arguments=OBJECT)]
    assert analyzed(bridged_log(NEEDS, docker, pins=list(REAL))).verdict.current_strategy == "load_all"


_BY_ID = [
    FASTMCP[0],
    defined("get_tool_schema", tool_id=STRING),
    defined("call_tool", tool_id=STRING, arguments=OBJECT),
]
_NO_SEARCH = [defined("help", topic=STRING), defined("run_tool", tool_name=STRING, arguments=OBJECT)]


@pytest.mark.parametrize(
    ("log", "why"),
    [
        ({"pair": _BY_ID, "key": "id"}, "which tools the bridge ran"),
        ({"answer": lambda names: f"Try {' or '.join(names)}."}, "which tools the bridge found"),
        ({"pair": _NO_SEARCH, "key": "tool_name"}, "search tool is not known"),
        ({"answer": lambda names: json.dumps([name.upper() for name in names])}, "cannot be tied to its searches"),
    ],
)
def test_a_bridge_that_cannot_be_read_gets_no_verdict(log, why):
    result = analyzed(bridged_log(NEEDS, **log))
    assert (result.verdict.strategy, result.verdict.current_strategy, result.configs) == ("unknown", "search", [])
    assert why in reason(result, "bridge_unreadable")
    assert {each.code for each in result.findings} <= {"cache_unused"}


def test_sessions_from_before_an_exporters_upgrade_are_left_out(advised):
    cut = [entry | {"session_key": "cut by an older exporter"} for entry in bridged_log(NEEDS, own=[SHELL])]
    result = analyzed(cut + bridged_log(NEEDS, own=[SHELL], first=30))
    assert (result.replayed_sessions, result.verdict.pins) == (30, advised.verdict.pins)


def test_only_the_cohort_with_the_bridge_is_behind_one():
    loading = bridged_log(NEEDS, [], pins=list(REAL), first=30, model="claude-haiku-4-5")
    cohorts = {each.model: each for each in analyzed(bridged_log(NEEDS) + loading).cohorts}
    assert (cohorts["claude-haiku-4-5"].bridge, cohorts["claude-haiku-4-5"].verdict.current_strategy) == (
        None,
        "load_all",
    )
    assert cohorts["claude-sonnet-4-6"].bridge.call == "tool_call"


def test_a_catalog_names_every_tool_so_that_loading_them_can_be_priced(advised, tmp_path):
    assert advised.strategies.load_all.cost_usd is None
    (tmp_path / "ledger.json").write_text(json.dumps({"tools": list(REAL.values())}))
    log = write_log(tmp_path / "log.jsonl", bridged_log(NEEDS))
    (agent,) = json_of(toolpin(tmp_path, "analyze", log, "--catalog", "ledger.json", "--json"))["agents"]
    truth = billed(bridged_log(NEEDS, [], pins=list(REAL)))
    assert agent["strategies"]["load_all"]["cost_usd"]["value"] == pytest.approx(truth, 0.15)


def test_a_call_that_fails_with_no_search_before_it_was_not_called_too_early():
    log = json.dumps(
        bridged_log(NEEDS, answer=lambda names: json.dumps([name for name in names if "invoice" not in name]))
    )
    failing = log.replace(f'"content": "{SECRET}"}}]', f'"content": "{SECRET}", "is_error": true}}]')
    result = analyzed(json.loads(failing) + bridged_log(NEEDS[:5], first=30))
    assert result.tools[0].failed == 24
    assert "called_before_loaded" not in {each.code for each in result.findings}
    # With no catalog, a tool that no search returned may still exist.
    assert "unknown_tool_called" not in {each.code for each in analyzed(json.loads(failing)).findings}
