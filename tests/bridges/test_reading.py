"""Recognising a bridge, and reading what goes through it in each source."""

import json
from pathlib import Path

import duckdb
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toolpin_exporter
from tests.conformance.runner import BRIDGES
from tests.support import client_logs as logs
from tests.support import spans
from tests.support.bridged import FASTMCP, OBJECT, PAIR, STRING, as_json, bridged_log, defined
from tests.support.command import json_of, toolpin, write_log
from tests.support.exchanges import SECRET, read, read_files, read_log, result, use
from toolpin_collector import bridges
from toolpin_collector.bridges.names import called_tools, found_tools
from toolpin_collector.bridges.pairs import Bridge, Shape, find_bridges

ONE_USE = {"calls": {"read_invoice": 1}, "searches": 1, "found": ["read_invoice", "read_order"]}
FOUND = as_json(ONE_USE["found"])
INNER = {"name": "read_invoice", "arguments": {"name": SECRET}}
UNUSUAL = [defined("ask", need=STRING), defined("act", op=STRING, arguments=OBJECT)]
DESCRIBED = {"search": "ask", "call": "act", "tool": "op", "query": "need"}


def uses(batch):
    assert SECRET.encode() not in msgspec.json.encode(batch)
    return {key: value for key, value in spans.summary(spans.linked(batch)).items() if key in ONE_USE}


@pytest.mark.parametrize("name", ["pairs", "names"])
def test_the_exporters_copy_is_the_collectors(name):
    copy = Path(toolpin_exporter.__file__).with_name(f"_bridge_{name}.py")
    assert copy.read_text() == Path(bridges.__file__).with_name(f"{name}.py").read_text()


@pytest.mark.parametrize("case", BRIDGES["pairs"], ids=lambda case: case["about"])
def test_a_pair_is_known_by_its_names_or_its_shape(case):
    found = find_bridges(Shape(*tool.values()) for tool in case["tools"])
    assert [[bridge.search, bridge.call] for bridge in found] == case["pairs"]


@pytest.mark.parametrize("case", BRIDGES["results"], ids=lambda case: case["about"])
def test_a_result_gives_the_names_of_its_tools(case):
    assert found_tools(case["result"]) == case["found"]


def test_a_result_may_be_what_pythons_str_makes_of_it():
    assert found_tools(str(json.loads(FOUND))) == ONE_USE["found"]
    assert found_tools(str(json.loads(FOUND))[:-9]) is None


