"""Each finding fires on traffic that has the fault, and stays silent on traffic that only resembles it."""

from random import Random

import msgspec
import pytest

from tests.support.scripted import Script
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
from toolpin_analysis.findings import CODES, URGENT

TOOLS = catalog(40)
SEARCHED = deferring(TOOLS, ["list_orders"])
WORK = [call("list_orders")]
LOOK_UP = [search("invoices", "list_invoices"), call("list_invoices")]
EVERY_TOOL = [call(*NAMES[:4])]
MARKED = {"cache_control": {"type": "ephemeral"}}


def sometimes(every, rare, usual=WORK):
    return lambda n: rare if n % every == 0 else usual


def shuffled(tools):
    return lambda n: Random(n).sample(tools, len(tools))


def traffic(tools, steps, count=30, caching=True, **options):
    return lambda: Log(caching=caching).sessions(count, tools, steps, **options)


def switched(steps_after):
    both = [call("list_orders"), call("list_invoices")]
    return lambda: Log().sessions(30, TOOLS, both).sessions(30, SEARCHED, steps_after)


def with_extra(*extra, pins=("list_orders",)):
    return deferring([*TOOLS, *extra], pins)


GROWN = [*catalog(3), tool("browse_catalog"), tool("export_orders")]
TWINS = [
    tool(name, description="Fetch the shipping label of a parcel by its tracking code.")
    for name in ("label", "get_label")
]
TWO_SERVERS = [*catalog(3, server="shop"), *catalog(3, server="ads")]


def in_groups(size):
    """Each session looks up the tools of one of three groups."""
    groups = [NAMES[start : start + size] for start in range(0, 3 * size, size)]
    steps = [[step for name in group for step in (search(name, name), call(name))] for group in groups]
    return traffic(deferring(TOOLS, []), lambda n: steps[n % 3])


