"""Troubles with search and the cache that users of agents have reported, each on generated traffic."""

from random import Random

import msgspec
import pytest

from tests.support.scripted_traffic import (
    HOSTED_SEARCH,
    NAMES,
    SEARCH_SECONDS,
    ClaudeCodeLog,
    Log,
    answer,
    call,
    catalog,
    deferring,
    finding,
    refused,
    search,
    tool,
)

TOOLS = catalog(40)
SEARCHED = deferring(TOOLS)
WRITE_LESS_READ_RATE = (3.75 - 0.30) / 1e6


def use_of(result, name):
    return next(each for each in result.tools if each.name == name)


def test_a_retry_charges_both_delays_to_the_tool_that_was_dropped():
    """openai/codex#21503"""
    steps = [search("orders invoices", "list_orders"), search("invoices", "list_invoices")]
    result = Log().session(SEARCHED, [*steps, call("list_invoices")]).result()
    retry = finding(result, "repeated_searches")
    assert (retry.tools, retry.evidence["retries"]) == (["list_invoices"], 1)
    assert retry.evidence["seconds_for_first_tool"] == 2 * SEARCH_SECONDS


def test_an_empty_select_then_a_keyword_hit_is_one_miss_with_its_time():
    """anthropics/claude-code#41604"""
    steps = [search("select:invoices"), search("invoices", "list_invoices"), call("list_invoices")]
    result = ClaudeCodeLog().session(SEARCHED, steps).result()
    assert (result.search.count, result.search.empty, result.search.fruitless) == (2, 1, 1)
    miss = finding(result, "empty_searches")
    assert miss.evidence["seconds"] == SEARCH_SECONDS
    assert "wasted about 4 s" in miss.text
    assert [(need.cause, need.tool) for need in result.needs] == [("wrong_name", "list_invoices")]


def test_a_query_that_is_empty_and_later_works_does_not_blame_the_description():
    """anthropics/claude-code#25961"""
    steps = [search("invoices"), search("select:list_orders", "list_orders"), search("invoices", "list_invoices")]
    result = ClaudeCodeLog().session(SEARCHED, [*steps, call("list_orders", "list_invoices")]).result()
    assert (result.search.count, result.search.empty) == (3, 1)
    assert finding(result, "empty_searches").evidence["cause"] == "erratic"
    assert "descri" not in msgspec.json.encode(result.findings).decode().lower()


def test_twelve_tools_that_every_session_uses_are_all_loaded():
    """anthropics/claude-code#38930"""
    steps = [search("everything", *NAMES[:12]), *(call(*NAMES[n : n + 3]) for n in range(0, 12, 3))]
    result = Log().sessions(30, deferring(catalog(12)), steps).result()
    assert (result.verdict.strategy, result.verdict.change, result.guidance.strategy) == ("load_all", True, "load_all")


def test_a_small_busy_tool_is_pinned_and_its_big_server_is_not():
    """NousResearch/hermes-agent#110714"""
    todo = "mcp__desk__todo"
    tools = deferring([tool(todo, 150), *catalog(60, 900, server="desk")])
    result = Log().sessions(30, tools, lambda n: [search("todo", todo), call(todo)] if n % 10 else [answer()]).result()
    assert (result.verdict.strategy, result.verdict.change, result.verdict.pins) == ("search", True, [todo])
    assert not result.verdict.servers
    assert finding(result, "often_searched").tools == [todo]


def test_a_rare_tool_that_must_be_kept_is_pinned_and_its_cost_shows():
    """NousResearch/hermes-agent#86620"""
    log = Log().sessions(30, TOOLS, [call("list_orders")])
    free, bound = log.result(), log.result(must_pin=["list_leases"])
    assert set(bound.verdict.pins) == {*free.verdict.pins, "list_leases"} != set(free.verdict.pins)
    extra = bound.strategies.pinned.definition_tokens.value - free.strategies.pinned.definition_tokens.value
    assert extra == pytest.approx(use_of(bound, "list_leases").definition_tokens.value, rel=0.01)
    assert bound.strategies.pinned.cost_usd.value > free.strategies.pinned.cost_usd.value


def test_use_that_falls_after_deferral_is_a_warning_and_never_called_unused():
    """NousResearch/hermes-agent#97979"""
    tools, work, ask = [*TOOLS, tool("ask_user")], call("list_orders"), call("ask_user")
    log = Log().sessions(18, tools, [work, ask])
    log.sessions(
        18, deferring(tools, ["list_orders"]), lambda n: [work, search("ask", "ask_user"), ask] if n < 7 else [work]
    )
    result = log.result()
    (fallen,) = result.verification.fallen_use
    assert (fallen.tool, fallen.sessions_before, fallen.sessions_after) == ("ask_user", 18, 7)
    assert result.findings[0].code == "use_fell"
    assert "unused" not in msgspec.json.encode([result.findings, result.verdict, result.verification]).decode()


def test_runs_that_end_empty_after_deferral_are_not_a_saving():
    """openai/codex#24536"""
    log = Log().sessions(30, TOOLS, [call("list_orders")])
    result = log.sessions(30, deferring(TOOLS, (), HOSTED_SEARCH), [answer(0)]).result()
    assert result.verification.status == "worse"
    assert finding(result, "ended_empty").evidence["sessions"] == 30