_KEYS = ["name", "tool", "tools", "server", "calls", "result", "text", "description", "schema"]
_ANY = st.recursive(
    st.none() | st.integers() | st.sampled_from(["a", "", "[", f"{SECRET} b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True)
@given(_ANY)
def test_any_json_gives_only_what_looks_like_a_name(value):
    names = [*called_tools(json.dumps(value)), *(found_tools(json.dumps(value)) or ())]
    # Definitions may be listed by name, so a key can be one.
    assert {name.rpartition("/")[2] for name in names} <= {"a", *_KEYS}


def test_a_query_is_kept_only_when_asked_for():
    log = bridged_log([["read_invoice"]])
    for keep, query in ((False, None), (True, "read invoice")):
        assert list(spans.linked(read(*log, keep_queries=keep)).searches.query) == [query]


def test_a_setting_describes_a_pair_that_nothing_else_shows(tmp_path, monkeypatch):
    log = bridged_log([["read_invoice"]], UNUSUAL, key="op")
    assert uses(read(*log))["calls"] == {"ask": 1, "act": 1}
    assert uses(read(*log, bridges=(Bridge(**DESCRIBED),)))["calls"] == {"read_invoice": 1}

    monkeypatch.setenv("TOOLPIN_BRIDGES", json.dumps([DESCRIBED]))
    for entry in log:
        toolpin_exporter.record(entry["request"], entry["response"], session="s", file=tmp_path / "sent.jsonl")
    assert toolpin_exporter.flush(60)
    assert uses(read_files(tmp_path / "sent.jsonl"))["calls"] == {"read_invoice": 1}


def test_secrets_in_arguments_and_results_do_not_reach_the_store(tmp_path):
    def planted(names):
        listed = [{"name": name, "description": SECRET, "_meta": {"name": SECRET}} for name in names]
        return json.dumps({"tools": listed, "user": {"name": SECRET, "description": SECRET}})

    log = write_log(tmp_path / "log.jsonl", bridged_log([["read_invoice"]], answer=planted))
    assert json_of(toolpin(tmp_path, "import", log, "--json", TOOLPIN_KEEP_QUERIES="true"))
    with duckdb.connect(tmp_path / "toolpin.duckdb", read_only=True) as store:
        tables = [store.execute(f"FROM {name}").fetchall() for (name,) in store.execute("SHOW TABLES").fetchall()]
    assert "read_invoice" in str(tables)
    assert SECRET not in str(tables)


def test_importing_an_old_log_again_names_its_calls():
    log = bridged_log([["read_invoice"]])
    before = read(*(entry | {"session_key": "cut by an older exporter"} for entry in log))
    assert uses(before)["calls"] == {"tool_call": 1}
    after = read(*log)
    after.extend(before)
    assert (uses(after)["calls"], uses(after)["searches"]) == ({"read_invoice": 1}, 1)


def claude_code(search="mcp__gw__search_tools", call="mcp__gw__call_tool", found=FOUND):
    return [
        logs.hears(0),
        logs.says(1, "msg_1", use(search, "t1", query=SECRET)),
        logs.hears(2, result("t1", [{"type": "text", "text": found}])),
        logs.says(3, "msg_2", use(call, "t2") | {"input": INNER}),
        logs.hears(4, result("t2")),
        logs.says(5, "msg_3"),
    ]


def codex():
    lines = [logs.codex_line(0, "session_meta", id=logs.CODEX_SESSION, cwd="/srv/shop")]
    for place, (name, arguments, text) in enumerate([("search_tools", {}, FOUND), ("call_tool", INNER, SECRET)], 1):
        call = {"call_id": f"c{place}", "namespace": "mcp__gw", "name": name, "arguments": json.dumps(arguments)}
        ended = {"invocation": {"server": "gw", "tool": name}, "result": {"Ok": {"content": [{"text": text}]}}}
        lines += [
            logs.codex_item(place, "function_call", **call),
            logs.codex_line(place, "event_msg", type="mcp_tool_call_end", call_id=f"c{place}", **ended),
            logs.codex_item(place, "function_call_output", call_id=f"c{place}", output=SECRET),
            logs.codex_usage(place, 100 * place, 100),
        ]
    return lines


def copilot():
    lines = [logs.copilot_event(0, "session.start", sessionId="p1")]
    for place, (name, arguments, text) in enumerate([("search_tools", {}, FOUND), ("call_tool", INNER, SECRET)], 1):
        call = {"toolCallId": f"c{place}", "name": f"gw-{name}", "mcpServerName": "gw", "arguments": arguments}
        done = {"toolCallId": f"c{place}", "success": True, "result": {"content": text}}
        lines += [
            logs.copilot_says(place, f"r{place}", call),
            logs.copilot_event(place, "tool.execution_complete", **done),
        ]
    return lines


@pytest.mark.parametrize("log", [claude_code, codex, copilot])
def test_a_coding_clients_log_shows_the_real_tools(log, tmp_path):
    batch = read_log(tmp_path, log())
    assert uses(batch) == ONE_USE
    evidence = spans.linked(batch)
    setup = evidence.setups[evidence.sessions.setup[0]]
    deferred = {evidence.tools[tool].name for tool in setup.tools[setup.deferred == 1]}
    assert (setup.strategy, setup.bridge.product, deferred) == ("search", "fastmcp", set(ONE_USE["found"]))


def test_a_search_for_other_things_stays_a_call_and_its_result_is_not_kept(tmp_path):
    for_hire = json.dumps([{"name": SECRET, "description": "A drill."}])
    batch = read_log(tmp_path, claude_code("mcp__shop__search_tools", "mcp__shop__rent", for_hire))
    assert uses(batch) == {"calls": {"mcp__shop__search_tools": 1, "mcp__shop__rent": 1}, "searches": 0, "found": []}


def _said(role, *parts):
    return {"role": role, "parts": list(parts)}


def test_spans_with_messages_show_the_real_tools():
    listed = json.dumps([{"name": each["name"], "parameters": each["input_schema"]} for each in PAIR])
    search = _said(
        "assistant", {"type": "tool_call", "id": "c1", "name": "tool_search", "arguments": {"query": SECRET}}
    )
    found = _said("tool", {"type": "tool_call_response", "id": "c1", "response": FOUND})
    call = _said("assistant", {"type": "tool_call", "id": "c2", "name": "tool_call", "arguments": INNER})

    def request(place, history, reply):
        texts = {"gen_ai.input.messages": json.dumps(history), "gen_ai.output.messages": json.dumps([reply])}
        pairs = spans.chat(response=f"r{place}", **texts, **{"gen_ai.tool.definitions": listed})
        return spans.span(f"chat {place}", place, place + 0.5, pairs)

    assert uses(spans.read(spans.traces(request(1, [], search), request(2, [search, found], call)))) == ONE_USE


def test_tool_spans_name_the_calls_that_a_models_span_leaves_open():
    listed = json.dumps([{"name": each["name"], "parameters": each["input_schema"]} for each in FASTMCP])
    trace = []
    for place, (name, arguments, text) in enumerate([("search_tools", {}, FOUND), ("call_tool", INNER, SECRET)], 1):
        reply = json.dumps([_said("assistant", {"type": "tool_call", "id": f"c{place}", "name": name})])
        asked = spans.chat(response=f"r{place}", **{"gen_ai.output.messages": reply, "gen_ai.tool.definitions": listed})
        content = {"gen_ai.tool.call.arguments": json.dumps(arguments), "gen_ai.tool.call.result": text}
        trace.append(spans.span(f"chat {place}", place, place + 0.4, asked))
        trace.append(spans.span(f"tool {place}", place + 0.5, place + 0.6, spans.tool(name, f"c{place}", **content)))
    assert uses(spans.read(spans.traces(*trace))) == ONE_USE


def test_the_public_bridge_recordings(real_traffic, tmp_path):
    catalog = real_traffic / "catalogs/livemcpbench.json"
    (agent,) = json_of(toolpin(tmp_path, "analyze", real_traffic / "bridge", "--catalog", catalog, "--json"))["agents"]
    assert (agent["requests"], agent["search"]["count"], sum(tool["calls"] for tool in agent["tools"])) == (
        905,
        283,
        531,
    )
    assert [agent["tools"][0][key] for key in ("server", "member", "calls")] == ["desktop-commander", "write_file", 54]
    assert sum(tool["in_catalog"] for tool in agent["tools"]) == 527
