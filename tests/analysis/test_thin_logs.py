"""Logs that lack something. What they cannot show must come out as unknown, never as advice."""

import json
import re

import pytest

from toolpin.run.pipeline import analyze_exchanges, analyze_whole, temporary_store, write_batches
from toolpin.views import terminal
from toolpin.views.report import write_report
from toolpin_analysis.advice.whatif import compare
from toolpin_analysis.link import link
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.listing import read_listing
from toolpin_collector.readers.options import ReadOptions

SESSIONS = 25
SEARCH = {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}
DONE = [{"type": "text", "text": "Done."}]


def tool(name, **flags):
    return {"name": name, "description": "Finds the orders of a customer. " * 20, "input_schema": {}, **flags}


LOADED = [tool(f"t{n}") for n in range(30)]
DEFERRED = [tool(f"t{n}", defer_loading=True) for n in range(30)]


def call(name):
    return [{"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": {}}]


def search(name):
    found = {
        "type": "tool_search_tool_search_result",
        "tool_references": [{"type": "tool_reference", "tool_name": name}],
    }
    return [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": SEARCH["name"], "input": {"pattern": name}},
        {"type": "tool_search_tool_result", "tool_use_id": "srvtoolu_1", "content": found},
    ]


def exchanges(tools, *turns, prompt=9000):
    log = []
    for session in range(SESSIONS):
        history = [{"role": "user", "content": "Hello"}]
        for step, content in enumerate([*turns, DONE]):
            usage = {"input_tokens": prompt, "output_tokens": 80}
            log.append(
                {
                    "session": session,
                    "timestamp": 1_796_115_600 + session * 600 + step * 10,
                    "latency_ms": 2000 + session + 1500 * (content[0]["type"] == "server_tool_use"),
                    "request": {"model": "claude-sonnet-4-6", "tools": tools, "messages": history},
                    "response": {"id": f"msg_{session}_{step}", "type": "message", "content": content, "usage": usage},
                }
            )
            results = [{"type": "tool_result", "tool_use_id": b["id"]} for b in content if b["type"] == "tool_use"]
            history = [*history, {"role": "assistant", "content": content}, {"role": "user", "content": results}]
    return log


def agent_of(log):
    (agent,) = documented(analyze_exchanges(log)).agents
    return agent


def codes(part):
    return [reason.code for reason in part.reasons]


def what_if(log, *pins):
    with temporary_store() as store:
        write_batches(store.writer.write, read_entries(log, ReadOptions()))
        (traffic,) = store.reader.traffic(0, None, None)
    return compare(link(traffic), Policy(), (), True, list(pins))


def test_requests_without_responses_give_no_advice():
    log = [entry | {"response": None} for entry in exchanges(LOADED, call("t0"))]
    verdict = agent_of(log).verdict
    assert (verdict.strategy, verdict.change, codes(verdict)[0]) == ("unknown", False, "calls_unknown")
    assert what_if(log, "t0").summary.startswith("This cannot be judged")


def test_one_missing_response_changes_no_advice():
    log = exchanges(LOADED, call("t0"))
    log[-1]["response"] = None
    assert (agent_of(log).verdict.change, agent_of(log).verdict.pins) == (True, ["t0"])


def test_without_usage_a_search_never_looks_like_a_saving():
    log = exchanges(LOADED, call("t0"), call("t1"))
    for entry in log:
        del entry["response"]["usage"]
    (agent,) = documented(analyze_exchanges(log, Policy(optimize="cost"))).agents
    assert (agent.verdict.pins, agent.strategies.pinned.cost_usd) == (["t0", "t1"], None)


def test_one_of_two_tools_that_a_search_supplies_removes_no_search():
    turn = search("t0") + call("t0") + call("t1")
    turn[1]["content"]["tool_references"].append({"type": "tool_reference", "tool_name": "t1"})
    log = exchanges([SEARCH, *DEFERRED], turn)
    one, both = what_if(log, "t0").proposed, what_if(log, "t0", "t1").proposed
    assert (one.searches.value, both.searches.value, one.cost_usd.basis) == (1, 0, "estimated")