# code: (traffic that has the fault, tools named, traffic that does not)
CASES = {
    "pin_not_paying": (
        traffic(deferring(TOOLS, ["list_orders", "list_tickets"], HOSTED_SEARCH), WORK),
        ["list_tickets"],
        traffic(
            deferring(TOOLS, ["list_orders", "list_tickets"], HOSTED_SEARCH), [call("list_orders", "list_tickets")]
        ),
    ),
    "pins_by_task": (in_groups(3), sorted(NAMES[:9]), in_groups(1)),
    "pin_limit": (in_groups(3), sorted(NAMES[:9]), in_groups(1)),
    "often_searched": (traffic(SEARCHED, LOOK_UP), ["list_invoices"], traffic(SEARCHED, sometimes(5, LOOK_UP))),
    "builtin_often_searched": (
        lambda: ClaudeCodeLog().sessions(30, deferring([tool("Todo")]), [search("todo", "Todo"), call("Todo")]),
        ["Todo"],
        traffic(SEARCHED, LOOK_UP),
    ),
    "never_called": (traffic(catalog(5), EVERY_TOOL), [NAMES[4]], traffic(catalog(5), EVERY_TOOL, count=8)),
    "server_never_called": (
        traffic(TWO_SERVERS, [call("mcp__shop__list_orders")]),
        sorted(each["name"] for each in TWO_SERVERS[3:]),
        traffic(TWO_SERVERS, sometimes(29, [call("mcp__ads__list_orders")], [call("mcp__shop__list_orders")])),
    ),
    "server_not_seen_in_use": (
        traffic(deferring(TWO_SERVERS, ["mcp__shop__list_orders"]), [call("mcp__shop__list_orders")]),
        sorted(each["name"] for each in TWO_SERVERS[3:]),
        traffic(TWO_SERVERS, [call("mcp__shop__list_orders")]),
    ),
    "oversized_definition": (
        traffic([*catalog(5), tool("huge_report", 5000)], WORK),
        ["huge_report"],
        traffic(with_extra(tool("huge_report", 5000)), WORK),
    ),
    "empty_searches": (
        traffic(SEARCHED, sometimes(3, [search("send fax")], LOOK_UP)),
        [],
        traffic(SEARCHED, sometimes(99, [search("send fax")], LOOK_UP)),
    ),
    "repeated_searches": (
        traffic(SEARCHED, [search("bills", "list_payouts"), *LOOK_UP]),
        ["list_invoices"],
        traffic(SEARCHED, [search("payouts", "list_payouts"), call("list_payouts"), *LOOK_UP]),
    ),
    "fruitless_searches": (
        traffic(SEARCHED, [search("refund", "list_payouts"), *WORK]),
        ["list_payouts"],
        traffic(SEARCHED, LOOK_UP),
    ),
    "hard_to_find": (
        traffic(with_extra(tool("acct_lnk", description="")), WORK),
        ["acct_lnk"],
        traffic(with_extra(tool("acct_lnk", description="")), [search("link", "acct_lnk"), *WORK]),
    ),
    "confusable_tools": (traffic([*TOOLS, *TWINS], WORK), ["get_label", "label"], traffic(TOOLS, WORK)),
    "failed_calls": (
        traffic(TOOLS, sometimes(2, [call("list_orders", failed=True)])),
        ["list_orders"],
        traffic(TOOLS, sometimes(10, [call("list_orders", failed=True)])),
    ),
    "unknown_tool_called": (
        traffic(TOOLS, sometimes(10, [call("send_fax", failed=True)])),
        ["send_fax"],
        traffic(TOOLS, [call("list_orders", failed=True)]),
    ),
    "called_before_loaded": (
        traffic(SEARCHED, [call("list_invoices", failed=True), *LOOK_UP]),
        ["list_invoices"],
        traffic(SEARCHED, [LOOK_UP[0], call("list_invoices", failed=True)]),
    ),
    "cache_lost_to_order": (traffic(shuffled(TOOLS), WORK), [], traffic(shuffled(TOOLS), WORK, wait=400)),
    "cache_lost_to_edit": (
        traffic(lambda n: [*TOOLS, tool("clock", description=f"It is {n} o'clock.")], WORK),
        ["clock"],
        traffic(lambda n: [*TOOLS, tool("clock", description=f"Release {n // 15}.")], WORK),
    ),
    "emulated_search": (
        traffic(GROWN[:4], [call("browse_catalog"), call("export_orders", tools=GROWN)]),
        ["browse_catalog"],
        traffic(SEARCHED, LOOK_UP),
    ),
    "tools_keep_changing": (
        traffic(lambda n: [*TOOLS, tool("clock", description=f"It is {n} o'clock.")], [answer()], caching=False),
        ["clock"],
        traffic(lambda n: [*TOOLS, tool("clock", description=f"Release {n // 15}.")], [answer()]),
    ),
    "cache_unused": (traffic(TOOLS, WORK, caching=False), [], traffic(catalog(1, 0), WORK, caching=False, system=100)),
    "unreachable_tools": (
        traffic(deferring(catalog(2), ["list_orders"], None), WORK),
        ["list_invoices"],
        traffic(deferring(catalog(2), ["list_orders"], HOSTED_SEARCH), WORK),
    ),
    "search_not_in_effect": (
        traffic(deferring(TOOLS, (), HOSTED_SEARCH), WORK, flags_ignored=True),
        [],
        traffic(deferring(TOOLS, ["list_orders"], HOSTED_SEARCH), WORK),
    ),
    "ended_empty": (
        traffic(deferring(TOOLS, ["list_orders"], HOSTED_SEARCH), sometimes(3, [answer(0)])),
        [],
        traffic(deferring(TOOLS, ["list_orders"], HOSTED_SEARCH), sometimes(3, [answer(200)])),
    ),
    "use_fell": (switched(sometimes(4, [*WORK, *LOOK_UP])), ["list_invoices"], switched([*WORK, *LOOK_UP])),
    "all_deferred": (
        traffic(deferring(TOOLS, (), None), [refused("All tools cannot be deferred.")], count=1),
        [],
        traffic(TOOLS, [refused("max_tokens is too large")], count=1),
    ),
    "deferred_cache_control": (
        traffic([*SEARCHED, tool("last", defer_loading=True, **MARKED)], [refused("Worded anew.")], count=1),
        ["last"],
        traffic([*SEARCHED, tool("last", **MARKED)], [refused("Worded anew.")], count=1),
    ),
    "deferred_without_search": (
        traffic(deferring(TOOLS, NAMES[:1], None), [refused("Deferred tools require tools.tool_search.")], count=1),
        [],
        traffic(SEARCHED, [refused("Worded anew.")], count=1),
    ),
    "search_unsupported": (
        traffic(SEARCHED, [refused("Worded anew.")], count=1, model="claude-opus-4-1"),
        [],
        traffic(TOOLS, [refused("Worded anew.")], count=1, model="claude-opus-4-1"),
    ),
    "missing_namespace": (
        traffic(SEARCHED, [*WORK, refused("Missing namespace for function_call 'old_tool'.")], count=1),
        ["old_tool"],
        traffic(SEARCHED, [*WORK, refused("Overloaded")], count=1),
    ),
    "missing_reference": (
        traffic(SEARCHED, [*WORK, refused("Tool reference 'old_tool' not found in available tools")], count=1),
        ["old_tool"],
        traffic(SEARCHED, [*WORK, refused("Overloaded")], count=1),
    ),
}


