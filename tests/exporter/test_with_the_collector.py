"""The exporter's lines must mean to the collector what the raw exchanges mean."""

import gzip
import json

import msgspec

from tests.support.sdk_agents import AGENTS, MARKER, anthropic_tools, run_session
from tests.support.server import Server
from tests.support.stub_collector import StubCollector
from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.options import ReadOptions
from toolpin_exporter import apply, flush, instrument, record, stats

SESSIONS = 22
BODIES = ("request", "response", "response_sse", "status")
CLOCK_READINGS = ("timestamp", "latency_ms", "ttft_ms", "search_ms")


def run_fleet(provider, url, token):
    """The raw log of every kind of agent, streaming in every other session."""
    for agent, (sdk, *_) in AGENTS.items():
        client = instrument(getattr(provider, sdk)(api_key=f"{MARKER}-key"), agent=agent, url=url, token=token)
        for number in range(SESSIONS):
            run_session(provider, client, agent, number, stream=number % 2 == 1)
        for exchange in provider.exchanges:
            exchange.setdefault("agent", agent)
    assert flush(120)
    return provider.exchanges


def test_the_live_result_is_that_of_the_raw_log_and_holds_no_content(provider, tmp_path):
    sent_before = stats()["sent"]
    with Server(tmp_path / "server", ingest_token="in", read_token="out") as server:
        with StubCollector(forward_to=server.url) as tap:
            raw = run_fleet(provider, tap.url, "in")
        stored_result = server.post("/v1/analyses").raise_for_status().json()["agents"]
        # The server may have analysed half of the traffic by itself, and it keeps advice that is still nearly the best.
        # A named preset asks without that memory, as `analyze` does.
        live = server.get("/v1/recommendations?optimize=balanced").json()["agents"]
        config = server.cli("config", "--agent", "messages", "--target", "json", "--url", server.url)
        stored = b"".join(path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    # Two clocks never agree, so the raw log takes the exporter's readings, and nothing else from it.
    for exchange, line in zip(raw, tap.lines, strict=True):
        exchange.update({key: line.get(key) for key in CLOCK_READINGS})
    log = tmp_path / "raw.jsonl"
    log.write_text("".join(json.dumps(exchange) + "\n" for exchange in raw))
    analysed = server.cli("analyze", log, "--json", keep_queries="false")
    assert analysed.returncode == 0, analysed.stderr

    assert {agent["agent"]: (agent["sessions"], agent["requests"]) for agent in live} == dict.fromkeys(
        AGENTS, (SESSIONS, 3 * SESSIONS)
    )
    assert "unknown" not in {agent["verdict"]["strategy"] for agent in live}
    assert live == json.loads(analysed.stdout)["agents"]
    assert stats()["sent"] - sent_before == len(raw)
    stored += b"".join(path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    assert b"tool_11" in stored
    assert MARKER in log.read_text()
    assert MARKER not in tap.wire
    assert MARKER.encode() not in stored

    [entry] = [agent for agent in stored_result if agent["agent"] == "messages"]
    nothing_deferred = apply(anthropic_tools("server"), {"strategy": "load_all"})
    assert apply(nothing_deferred, json.loads(config.stdout)) == apply(nothing_deferred, entry)


def test_a_collector_with_a_new_store_gets_the_catalog_again(provider, tmp_path):
    with Server(tmp_path) as server:
        client = instrument(provider.anthropic(), url=server.url)
        run_session(provider, client, "custom-search", 0, stream=False)
        assert flush(120)
        server.kill()
        run_session(provider, client, "custom-search", 1, stream=True)
        server.settings["db"] = tmp_path / "new.duckdb"
        server.start()
        assert flush(120)
        server.post("/v1/analyses").raise_for_status()
        [agent] = server.get("/v1/recommendations").json()["agents"]
    assert (agent["requests"], len(agent["tools"])) == (3, 12)


def meaning(entry, keep_queries):
    """The records read from an entry, with catalogs spelt out."""
    batch = read_body(entry, ReadOptions(keep_queries=keep_queries))
    records = [msgspec.to_builtins(each) for each in batch.records]
    for fields in records:
        if "catalog" in fields:
            fields["catalog"] = batch.catalogs[fields["catalog"]].entries
        if "supplied" in fields:  # what an earlier search defined is not defined again
            fields["supplied"] = [tool.name for tool in batch.catalogs[fields["supplied"]].entries]
        if fields.get("error") or fields.get("api") == "converse":  # with no response id, a hash of the line
            del fields["id"]
    return records


def assert_same_meaning(exchanges, path, keep_queries):
    for exchange in exchanges:
        record(**exchange, file=path, keep_queries=keep_queries)
    assert flush(120)
    catalogs = {}
    for exchange, line in zip(exchanges, map(json.loads, path.read_bytes().splitlines()), strict=True):
        if digest := line.get("tools_digest"):
            line["request"]["tools"] = catalogs.setdefault(digest, line["request"].get("tools"))
        expected = meaning(json.dumps(exchange).encode(), keep_queries)
        assert expected
        assert meaning(json.dumps(line).encode(), keep_queries) == expected


def test_real_recordings_mean_the_same_when_cut_down(real_traffic, tmp_path):
    exchanges = []
    for path in sorted((real_traffic / "exchanges").glob("*.jsonl.gz")):
        for entry in gzip.decompress(path.read_bytes()).splitlines():
            if read_body(entry, ReadOptions()).records:
                bodies = {key: value for key, value in json.loads(entry).items() if key in BODIES}
                exchanges.append({**bodies, "timestamp": 1_800_000_000})
    assert len(exchanges) > 1000
    assert_same_meaning(exchanges, tmp_path / "lines.jsonl", keep_queries=True)


def test_bedrock_converse_means_the_same_when_cut_down(tmp_path):
    use = {"role": "assistant", "content": [{"toolUse": {"toolUseId": "t1", "name": "a", "input": {"q": MARKER}}}]}
    result = {"toolResult": {"toolUseId": "t1", "status": "error", "content": [{"text": MARKER}]}}
    request = {
        "modelId": "anthropic.claude-sonnet-4-6",
        "toolConfig": {"tools": [{"toolSpec": {"name": "a", "inputSchema": {"json": {"type": "object"}}}}]},
        "messages": [{"role": "user", "content": [{"text": MARKER}]}, use, {"role": "user", "content": [result]}],
    }
    response = {"output": {"message": use}, "usage": {"inputTokens": 9, "outputTokens": 3}}
    exchange = {"request": request, "response": response, "status": 200, "timestamp": 1_800_000_000}
    assert_same_meaning([exchange], tmp_path / "lines.jsonl", keep_queries=False)
    assert MARKER not in (tmp_path / "lines.jsonl").read_text()


def test_the_query_of_an_empty_custom_search_is_kept_and_other_arguments_are_not(tmp_path):
    def turn(number, name, query, result):
        use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": {"query": query}}
        answer = {"type": "tool_result", "tool_use_id": f"t{number}", "content": result}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]

    found = [{"role": "user", "content": "Hi"}, *turn(1, "look", "a", [{"type": "tool_reference", "tool_name": "a"}])]
    response = {"id": "msg_1", "type": "message", "content": []}
    exchanges = [
        {"request": {"messages": found + last}, "response": response, "status": 200, "timestamp": 1_800_000_000}
        for last in (turn(2, "look", "a missing tool", "Nothing"), turn(2, "sql", MARKER, "Nothing"))
    ]
    assert_same_meaning(exchanges, tmp_path / "lines.jsonl", keep_queries=True)
    assert "a missing tool" in (tmp_path / "lines.jsonl").read_text()
    assert MARKER not in (tmp_path / "lines.jsonl").read_text()