def test_nothing_but_errors_gives_no_verdict():
    failure = {"status": 529, "response": {"type": "error", "error": {"type": "overloaded_error"}}}
    verdict = agent_of([entry | failure for entry in exchanges(LOADED)]).verdict
    assert (verdict.strategy, codes(verdict)[0]) == ("unknown", "only_errors")


def test_zeros_that_a_logger_fills_in_are_unknown():
    log = exchanges([tool("find_tools"), *DEFERRED], call("find_tools"), prompt=0)
    agent = agent_of([entry | {"latency_ms": 0} for entry in log])
    assert (agent.tokens.uncached, agent.strategies.current.cost_usd) == (None, None)
    assert (agent.search.count, agent.search.seconds.basis) == (SESSIONS, "assumed")


@pytest.mark.parametrize(("turns", "empty"), [([call("t0")], 0), ([call("find_tools"), call("t0")], SESSIONS)])
def test_an_own_search_tool_that_never_finds_anything_is_no_pin(turns, empty):
    agent = agent_of(exchanges([tool("find_tools"), LOADED[0], *DEFERRED[1:]], *turns))
    assert (agent.verdict.current_strategy, agent.verdict.current_pins) == ("search", ["t0"])
    assert agent.verdict.strategy != "unknown"
    assert (agent.search.tools, agent.search.empty) == (["find_tools"], empty)


def test_a_tool_with_a_similar_name_is_no_search_tool():
    agent = agent_of(exchanges([tool("upload_tool"), LOADED[0], *DEFERRED[1:]], call("t0")))
    assert codes(agent.verdict)[0] == "unreachable_tools"


def test_search_time_is_whole_when_every_reply_has_one_length():
    log = exchanges([SEARCH, *DEFERRED], search("t0") + call("t0"), call("t0"), prompt=2000)
    assert agent_of(log).search.seconds.value == pytest.approx(1.5, abs=0.05)


def test_an_unlisted_toolset_is_not_taken_for_the_two_tools_in_use(tmp_path):
    uses = [{"type": "mcp_tool_use", "id": name, "name": name, "server_name": "gh", "input": {}} for name in "ab"]
    log = exchanges([{"type": "mcp_toolset", "mcp_server_name": "gh"}], uses, prompt=40_000)
    result = documented(analyze_exchanges(log))
    (agent,) = result.agents
    assert codes(agent.verdict)[0] == codes(agent.guidance)[0] == "catalog_unknown"
    assert (agent.strategies.current.definition_tokens, agent.strategies.search.cost_usd) == (None, None)
    assert agent.strategies.current.cost_usd.value == pytest.approx(2 * (40_000 * 3 + 80 * 15) / 1e6)
    tried = what_if(log, "gh")
    assert (tried.pins, tried.summary.partition(".")[0]) == (["gh_a", "gh_b"], "This cannot be judged")
    for name in ("report.html", "report.md"):
        write_report(tmp_path / name, result, None)
        assert "cannot be judged" in (tmp_path / name).read_text()


def test_a_search_over_tools_that_no_request_lists_cannot_be_turned_off():
    found = {"type": "function", "name": "t0", "description": "Finds an order.", "parameters": {}}
    turns = [
        ("Hello", {"type": "tool_search_call", "call_id": "s", "execution": "client", "arguments": {}}),
        (
            [{"type": "tool_search_output", "call_id": "s", "execution": "client", "tools": [found]}],
            {"type": "function_call", "call_id": "c", "name": "t0", "arguments": "{}"},
        ),
    ]
    log = [
        {
            "session": session,
            "timestamp": 1_796_115_600 + session * 600 + step,
            "latency_ms": 2000,
            "request": {"model": "gpt-5.4", "input": given, "tools": [{"type": "tool_search", "execution": "client"}]},
            "response": {"id": f"resp_{session}_{step}", "output": [item], "usage": {"input_tokens": 900 + step * 99}},
        }
        for session in range(SESSIONS)
        for step, (given, item) in enumerate(turns)
    ]
    agent = agent_of(log)
    assert (agent.verdict.strategy, agent.verdict.pins) == ("search", ["t0"])
    assert agent.strategies.load_all.cost_usd is None


