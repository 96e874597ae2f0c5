"""Miscounts and lost records that users of other tools have reported, each on generated input."""

import copy
import json
from contextlib import closing
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient
from typer.testing import CliRunner

from tests.support.scripted_traffic import MODEL, Log, answer, catalog
from toolpin.cli import app
from toolpin.server.app import create_app
from toolpin.server.service import Service
from toolpin.settings import Settings
from toolpin_collector.store import Store

NOW = datetime.now(UTC)


def toolpin(*arguments):
    run = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert run.exit_code == 0, run.output
    return json.loads(run.stdout)


def save(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


@pytest.fixture
def analyze(tmp_path):
    def only_agent(*documents):
        (agent,) = toolpin("analyze", save(tmp_path / "log.jsonl", documents))["agents"]
        return agent

    return only_agent


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        Store(tmp_path_factory.mktemp("server") / "toolpin.duckdb") as store,
        closing(Service(store, Settings())) as service,
        TestClient(create_app(service), base_url="http://127.0.0.1:8741") as client,
    ):
        yield client


def message(identifier="msg_1", calls=(), **usage):
    content = [{"type": "tool_use", "id": f"toolu_{identifier}_{name}", "name": name, "input": {}} for name in calls]
    usage = {"input_tokens": 10, "output_tokens": 9, **usage}
    return {
        "id": identifier,
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": content,
        "usage": usage,
    }


def transcript_line(response, **keys):
    place = {"sessionId": "one", "cwd": "/srv/shop", "timestamp": NOW.isoformat()}
    return {"type": "assistant", **place, "message": response, **keys}


def test_otel_input_tokens_already_hold_the_cached_ones(analyze):
    """langfuse/langfuse#12306"""
    texts = {"operation.name": "chat", "provider.name": "anthropic", "request.model": MODEL, "response.id": "msg_1"}
    counts = {"input_tokens": 130_213, "cache_read.input_tokens": 128_955, "cache_creation.input_tokens": 1_253}
    attributes = [{"key": f"gen_ai.{key}", "value": {"stringValue": text}} for key, text in texts.items()] + [
        {"key": f"gen_ai.usage.{key}", "value": {"intValue": str(count)}}
        for key, count in {**counts, "output_tokens": 9}.items()
    ]
    start = int(NOW.timestamp()) * 10**9
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 10**9)}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "chat", "attributes": attributes, **times}
    traced = analyze({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    raw = message(input_tokens=5, cache_read_input_tokens=128_955, cache_creation_input_tokens=1_253)
    expected = {"uncached": 5, "cache_read": 128_955, "cache_write": 1_253, "output": 9}
    assert traced["tokens"] == analyze({"response": raw})["tokens"] == expected


def test_openai_prompt_tokens_already_hold_the_cached_ones(analyze):
    """langfuse/langfuse#10592"""
    usage = {"prompt_tokens": 17_903, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 17_817}}
    choices = [{"index": 0, "message": {"role": "assistant", "content": "Generated."}}]
    response = {"id": "chatcmpl-1", "object": "chat.completion", "model": "gpt-4.1", "choices": choices, "usage": usage}
    agent = analyze({"response": response})
    assert (agent["tokens"]["uncached"], agent["tokens"]["cache_read"]) == (86, 17_817)
    assert agent["strategies"]["current"]["first_prompt_tokens"]["value"] == 17_903


def test_usage_repeated_in_a_stream_counts_once(analyze):
    """langchain-ai/langchainjs#10249"""
    start = message(cache_read_input_tokens=4000, cache_creation_input_tokens=300)
    events = [
        {"type": "message_start", "message": start},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {**start["usage"], "output_tokens": 40},
        },
        {"type": "message_stop"},
    ]
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    expected = {"uncached": 10, "cache_read": 4000, "cache_write": 300, "output": 40}
    assert analyze({"response_sse": stream})["tokens"] == expected


