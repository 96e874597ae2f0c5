"""Reading LiteLLM's logging payloads."""

import base64
import json

import pytest

from tests.support.litellm_payloads import TOOLS, payload
from tests.support.server import Server
from tests.support.spans import linked, marker_places, offered, read, summary
from tests.support.stored import record as made
from toolpin_collector.readers.litellm import read_body
from toolpin_collector.readers.options import NamingRule, ReadOptions

WRAPPED = "resp_" + base64.b64encode(b"litellm:custom_llm_provider:openai;model_id:None;response_id:resp_7").decode()


def test_tokens_times_calls_and_searches():
    batch = read(payload())
    (record,), evidence = batch.records, linked(batch)
    assert (record.uncached, record.cache_read, record.cache_write, record.output) == (100, 600, 300, 50)
    assert (record.latency, record.ttft, record.api) == (3, 1, "messages")
    assert summary(evidence).items() >= {"calls": {"a": 1}, "searches": 1, "found": ["a"]}.items()
    assert offered(evidence) == {"tool_search_tool_bm25": False, "a": True}
    assert "SECRET" not in repr(batch)


def test_redacted_requests_share_a_session_only_when_the_caller_names_one():
    redacted = [payload(number, "redacted-by-litellm") for number in range(3)]
    assert not linked(read(*redacted)).sessions.known.any()
    assert linked(read(*(each | {"trace_id": "named"} for each in redacted))).sessions.known.tolist() == [True]


def passed_through(number, messages, length=None):
    body = json.dumps({"model": "claude-sonnet-4-6", "tools": TOOLS, "messages": messages})[:length]
    return payload(number, body, call_type="pass_through_endpoint", model_parameters={})


def test_a_pass_through_request_keeps_its_tools_and_its_session():
    opening = {"role": "user", "content": "SECRET"}
    search = {"role": "assistant", "content": [{"type": "server_tool_use", "id": "srvtoolu_1"}]}
    batch = read(passed_through(1, [opening]), passed_through(2, [opening, search, opening]))
    assert summary(linked(batch)).items() >= {"sessions": 1, "requests": 2}.items()
    assert offered(linked(batch)) == {"tool_search_tool_bm25": False, "a": True}
    assert "SECRET" not in repr(batch)
    (cut,) = read(passed_through(1, [opening], length=40)).records
    assert (cut.catalog, cut.session_key, cut.output) == (None, None, 50)


def test_a_wrapped_response_id_is_unwrapped():
    (record,) = read(payload(call_type="aresponses", response={"id": WRAPPED, "object": "response"})).records
    assert (record.id, record.request_id) == ("resp_7", WRAPPED)


@pytest.mark.parametrize(("delay", "output", "requests"), [(0.2, 50, 1), (60, 50, 2), (0.2, 51, 2)])
def test_a_clients_copy_under_an_encrypted_id_is_matched_by_counts_and_time(delay, output, requests):
    logged = payload(
        call_type="aresponses", model="gpt-5.4", custom_llm_provider="openai", prompt_tokens=900, completion_tokens=50
    )
    batch = read(logged | {"response": {"id": WRAPPED, "object": "response"}})
    batch.add(made("resp_encrypted", api="responses", start=logged["startTime"] - delay, uncached=900, output=output))
    assert summary(linked(batch))["requests"] == requests


def test_a_failure_keeps_only_its_kind():
    failure = {"error_code": "400", "error_message": "All tools cannot be deferred. SECRET"}
    batch = read(payload(status="failure", response={}, prompt_tokens=0, error_information=failure))
    assert [(each.status, each.error, each.uncached) for each in batch.records] == [(400, "all_deferred", None)]
    assert "SECRET" not in repr(batch)


def test_embeddings_and_answers_from_litellms_cache_are_skipped():
    batch = read(payload(cache_hit=True), payload(call_type="aembedding", messages=[[1, 2]]))
    assert (batch.records, batch.skipped) == ([], 2)


@pytest.mark.parametrize(
    ("changes", "rules", "agent"),
    [
        ({}, (), "default"),
        ({}, (NamingRule("key_alias", "*-laptop", "laptops"),), "laptops"),
        ({}, (NamingRule("tag", "team:pay", "payments"),), "payments"),
        ({"request_tags": ["agent:triage"]}, (), "triage"),
    ],
)
def test_naming(changes, rules, agent):
    assert read(payload(**changes), naming=rules).records[0].agent == agent


def test_the_route_takes_each_format_and_rejects_a_bad_item_alone(tmp_path):
    with Server(tmp_path) as server:
        array = server.post("/v1/litellm", json=[payload(1), payload(2, startTime="SECRET")]).json()
        lines = server.post("/v1/litellm", content="\n".join(json.dumps(payload(n)) for n in (1, 2))).json()
        single = server.post("/v1/litellm", json=payload(3)).json()
        assert [(each["accepted"], each["duplicates"]) for each in (array, lines, single)] == [(1, 0), (1, 1), (1, 0)]
        assert [each["where"] for each in array["rejected"]] == ["item 2"]
        assert server.post("/v1/litellm", json={"model": "x"}).status_code == 400
        assert "SECRET" not in str(array)
        assert not marker_places(server, "SECRET")


def test_a_mangled_call_type_is_named_and_not_skipped_as_another_kind_of_call():
    batch = read_body(
        json.dumps([payload() | {"call_type": kind} for kind in ("", " Acompletion", "aembedding")]).encode(),
        ReadOptions(),
    )
    assert (["call_type" in each.reason for each in batch.rejected], batch.skipped) == ([True, True], 1)
