"""A pin is claimed only where the log shows that search was on and the tool needed none."""

import json

import pytest

from tests.support.client_logs import EPOCH, run_start, streamed
from tests.support.coding_sessions import DEFERRED, STATUS, analysed, claude_session, codes, copilot_session, listings

PAGE = "mcp__wiki__page_1"
SEARCHES = [f"?{STATUS}", STATUS]


def unlisted(number, steps, version="2.1.300", failing=(), prompt=15_000):
    """A transcript that names no deferred tool."""
    lines = [line | {"version": version} for line in claude_session(number, steps, deferred=[])]
    for place, step in enumerate(steps):
        lines[2 + 2 * place]["message"]["content"][0]["is_error"] = step in failing
    return with_prompts(lines, prompt)


def with_prompts(lines, first, rewritten=()):
    for place, line in enumerate(each for each in lines if each["type"] == "assistant"):
        length = first + 200 * place
        read = 0 if place == 0 or place in rewritten else length - 200
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": length - read}
        line["message"]["usage"] = {"input_tokens": 3, "output_tokens": 60, **usage}
    return lines


def headless(number, steps, pending=False):
    """A stream-json run. A server that is still connecting has no tools in its list."""
    tools = ["Bash", "ToolSearch", "WebFetch", *(name for name in DEFERRED if not (pending and "my-git" in name))]
    servers = [{"name": "my-git", "status": "pending" if pending else "connected"}]
    lines = [run_start(*tools) | {"mcp_servers": servers}, *map(streamed, unlisted(number, steps))]
    return [line | {"session_id": f"run{number}"} for line in lines]


def findings(agent):
    return {each.code: each for each in agent.findings}


@pytest.mark.parametrize(("version", "strategy"), [("2.1.70", "load_all"), ("2.1.300", "search")])
def test_sessions_that_never_search_show_no_pin(tmp_path, version, strategy):
    logs = [
        unlisted(n, ["?Bash", "Bash", *SEARCHES] if n % 3 == 0 else ["Bash", STATUS, PAGE], version, ["Bash"])
        for n in range(18)
    ]
    shop = analysed(tmp_path, logs, min_sessions=5)["shop"]
    assert (shop.verdict.current_strategy, shop.verdict.current_pins) == (strategy, [])
    assert "called_before_loaded" not in findings(shop)
    assert ("client_too_old" in codes(shop)) == (version == "2.1.70")


@pytest.mark.parametrize(
    ("version", "failing", "pinned"), [("2.1.300", [], ["wiki"]), ("2.1.70", [], []), ("2.1.300", [PAGE], [])]
)
def test_a_direct_call_is_a_pin_only_if_it_ran_on_a_build_that_can_pin(tmp_path, version, failing, pinned):
    logs = [unlisted(n, [PAGE, *SEARCHES], version, failing) for n in range(6)]
    assert analysed(tmp_path, logs, min_sessions=5)["shop"].verdict.current_servers == pinned


@pytest.mark.parametrize(("prompt", "pinned"), [(16_000, ["my-git"]), (45_000, [])])
def test_searches_that_stop_are_a_new_pin_unless_the_prompt_grew_as_with_search_off(tmp_path, prompt, pinned):
    logs = [unlisted(n, SEARCHES) for n in range(6)] + [unlisted(n, [STATUS], prompt=prompt) for n in range(6, 14)]
    verdict = analysed(tmp_path, logs, min_sessions=5)["shop"].verdict
    assert (verdict.current_strategy, verdict.current_servers) == ("search", pinned)


def test_a_server_missing_from_the_deferred_names_is_loaded_whole(tmp_path):
    steps = [["Bash", PAGE], *[["Bash"] * 4] * 7]
    logs = [with_prompts(claude_session(n, each, deferred=["WebFetch"]), 40_000) for n, each in enumerate(steps)]
    shop = analysed(tmp_path, logs, listings("wiki"), min_sessions=5)["shop"]
    assert [(each.name, each.loaded_tools) for each in shop.servers] == [("wiki", 30)]
    assert (shop.verdict.current_servers, shop.verdict.change, shop.verdict.servers) == (["wiki"], True, [])


def test_a_listed_search_tool_means_that_search_is_on_though_nothing_used_it(tmp_path):
    verdict = analysed(tmp_path, [headless(n, [STATUS, PAGE]) for n in range(6)], min_sessions=5)["shop"].verdict
    assert (verdict.current_strategy, verdict.current_servers) == ("search", ["my-git", "wiki"])


def test_a_slow_server_is_a_finding_and_no_change_of_setup(tmp_path):
    logs = [headless(n, SEARCHES, pending=True) if n >= 25 else headless(n, [STATUS]) for n in range(50)]
    shop = analysed(tmp_path, logs, listings(), single_pins=False)["shop"]
    assert (shop.verdict.current_servers, shop.verdict.change, shop.changes) == (["my-git"], False, [])
    slow = findings(shop)["slow_server"].evidence
    assert (slow["sessions"], slow["of_sessions"], slow["servers"]) == (25, 50, "my-git")
    assert "fruitless_searches" not in findings(shop)


def test_a_slow_server_that_was_never_pinned_is_still_worth_pinning(tmp_path):
    logs = [headless(n, SEARCHES, pending=n > 0) for n in range(8)]
    shop = analysed(tmp_path, logs, listings(), min_sessions=5)["shop"]
    assert (shop.verdict.current_servers, shop.verdict.pins) == ([], [STATUS])