def test_deferred_tools_with_no_search_tool_are_unreachable():
    """openai/codex#33608"""
    result = Log().session(deferring(catalog(3), ["list_orders"], None), [answer()]).result()
    assert sorted(finding(result, "unreachable_tools").tools) == ["list_invoices", "list_tickets"]


def test_a_failed_call_to_an_unloaded_tool_is_demand_and_failure():
    """microsoft/vscode#328189"""
    result = Log().sessions(30, deferring(TOOLS, (), HOSTED_SEARCH), [call("list_orders", failed=True)]).result()
    use = use_of(result, "list_orders")
    assert (use.calls, use.sessions, use.failed) == (30, 30, 30)
    assert finding(result, "called_before_loaded").tools == ["list_orders"]
    assert "list_orders" in result.verdict.pins


def test_a_400_for_a_missing_reference_is_stored_and_named_with_no_tokens():
    """Yeachan-Heo/oh-my-claudecode#483"""
    result = Log().session(SEARCHED, [refused("Tool reference 'mcp__x__y' not found in available tools")]).result()
    assert result.requests == 1
    assert msgspec.structs.astuple(result.tokens) == (None, None, None, None)
    assert finding(result, "missing_reference").tools == ["mcp__x__y"]


def test_shuffled_tools_are_one_catalog_and_the_loss_is_priced():
    """openai/codex#2611"""
    steps = [call("list_orders")] * 3

    def shuffling(n):
        return [step._replace(tools=Random(10 * n + i).sample(TOOLS, 40)) for i, step in enumerate([*steps, answer()])]

    steady, shuffled = Log().sessions(25, TOOLS, steps).result(), Log().sessions(25, TOOLS, shuffling).result()
    assert (len(shuffled.tools), shuffled.verification) == (40, None)
    assert finding(shuffled, "cache_lost_to_edit") is None
    loss = shuffled.strategies.current.cost_usd.value - steady.strategies.current.cost_usd.value
    assert finding(shuffled, "cache_lost_to_order").cost.cost_usd.value == pytest.approx(loss, rel=0.05)


def test_a_loaded_tool_added_in_mid_session_is_named_and_a_deferred_one_raises_no_alarm():
    """anthropics/claude-code#92033"""
    tools, work = deferring(TOOLS, NAMES[:4], HOSTED_SEARCH), call("list_orders")

    def adding(late):
        return Log().session(tools, [work, work, work._replace(tools=[*tools, late]), work]).result()

    alarm = finding(adding(tool("late_arrival")), "cache_lost_to_edit")
    assert alarm.tools == ["late_arrival"]
    assert alarm.cost.cost_usd.value == pytest.approx(alarm.evidence["tokens_lost"] * WRITE_LESS_READ_RATE)
    assert [f.code for f in adding(tool("late_arrival", defer_loading=True)).findings if "cache" in f.code] == []


@pytest.fixture(scope="module")
def emulating():
    """The list grows in fixed stages. A tool that really searches is in tests/analysis/test_emulated_search.py."""
    base = [tool("next_stage"), *catalog(2)]
    one, two = [*base, TOOLS[2]], [*base, *TOOLS[2:4]]
    steps = [call("next_stage"), call(NAMES[2], tools=one), call("next_stage"), call(NAMES[3], tools=two)]
    return Log().sessions(25, base, steps, system=8000, wait=200).result()


def test_a_list_that_grows_after_each_search_is_emulated_search_and_its_rewrites_are_priced(emulating):
    """pydantic/pydantic-ai#6083"""
    emulated = finding(emulating, "emulated_search")
    assert (emulated.tools, emulated.evidence["requests"]) == (["next_stage"], 50)
    assert emulated.evidence["tokens_lost"] > 50 * 8000
    assert emulated.cost.cost_usd.value == pytest.approx(emulated.evidence["tokens_lost"] / 25 * WRITE_LESS_READ_RATE)


def test_the_what_if_for_native_search_drops_the_rewrites_of_emulated_search(emulating):
    """pydantic/pydantic-ai#6083"""
    saved = emulating.strategies.current.cost_usd.value - emulating.strategies.pinned.cost_usd.value
    assert saved == pytest.approx(finding(emulating, "emulated_search").cost.cost_usd.value, rel=0.1)
    assert emulating.strategies.load_all.cost_usd == emulating.strategies.current.cost_usd
    assert (emulating.verdict.strategy, emulating.verdict.change) == ("search", True)


def test_native_search_gets_no_credit_for_a_cache_that_had_expired_when_the_list_grew():
    base = [tool("next_stage")]
    steps = [call("next_stage"), call(NAMES[2], tools=[*base, TOOLS[2]])]
    result = Log().sessions(25, base, steps, system=8000, wait=600).result()
    saved = result.strategies.current.cost_usd.value - result.strategies.pinned.cost_usd.value
    assert saved < 0.1 * 8000 * WRITE_LESS_READ_RATE