def test_every_code_has_a_case_and_is_documented(request):
    page = (request.config.rootpath / "docs" / "findings.md").read_text()
    # These need a change over time or a coding client's own log, and are in tests/changes and tests/clients.
    elsewhere = {"change_hurt", "success_fell", "slow_server", "cache_lost_to_search"}
    assert set(CASES) | elsewhere == set(CODES) > URGENT
    assert [code for code in CODES if f"`{code}`" not in page] == []


@pytest.mark.parametrize("code", CASES)
def test_fires(code):
    make, tools, _ = CASES[code]
    result = make().result()
    found = finding(result, code)
    assert found, [each.code for each in result.findings]
    assert sorted(found.tools) == tools
    assert found.action
    assert found.evidence
    assert msgspec.json.decode(msgspec.json.encode(found), type=type(found)) == found
    for figure in filter(None, msgspec.structs.astuple(found.cost) if found.cost else ()):
        assert figure.low <= figure.value <= figure.high


@pytest.mark.parametrize("code", CASES)
def test_stays_silent(code):
    assert finding(CASES[code][2]().result(), code) is None


def test_healthy_traffic_has_no_findings():
    assert traffic(catalog(4), EVERY_TOOL)().result().findings == []


def test_an_own_search_tool_that_was_never_needed_raises_no_alarm():
    assert finding(traffic(SEARCHED, WORK)().result(), "unreachable_tools") is None


def test_a_search_tool_with_nothing_deferred_is_not_in_effect():
    found = finding(traffic([HOSTED_SEARCH, *TOOLS], WORK)().result(), "search_not_in_effect")
    assert found.evidence["cause"] == "nothing_deferred"


def test_misses_are_grouped_by_query_and_their_wait_is_priced():
    def steps(n):
        return [search("send fax" if n % 3 else "print"), *WORK]

    result = ClaudeCodeLog().sessions(30, SEARCHED, steps).result()
    assert [(need.queries, need.searches) for need in result.needs] == [(["send fax"], 20), (["print"], 10)]
    found = finding(result, "empty_searches")
    assert found.evidence["cause"] == "missing_tool"
    assert found.cost.search_seconds.value == pytest.approx(SEARCH_SECONDS)


def test_a_recurring_dead_end_is_not_charged_to_whatever_was_found_next():
    def steps(n):
        return [search("send fax"), search("next", NAMES[n]), call(NAMES[n])]

    result = ClaudeCodeLog().sessions(30, deferring(TOOLS), steps).result()
    assert finding(result, "empty_searches").evidence["cause"] == "missing_tool"
    assert finding(result, "repeated_searches") is None


def test_a_hand_over_to_other_tools_is_not_an_edit():
    result = traffic(TOOLS[:20], [*WORK, call(NAMES[20], tools=TOOLS[20:])])().result()
    assert finding(result, "cache_lost_to_edit") is None