@pytest.mark.parametrize(("rewritten", "found"), [([2], True), ([], False), ([1, 2, 3], False)])
def test_a_search_that_loses_the_cache_each_time_is_a_finding(tmp_path, rewritten, found):
    logs = [with_prompts(claude_session(n, ["Bash", *SEARCHES]), 30_000, rewritten) for n in range(6)]
    lost = findings(analysed(tmp_path, logs, min_sessions=5)["shop"]).get("cache_lost_to_search")
    assert bool(lost) == found
    if lost:
        assert lost.cost.cost_usd.value == pytest.approx(30_200 * (3.75 - 0.30) / 1e6, rel=0.01)


def events(number):
    def event(second, name, **attributes):
        pairs = {"session.id": f"e{number}", **attributes}.items()
        return {
            "timeUnixNano": str((EPOCH + 600 * number + second) * 10**9),
            "body": {"stringValue": f"claude_code.{name}"},
            "attributes": [{"key": key, "value": {"stringValue": str(value)}} for key, value in pairs],
        }

    usage = {"model": "claude-sonnet-4-6", "input_tokens": 3, "output_tokens": 50, "duration_ms": 3000}
    records = [
        event(5 * n + 4, "api_request", request_id=f"r{number}_{n}", cache_read_tokens=20_000 + 300 * n, **usage)
        for n in range(4)
    ]
    records.append(event(5, "tool_result", tool_name="ToolSearch", tool_use_id="a", success="true"))
    for second, member in ((10, "status"), (15, "log")):
        details = json.dumps({"mcp_server_name": "my-git", "mcp_tool_name": member})
        records.append(event(second, "tool_result", tool_name="mcp_tool", tool_use_id=member, tool_parameters=details))
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "claude-code"}}]}
    return [{"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]}]


def test_events_alone_show_what_a_search_was_for(tmp_path):
    verdict = analysed(tmp_path, [events(n) for n in range(10)], min_sessions=5)["claude-code"].verdict
    assert (verdict.current_pins, verdict.change, verdict.servers) == ([], True, [])
    assert verdict.single_pins == {"my-git": ["log", "status"]}


@pytest.mark.parametrize(("prompt", "strategy"), [(280_000, "unknown"), (20_000, "load_all")])
def test_a_huge_prompt_of_unnamed_tools_is_not_told_to_stay(tmp_path, prompt, strategy):
    verdict = analysed(tmp_path, [unlisted(n, [PAGE], prompt=prompt) for n in range(6)], min_sessions=5)["shop"].verdict
    assert verdict.current_strategy == "load_all"
    if strategy == "unknown":
        assert verdict.summary.startswith("No verdict yet: sessions start with 280,000 tokens")
    else:
        assert verdict.strategy != "unknown"


def test_tools_are_renamed_only_with_consent(tmp_path):
    logs = [copilot_session(n, ["?wiki/page_1", "wiki/page_1"], 51, 6000) for n in range(40)]
    assert analysed(tmp_path, logs, listings())["shop"].verdict.single_pins == {}
    allowed = analysed(tmp_path, logs, listings(), rename_pinned_tools=True)["shop"]
    assert allowed.verdict.single_pins == {"wiki": ["page_1"]}


def test_a_pin_shows_after_a_few_sessions_if_none_contradicts_it(tmp_path):
    logs = [headless(n, SEARCHES if n < 6 else [STATUS]) for n in range(8)]
    adoption = analysed(tmp_path, logs, listings(), min_sessions=5, single_pins=False)["shop"].cohorts[0].adoption
    assert (adoption.on_advice, adoption.sessions) == (2, 8)


def test_a_config_says_that_the_client_is_too_old_to_pin(tmp_path):
    logs = [unlisted(n, SEARCHES, "2.1.70") for n in range(6)]
    config = analysed(tmp_path, logs, listings(), min_sessions=5)["shop"].configs[0]
    assert any("A pin needs Claude Code" in note for note in config.notes)


@pytest.mark.parametrize(("subagent", "nothing_to_pin"), [(None, False), ("fork", True)])
def test_a_long_first_prompt_may_hide_tools_unless_a_subagent_inherited_it(tmp_path, subagent, nothing_to_pin):
    logs = [with_prompts(claude_session(n, ["Bash"], deferred=[], subagent=subagent), 300_000) for n in range(6)]
    (agent,) = analysed(tmp_path, logs, min_sessions=5).values()
    assert agent.verdict.nothing_to_pin == nothing_to_pin


def test_a_subagents_runs_do_not_count_as_sessions_towards_a_verdict(tmp_path):
    logs = [claude_session(n, SEARCHES, subagent=kind) for n in range(3) for kind in (None, "scout")]
    verdict = analysed(tmp_path, logs, listings(), min_sessions=5)["shop"].verdict
    assert "(3 so far)" in verdict.summary


@pytest.mark.parametrize(("steps", "loaded"), [(["Bash", *SEARCHES], 5), (SEARCHES, 1)])
def test_a_count_that_includes_late_servers_defers_no_built_in_that_stays_loaded(tmp_path, steps, loaded):
    def run(number):
        start, *lines = headless(number, steps)
        start["tools"] += ["Read", "Edit", "Grep"]
        return [start, *(line | {"tool_use_result": {"total_deferred_tools": len(DEFERRED) + 7}} for line in lines)]

    assert analysed(tmp_path, map(run, range(6)), min_sessions=5)["shop"].tool_count.loaded == loaded


def test_a_cache_that_is_never_read_is_not_lost_to_searches(tmp_path):
    logs = [with_prompts(claude_session(n, SEARCHES[:1]), 30_000, [1]) for n in range(6)]
    assert "cache_lost_to_search" not in findings(analysed(tmp_path, logs, min_sessions=5)["shop"])
