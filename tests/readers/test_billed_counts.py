"""Counts that are not where the usual fields say. The conformance fixtures hold one of each provider's."""

from hypothesis import given
from hypothesis import strategies as st

from tests.support import client_logs
from tests.support.exchanges import (
    hosted_result,
    hosted_search,
    messages,
    read,
    read_log,
    read_one,
    result,
    tokens,
    use,
)
from tests.support.stored import count_rows
from toolpin_collector.records import Pass
from toolpin_collector.store import Store

TEXT = {"type": "text", "text": "…"}


def counts(prompt, output, **more):
    return {"input_tokens": prompt, "output_tokens": output, **more}


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=3), min_size=1, max_size=5), st.booleans())
def test_passes_are_those_that_the_provider_ran(rounds, ends_in_text):
    """Each round is one pass that makes some searches (true) and connector calls (false) at once."""
    blocks = []
    for number, made in enumerate(rounds):
        named = [(f"id_{number}_{place}", is_search) for place, is_search in enumerate(made)]
        blocks += [hosted_search(i) if s else use("a", i, "mcp_tool_use") | {"server_name": "m"} for i, s in named]
        blocks += [hosted_result(i) if s else {"type": "mcp_tool_result", "tool_use_id": i} for i, s in named]
    record, _ = read_one(messages(blocks + [TEXT] * ends_in_text))
    assert record.pass_count == (None if all(map(all, rounds)) else len(rounds) + 1)
    assert [call.pass_index for call in record.calls] == [n for n, made in enumerate(rounds) for s in made if not s]


def test_a_call_that_waits_for_the_client_ends_the_passes():
    fetch, fetched = use("web_fetch", "s1", "server_tool_use"), {"type": "web_fetch_tool_result", "tool_use_id": "s1"}
    assert read_one(messages([fetch, use("weather", "t1"), fetched]))[0].pass_count == 1
    assert read_one(messages([fetch, use("weather", "t1")]))[0].pass_count is None


def test_totals_that_hold_only_the_first_pass_give_way_to_the_list():
    passes = [counts(400, 20, type="message"), counts(900, 80, type="message")]
    record, _ = read_one(messages(usage=counts(400, 100, iterations=passes)))
    assert (record.uncached, record.output, record.first_pass) == (1300, 100, 400)


def test_compaction_counts_when_it_is_the_only_pass_listed():
    passes = [counts(5000, 100, type="compaction")]
    assert read_one(messages(usage=counts(0, 0, iterations=passes)))[0].uncached == 5000
    assert read_one(messages(usage=counts(70, 9, iterations=passes)))[0].uncached == 5070


def test_an_attempt_before_a_fallback_counts_if_it_wrote_anything():
    served = counts(410, 260, type="fallback_message", model="claude-sonnet-4-6")
    for written, passes in ((0, []), (30, [Pass("message", "claude-fable-5", 530, output=30)])):
        declined = counts(530, written, type="message", model="claude-fable-5")
        record, _ = read_one(messages(usage=counts(410, 260, iterations=[declined, served])))
        assert (record.passes[:1], record.uncached, record.output) == (passes, 410 + 530 * len(passes), 260 + written)


def test_a_boto3_response_is_read_as_it_is_returned():
    events = [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "t1", "name": "find"}}}},
        {"metadata": {"usage": {"inputTokens": 40, "outputTokens": 7}}},
    ]
    request, metadata = {"modelId": "amazon.nova-pro-v1:0", "messages": []}, {"ResponseMetadata": {"RequestId": "r1"}}
    record, _ = read_one({"request": request, "response": {"stream": events} | metadata})
    assert (tokens(record), record.calls[0].name, record.request_id) == ((40, None, None, 7), "find", "r1")
    cut = [*events[:2], {"throttlingException": {"message": "Slow down."}}]
    assert read_one({"request": request, "response_sse": cut})[0].error == "other"
    assert read_one({"request": request, "response": {"Error": {"Message": "No."}} | metadata})[0].error == "other"


def test_both_providers_batch_results(tmp_path):
    message = messages(usage=counts(11, 2))["response"]
    body = {"id": "chatcmpl-1", "model": "gpt-5.4", "choices": [], "usage": {"prompt_tokens": 13}}
    refusal = {"type": "error", "error": {"type": "invalid_request_error", "message": "All cannot be deferred"}}
    lines = [
        {"custom_id": "1", "result": {"type": "expired"}},
        {"custom_id": "2", "result": {"type": "succeeded", "message": message}},
        {"custom_id": "3", "result": {"type": "errored", "error": refusal}},
        {"custom_id": "4", "response": {"status_code": 200, "request_id": "r", "body": body}, "error": None},
        {"custom_id": "5", "response": None, "error": {"code": "batch_expired"}},
    ]
    batch = read_log(tmp_path, lines)
    assert [(each.uncached, each.error, each.tier) for each in batch.records] == [
        *((11, None, "batch"), (None, "all_deferred", "batch"), (13, None, "batch"))
    ]
    assert (batch.skipped, batch.rejected) == (2, [])


def relayed(agent, day, prompt):
    return messages(response_id="relay", usage=counts(prompt, 5)) | {"agent": agent, "timestamp": f"2026-10-0{day}"}


def test_requests_under_one_id_are_stored_owned_and_pruned_apart(tmp_path):
    log = [relayed("a", 1, 100), relayed("a", 2, 200), relayed("b", 3, 300)]
    with Store(tmp_path / "store.duckdb") as store:
        accounts = [store.writer.write(read(*lines)) for lines in (log[:2], log[2:], log)]
        assert [(each.accepted, each.duplicates) for each in accounts] == [(2, 0), (1, 0), (0, 3)]
        assert {each.agent: len(each.rows) for each in store.reader.traffic()} == {"a": 2, "b": 1}
        assert store.writer.prune(read(log[2]).records[0].start) == 2
        assert count_rows(store) == 1


def test_a_transcript_whose_responses_share_an_id(tmp_path):
    lines = [client_logs.hears(0)]
    for turn in range(3):
        said = [client_logs.says(10 * turn + 2 + part, "relay", use("Read", f"t{turn}{part}")) for part in range(2)]
        for part, line in enumerate(said):
            line["message"]["usage"] = counts(1000 * (turn + 1), 10 + part)
            lines += [line, client_logs.hears(10 * turn + 2.5 + part, result(f"t{turn}{part}"))]
    found = [(each.uncached, each.output, len(each.calls)) for each in read_log(tmp_path, lines).records]
    assert found == [(1000, 11, 2), (2000, 11, 2), (3000, 11, 2)]