def test_the_price_of_unused_caching_is_close_to_what_caching_then_saves():
    without, cached = (traffic(TOOLS, WORK * 4, caching=caching, wait=100)() for caching in (False, True))
    for entry in cached.entries:  # keeps sessions from sharing a prefix, which the estimate does not count on
        usage = entry["response"]["usage"]
        if len(entry["request"]["messages"]) == 1:
            usage["cache_creation_input_tokens"] += usage["cache_read_input_tokens"]
            usage["cache_read_input_tokens"] = 0
    before, after = without.result(), cached.result()
    saved = before.strategies.current.cost_usd.value - after.strategies.current.cost_usd.value
    assert finding(before, "cache_unused").cost.cost_usd.value == pytest.approx(saved, rel=0.02)


def test_failures_are_set_against_catalog_size_and_called_a_proxy():
    log = Log()
    for _ in range(30):  # side by side, since a finding leaves out what came before a change
        log.session(catalog(5), WORK * 4).session(TOOLS, [call("list_orders", failed=True)] * 3 + WORK)
    text = finding(log.result(), "failed_calls").text
    assert "0% with 5 tools loaded and 75% with 40 tools loaded" in text
    assert "proxy" in text


def test_a_tool_that_must_be_pinned_is_not_called_idle():
    assert finding(CASES["pin_not_paying"][0]().result(must_pin=["list_tickets"]), "pin_not_paying") is None


def test_a_model_with_no_price_gets_no_dollars():
    found = finding(traffic(catalog(5), EVERY_TOOL, model="claude-unheard-of")().result(), "never_called")
    assert found.cost.cost_usd is None
    assert found.cost.context_tokens.value > 0


def test_broken_setups_come_first_then_the_most_costly():
    tools = [*catalog(5), tool("huge_report", 5000)]
    log = Log(caching=False).sessions(30, tools, WORK)
    log.session(tools, [refused("Tool reference 'gone' not found in available tools")])
    first, *others = log.result().findings
    scores = [each.cost.score.value for each in others]
    assert first.code == "missing_reference"
    assert len(scores) >= 3
    assert scores == sorted(scores, reverse=True)


def test_a_huge_catalog_gives_a_short_list():
    tools = [tool(f"mcp__s{n // 5}__job_{n}", 0, description="") for n in range(3000)]
    result = Log().sessions(20, tools, [answer()]).session(tools, [call(tools[0]["name"])]).result()
    assert 0 < len(result.findings) <= 4
    assert len(msgspec.json.encode(result.findings)) < 10_000


def test_what_a_change_of_setup_has_cured_is_no_longer_reported():
    wasteful = [call("list_invoices", failed=True), search("fax"), search("bills", "list_payouts"), *LOOK_UP]
    log, cured = Log().sessions(30, SEARCHED, wasteful), {"empty_searches", "repeated_searches", "called_before_loaded"}
    assert cured <= {each.code for each in log.result().findings}
    assert not cured & {each.code for each in log.sessions(30, TOOLS, LOOK_UP[1:]).result().findings}


def test_a_tool_that_can_be_pinned_only_with_its_server_is_priced_with_it():
    script = Script({f"tool{n}": 2000 for n in range(40)}, pins=[], server=lambda name: "big", host="claude-code")
    for _ in range(25):
        script.session(("tool1",), ["tool1"])
    found = finding(script.recommend(single_pins=False), "often_searched")
    assert "not worth pinning" in found.action
    assert found.cost.context_tokens.high < -2 * 70_000
    alone = script.recommend()
    assert finding(alone, "often_searched").cost == alone.saving


@pytest.mark.parametrize("in_description", [True, False])
def test_a_rival_outranks_a_tool_by_its_description_and_not_by_a_passing_word_in_its_schema(in_description):
    schema = {"type": "object", "properties": {"snapshot": {"type": "string"}}}
    rivals = [
        tool(f"page_{verb}", description="Page snapshot." if in_description else "Page.", input_schema=schema)
        for verb in ("click", "hover", "drag", "type", "scroll")
    ]
    wordy = tool("page_snapshot", description="Capture the accessibility tree with roles, labels, states and links.")
    found = finding(traffic(with_extra(wordy, *rivals), WORK, count=3)().result(), "hard_to_find")
    assert (found and found.tools) == (["page_snapshot"] if in_description else None)