def test_the_terminal_says_why_nothing_changes_and_pads_no_line(capsys):
    log = exchanges(LOADED[:2], call("t0"), call("t1"))
    terminal.print_result(analyze_exchanges([entry | {"agent": "a\nb\x1b[2J"} for entry in log]), in_detail=True)
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith(r"a\nb\x1b[2J ─")
    assert re.match("Keep loading every tool. [Tt]ool search would be no better.", lines[3])
    assert any("Best pins, if search were on" in line for line in lines)
    assert [line for line in lines if line.endswith(" ")] == []


GITHUB = [f"mcp__gh__t{n}" for n in range(30)]


def claude_lines(session, searches, listed=None, stop_reason="end_turn", output=90):
    """stream-json when it has a list of tools, else a transcript that has none."""
    lines = [{"type": "system", "subtype": "init", "tools": listed}] if listed else []
    lines.append({"type": "user", "message": {"content": "Hello"}})
    for step, name in enumerate(["ToolSearch"] * searches + [GITHUB[0], "Bash"]):
        usage = {"input_tokens": 20_000 + 500 * step, "output_tokens": output}
        reply = {"id": f"msg_{session}_{step}", "model": "claude-sonnet-4-6", "stop_reason": stop_reason}
        found = [{"type": "tool_reference", "tool_name": GITHUB[0]}] if name == "ToolSearch" else "ok"
        result = {"type": "tool_result", "tool_use_id": f"toolu_{name}", "content": found}
        lines.append({"type": "assistant", "message": reply | {"usage": usage, "content": call(name)}})
        lines.append({"type": "user", "message": {"content": [result]}})
    name = {"session_id" if listed else "sessionId": f"s{session}"}
    return [line | name | {"timestamp": 1_796_115_600 + session * 600 + 4 * n} for n, line in enumerate(lines)]


def claude_agent(folder, sessions, catalog=None):
    log = folder / "log.jsonl"
    log.write_text("".join(json.dumps(line) + "\n" for lines in sessions for line in lines))
    with temporary_store() as store:
        write_batches(store.writer.write, read_paths([log], ReadOptions()))
        if catalog:
            (folder / "gh.json").write_text(json.dumps(catalog))
            store.writer.write(read_listing("gh", folder / "gh.json"))
        (agent,) = documented(analyze_whole(store, Policy())).agents
    return agent


def test_a_server_is_not_pinned_on_the_size_of_the_one_tool_seen(tmp_path):
    sessions = [claude_lines(session, 1) for session in range(SESSIONS)]
    agent = claude_agent(tmp_path, sessions)
    assert (agent.verdict.servers, list(agent.verdict.single_pins)) == ([], ["gh"])
    assert agent.strategies.current.definition_tokens is None
    listed = claude_agent(tmp_path, sessions, {"tools": LOADED[:2]})
    assert (listed.verdict.change, listed.verdict.servers) == (True, ["gh"])


def test_sessions_from_before_search_was_on_do_not_make_tools_look_pinned(tmp_path):
    before = [claude_lines(session, 0, ["Bash", *GITHUB]) for session in range(40)]
    after = [claude_lines(session, 1, ["ToolSearch", "Bash", *GITHUB]) for session in range(40, 60)]
    agent = claude_agent(tmp_path, before + after)
    assert (agent.verdict.current_strategy, agent.verdict.current_pins, agent.search.fruitless) == ("search", [], 0)


@pytest.mark.parametrize(("searches_now", "pinned_now"), [(0, GITHUB), (1, [])])
def test_a_change_of_pins_is_seen_in_a_list_that_has_no_flags(tmp_path, searches_now, pinned_now):
    listed = ["ToolSearch", "Bash", "mcp__db__query", *GITHUB]
    sessions = [claude_lines(n, searches_now if n >= 40 else 1 - searches_now, listed) for n in range(60)]
    agent = claude_agent(tmp_path, sessions)
    assert (sorted(agent.verdict.current_pins), agent.search.fruitless) == (sorted(pinned_now), 0)


@pytest.mark.parametrize(("stop_reason", "basis"), [("tool_use", "estimated"), (None, "assumed")])
def test_unfinished_output_counts_are_named_and_time_nothing(tmp_path, stop_reason, basis):
    agent = claude_agent(tmp_path, [claude_lines(n, 0, stop_reason=stop_reason, output=3) for n in range(SESSIONS)])
    assert agent.search.seconds.basis == basis
    assert ("output_partial" in codes(agent.verdict)) == (stop_reason is None)
