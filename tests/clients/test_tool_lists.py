"""Which of a coding client's tools are loaded, from logs that say it only in part."""

import hashlib

import pytest

from tests.support.client_logs import attaches, copilot_event
from tests.support.coding_sessions import (
    DEFERRED,
    STATUS,
    analysed,
    claude_session,
    codes,
    codex_session,
    copilot_session,
    listings,
)

BUILT_IN, LISTED = 17, 33


def test_mcp_calls_with_no_search_show_that_all_is_loaded(tmp_path):
    shop = analysed(tmp_path, [claude_session(0, [STATUS], deferred=[])])["shop"]
    assert shop.verdict.current_strategy == "load_all"
    assert "ENABLE_TOOL_SEARCH" in next(each.text for each in shop.verdict.reasons if each.code == "search_off")
    assert not any("loads_all" in gap.remedy for gap in shop.gaps)


def test_copilot_is_told_to_defer_a_server_that_it_never_called(tmp_path):
    logs = [copilot_session(n, ["my-git/status"], BUILT_IN + LISTED, 20_000) for n in range(22)]
    shop = analysed(tmp_path, logs, listings())["shop"]
    assert (shop.verdict.current_strategy, shop.verdict.strategy, shop.verdict.change) == ("load_all", "search", True)
    assert [(each.name, each.loaded_tools, each.calls) for each in shop.servers] == [("wiki", 30, 0), ("my-git", 3, 22)]
    assert "idle_servers" in codes(shop)


@pytest.mark.parametrize(("counted", "servers"), [(21_000, {"my-git", "wiki"}), (8000, {"my-git"})])
def test_an_older_copilot_shows_its_servers_by_the_size_of_its_definitions(tmp_path, counted, servers):
    log = [line for line in copilot_session(0, ["my-git/status"], 0, 0) if line["type"] != "session.usage_record"]
    log.append(copilot_event(60, "session.shutdown", toolDefinitionsTokens=counted))
    shop = analysed(tmp_path, [log], listings())["shop"]
    assert (shop.verdict.current_strategy, {each.name for each in shop.servers}) == ("load_all", servers)


def test_a_listed_server_that_the_count_has_no_room_for_is_left_out(tmp_path):
    shop = analysed(tmp_path, [copilot_session(0, ["my-git/status"], BUILT_IN + 3, 8000)], listings())["shop"]
    assert [each.name for each in shop.servers] == ["my-git"]


def test_copilot_pins_a_whole_server_that_it_calls_without_a_search(tmp_path):
    steps = ["my-git/status", "?wiki/page_1", "wiki/page_1"]
    shop = analysed(tmp_path, [copilot_session(0, steps, BUILT_IN + LISTED, 8000)], listings())["shop"]
    assert (shop.verdict.current_servers, shop.verdict.current_single_pins) == (["my-git"], {})
    assert (shop.tool_count.loaded, shop.tool_count.deferred) == (BUILT_IN + 3, 30)


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        (copilot_session(0, ["my-git_pinned/status", "?wiki/page_1", "wiki/page_1"], 50, 8000), "my-git-status"),
        (codex_session(0, "my-git_pinned", "status"), "mcp__my_git__status"),
    ],
    ids=["copilot", "codex"],
)
def test_a_server_listed_twice_is_one_server_with_one_pin(tmp_path, log, name, listed):
    shop = analysed(tmp_path, [log], listings() if listed else ())["shop"]
    assert (shop.verdict.current_servers, shop.verdict.current_single_pins) == ([], {"my-git": ["status"]})
    assert shop.verdict.current_pins == [name]
    assert {each.name for each in shop.servers} == {"my-git", "wiki"}
    assert shop.tool_count.deferred == (LISTED - 1 if listed else None)


def test_a_tool_that_is_selected_again_is_a_search_that_a_pin_removes(tmp_path):
    logs = [claude_session(n, [f"?{STATUS}", STATUS] * 2) for n in range(3)]
    shop = analysed(tmp_path, logs, listings(), min_sessions=2)["shop"]
    assert (shop.search.count, shop.search.fruitless, shop.verdict.pins) == (6, 0, [STATUS])
    assert shop.strategies.pinned.searches.value == 0


def test_a_server_that_was_still_connecting_counts_from_the_first_request(tmp_path):
    log = claude_session(0, ["Bash", f"?{STATUS}", STATUS], deferred=DEFERRED[:30])
    log[1]["attachment"]["pendingMcpServers"] = ["my-git"]
    log.insert(4, attaches(7, "deferred_tools_delta", addedNames=DEFERRED[30:]) | {"sessionId": "s0"})
    figures = analysed(tmp_path, [log], listings())["shop"].strategies
    assert figures.pinned.first_prompt_tokens.value > figures.search.first_prompt_tokens.value + 200


def copilot_spans(*tools):
    def span(number, **attributes):
        times = {"startTime": [1_790_000_000 + number, 0], "endTime": [1_790_000_000 + number, 10**8]}
        attributes = {f"gen_ai.{key.replace('__', '.')}": value for key, value in attributes.items()}
        return {"type": "span", "traceId": "ab" * 16, "spanId": f"{number + 1:016x}", "name": "span", **times} | {
            "attributes": {**attributes, "gen_ai.conversation.id": "p1"},
            "resource": {"attributes": {"service.name": "github-copilot"}},
        }

    for step, tool in enumerate(tools):
        usage = {"usage__input_tokens": 9000 + step, "usage__output_tokens": 9, "request__model": "gpt-5.4"}
        yield span(2 * step, operation__name="chat", response__id=f"r{step}", **usage)
        yield span(2 * step + 1, operation__name="execute_tool", tool__name=tool, tool__call__id=f"c{step}")


def test_hashed_names_are_resolved_by_a_listing_and_are_a_gap_without_one(tmp_path):
    hashed = "/".join(hashlib.sha256(part).hexdigest() for part in (b"my-git", b"status"))
    logs = [list(copilot_spans("tool_search_tool", hashed))]
    known = analysed(tmp_path, logs, listings())["github-copilot"]
    assert [(t.name, t.server, t.deferred) for t in known.tools if t.calls] == [("my-git-status", "my-git", True)]
    unknown = analysed(tmp_path, logs)["github-copilot"]
    assert "nothing_to_pin" not in codes(unknown)
    assert "--catalog" in next(gap.remedy for gap in unknown.gaps if gap.code == "mcp_names_hidden")