def test_lines_of_one_response_merge_to_the_largest_output_and_every_call(analyze):
    """ccusage/ccusage#901"""
    parts = [("Read", 9), ("Grep", 9), ("Edit", 159)]
    agent = analyze(*(transcript_line(message(calls=[name], output_tokens=n), requestId="r") for name, n in parts))
    assert (agent["requests"], agent["tokens"]["uncached"], agent["tokens"]["output"]) == (1, 10, 159)
    assert {tool["name"]: tool["calls"] for tool in agent["tools"]} == {"Read": 1, "Grep": 1, "Edit": 1}


def test_repeats_with_only_a_message_id_are_one_row_however_often_imported(tmp_path):
    """ccusage/ccusage#976"""
    log, store = save(tmp_path / "log.jsonl", [transcript_line(message(calls=["Read"]))] * 3), tmp_path / "t.duckdb"
    assert [toolpin("import", log, "--db", store)["ingest"]["accepted"] for _ in range(2)] == [1, 0]
    (agent,) = toolpin("recommend", "--db", store)["agents"]
    assert (agent["requests"], agent["tokens"]["output"], agent["tools"][0]["calls"]) == (1, 9, 1)


def test_a_subagents_file_counts_as_an_agent_with_its_own_tools(tmp_path):
    """majiayu000/ccstats#85"""
    save(tmp_path / "one.jsonl", [transcript_line(message("msg_1", ["Task"]))])
    lines = [transcript_line(message(f"msg_{n}", ["Grep"]), isSidechain=True, agentId="a1") for n in (2, 3)]
    save(tmp_path / "one" / "subagents" / "agent-a1.jsonl", lines)
    agents = {
        agent["agent"]: (agent["requests"], [tool["name"] for tool in agent["tools"]])
        for agent in toolpin("analyze", tmp_path)["agents"]
    }
    assert agents == {"shop": (1, ["Task"]), "shop/subagent": (2, ["Grep"])}


def with_nul(value):
    if isinstance(value, dict):
        return {key: with_nul(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_nul(item) for item in value]
    return f"{value}\0" if isinstance(value, str) else value


def test_a_nul_in_one_record_loses_none_of_the_others(server):
    """BerriAI/litellm#31705"""
    entries = Log("nul").sessions(100, catalog(2, 0), [answer()]).entries
    spoilt = copy.deepcopy(entries[50])
    names_only = {
        **spoilt,
        "agent": "nul\0",
        "session": "\0",
        "response": {**spoilt["response"], "id": "\0", "model": "\0"},
    }
    names_only["request"] = {**spoilt["request"], "tools": with_nul(spoilt["request"]["tools"])}
    for bad in (with_nul(spoilt), names_only):
        reply = server.post("/v1/exchanges", json=[*entries[:50], bad, *entries[51:]]).json()
        assert reply["accepted"] + reply["duplicates"] + len(reply["rejected"]) == 100
        assert len(reply["rejected"]) <= 1
    server.post("/v1/analyses").raise_for_status()
    agents = {agent["agent"]: agent["requests"] for agent in server.get("/v1/recommendations").json()["agents"]}
    assert agents["nul"] >= 99


def test_a_partly_bad_batch_gets_reasons_and_moves_a_counter(server):
    """Arize-ai/phoenix#9138"""

    def rejected():
        families = text_string_to_metric_families(server.get("/metrics").text)
        samples = [
            sample for family in families if family.name == "toolpin_ingest_records" for sample in family.samples
        ]
        return sum(sample.value for sample in samples if sample.labels["outcome"] == "rejected")

    before = rejected()
    good = [json.dumps(entry) for entry in Log("mixed").sessions(2, catalog(2, 0), [answer()]).entries]
    lines = [good[0], '{"response": ', json.dumps({"response": message(input_tokens=-1)}), good[1]]
    reply = server.post("/v1/exchanges", content="\n".join(lines)).json()
    assert reply["accepted"] == 2
    assert [each["where"][-1] for each in reply["rejected"]] == ["2", "3"]
    assert len({each["reason"] for each in reply["rejected"]}) == 2
    assert rejected() == before + 2
