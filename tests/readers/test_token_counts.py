"""Counts are read so that they give the total that their source states. The conformance fixtures hold the wire's."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import spans
from tests.support.client_logs import run_start, says, streamed
from tests.support.exchanges import chat, messages, read_log, read_one, sse, tokens, user
from toolpin_analysis.counts.tokens import count_tokens
from toolpin_collector.readers.token_counts import DISAGREE, Stated, set_counts
from toolpin_collector.records import Record


def counted(stated):
    record = Record(id="r", agent="a", source="test")
    set_counts(record, stated)
    return record


def of_span(**more):
    (record,) = spans.read(spans.traces(spans.span("call", 0, 1, spans.chat(**more)))).records
    return record


@given(st.integers(1, 9000), st.integers(0, 9), st.integers(0, 9), st.integers(1, 900), st.booleans(), st.booleans())
def test_the_total_tells_how_a_source_counts(uncached, reads, writes, text, holds_cache, holds_reasoning):
    read, written, reasoning = reads * 1000, writes * 1000, 777
    prompt = uncached + read + written if holds_cache else uncached
    output = text + reasoning if holds_reasoning else text
    record = counted(Stated(prompt, read, written, output, reasoning, uncached + read + written + text + reasoning))
    assert (tokens(record), record.gaps) == ((uncached, read, written, text + reasoning), [])


@pytest.mark.parametrize(
    ("stated", "counts", "gaps"),
    [
        (Stated(900, 600, None, 50), (300, 600, None, 50), []),
        (Stated(20, 600, None, 50), (20, 600, None, 50), []),
        (Stated(900, 600, None, 50, total=0), (300, 600, None, 50), []),
        (Stated(900, None, None, 50, reasoning=400), (900, None, None, 450), []),
        (Stated(None, 600, None, 50, total=950), (300, 600, None, 50), []),
        (Stated(900, 600, 200, 50, total=1150), (300, 600, 200, 50), []),
        (Stated(900, 600, None, 50, total=950, cache_apart=True), (900, 600, None, 50), []),
        (Stated(900, None, None, 50, total=7000), (900, None, None, 50), [DISAGREE]),
        (Stated(90_000, 89_000, None, 50, total=90_053), (1000, 89_000, None, 50), []),
        (Stated(90_000, 89_000, None, 50, total=90_850), (1000, 89_000, None, 50), [DISAGREE]),
        (Stated(900, 600, None, 50, total=700), (300, 600, None, 50), [DISAGREE]),
    ],
)
def test_counts_with_a_total_that_is_missing_partial_or_wrong(stated, counts, gaps):
    record = counted(stated)
    assert (tokens(record), record.gaps) == (counts, gaps)


def test_a_span_whose_prompt_leaves_out_a_smaller_cache():
    more = {"llm.token_count.prompt_details.cache_read": 2000, "llm.token_count.total": 7030}
    assert tokens(of_span(prompt=5000, output=30, **more)) == (5000, 2000, None, 30)


def test_cache_counts_that_a_converter_moved_to_metadata():
    moved = json.dumps({"gen_ai.usage.cache_read_input_tokens": 700, "gen_ai.usage.cache_write_input_tokens": 90})
    assert tokens(of_span(prompt=1000, metadata=moved, **{"llm.token_count.total": 1800})) == (1000, 700, 90, 10)


def test_the_vercel_sdks_token_details():
    details = {"ai.usage.inputTokenDetails.cacheReadTokens": 300, "ai.usage.inputTokenDetails.cacheWriteTokens": 650}
    assert tokens(of_span(prompt=1000, **details)) == (50, 300, 650, 10)


def test_a_chat_completion_with_no_prompt_count_has_what_its_total_leaves():
    assert tokens(read_one(chat({"completion_tokens": 5, "total_tokens": 75}))[0]) == (70, None, None, 5)


def test_usage_inside_a_choice():
    entry = chat()
    entry["response"]["choices"][0]["usage"] = entry["response"].pop("usage")
    assert tokens(read_one(entry)[0]) == (10, None, None, 5)


@pytest.mark.parametrize(
    ("at_end", "counts"),
    [
        ({"input_tokens": 0}, (400, 3000, None, 9)),
        ({"input_tokens": 0, "cache_read_input_tokens": 0}, (400, 3000, None, 9)),
        ({"input_tokens": 0, "cache_read_input_tokens": 3400}, (0, 3400, None, 9)),
    ],
)
def test_zeros_at_the_end_of_a_stream_do_not_erase_its_input(at_end, counts):
    start = {"id": "msg_1", "type": "message", "usage": {"input_tokens": 400, "cache_read_input_tokens": 3000}}
    end = {"type": "message_delta", "usage": {"output_tokens": 9, **at_end}}
    entry = {"request": messages()["request"], "response_sse": sse({"type": "message_start", "message": start}, end)}
    assert tokens(read_one(entry)[0]) == counts


@pytest.mark.parametrize(
    ("by_model", "output", "basis"),
    [({"claude-sonnet-4-6": {"outputTokens": 95}}, 95, "measured"), ({}, 40, "estimated")],
)
def test_a_stopped_run_leaves_its_last_request_out_of_the_result(tmp_path, by_model, output, basis):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 40}
    end = {"type": "result", "session_id": "run", "usage": usage, "modelUsage": by_model}
    lines = [run_start("Bash"), streamed(says(0, "msg_a")), streamed(says(0, "msg_b")), end]
    evidence = spans.linked(read_log(tmp_path, lines))
    counts = count_tokens(evidence)
    assert (counts.uncached, counts.cache_read, counts.cache_write, counts.output) == (6, 200, 40, output)
    assert evidence.counts_basis == basis


@pytest.mark.parametrize(("ttl", "long"), [("1h", 500), ("5m", None)])
def test_the_last_cache_marker_gives_the_lifetime_that_the_usage_lacks(ttl, long):
    def marked(ttl):
        return {"type": "text", "text": "…", "cache_control": {"type": "ephemeral", "ttl": ttl}}

    usage = {"input_tokens": 5, "cache_creation_input_tokens": 500, "output_tokens": 5}
    record, _ = read_one(messages(history=[user(marked(ttl))], system=[marked("1h")], usage=usage))
    assert record.cache_write_long == long
