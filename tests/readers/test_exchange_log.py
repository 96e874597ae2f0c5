import json

import pytest

from tests.support.exchanges import (
    chat,
    hosted_result,
    hosted_search,
    joined,
    messages,
    read,
    read_one,
    responses,
    sample,
    tool,
    use,
    user,
)
from toolpin_collector.errors import UserError
from toolpin_collector.ingest.limits import MAX_BODY_RECORDS
from toolpin_collector.readers.exchange import read_body, read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.records import MAX_TOOLS, NAMED_BY_DEFAULT, NAMED_BY_USER

NINE_O_CLOCK = 1_796_115_600


@pytest.mark.parametrize(
    "timestamp",
    [
        "2026-12-01T09:00:00Z",
        "2026-12-01 09:00:00",
        "2026-12-01T10:00:00.000000000+01:00",
        NINE_O_CLOCK,
        NINE_O_CLOCK * 1000,
        str(NINE_O_CLOCK),
    ],
)
def test_times(timestamp):
    assert read_one(chat() | {"timestamp": timestamp})[0].start == NINE_O_CLOCK


def test_the_flag_names_the_agent_before_the_sender():
    named = [
        read_one(chat() | sent, **flag)[0]
        for sent, flag in [({}, {}), ({"agent": "a"}, {}), ({"agent": "a"}, {"agent": "b"})]
    ]
    assert [(record.agent, record.naming) for record in named] == [
        ("default", NAMED_BY_DEFAULT),
        ("a", NAMED_BY_USER),
        ("b", NAMED_BY_USER),
    ]


def test_null_equals_absent_and_other_keys_are_ignored():
    nulls = dict.fromkeys(("agent", "session", "timestamp", "latency_ms", "status", "response_sse"))
    assert read_one(chat() | nulls | {"other": [1]}) == read_one(chat())


def test_bodies_may_be_logged_as_strings():
    assert read_one({key: json.dumps(body) for key, body in chat().items()}) == read_one(chat())


@pytest.mark.parametrize(
    "entry",
    [
        {"request": messages()["request"], "response": {"input_tokens": 12}},
        {"response": {"object": "response.input_tokens", "input_tokens": 12}},
        {"request": {"model": "e", "input": ["a"]}, "response": {"object": "list", "usage": {"prompt_tokens": 1}}},
    ],
)
def test_what_is_no_model_request_is_skipped(entry):
    batch = read(entry)
    assert (batch.records, batch.rejected, batch.skipped) == ([], [], 1)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"agent": "a"}, "none of `request`, `response`, `response_sse` and `outcome`"),
        ({"request": {"contents": []}, "response": {"candidates": []}}, "Gemini's generateContent"),
        ({"request": {"prompt": "a"}, "response": {"completion": "b"}}, "not those of Anthropic Messages"),
        (chat() | {"agent": "a" * 300}, "agent"),
        (chat({"prompt_tokens": "many"}), "prompt_tokens"),
        (messages(tools=[{"description": "d"}]), "a tool has no name"),
        (messages(tools=[{"name": f"t{n}"} for n in range(MAX_TOOLS + 1)]), "the limit is 12,000"),
        ({"response": messages()["response"] | {"type": "message\0"}}, "`type` or `object`"),
        ({"response_sse": "<html>"}, "nor a stream"),
    ],
)
def test_a_bad_entry_is_named_and_costs_only_itself(entry, cause):
    batch = read(messages(), entry, responses())
    assert [record.id for record in batch.records] == ["msg_1", "resp_1"]
    assert [(rejection.where, cause in rejection.reason) for rejection in batch.rejected] == [("line 2", True)]


def test_a_nul_in_one_record_of_a_hundred_loses_nothing():
    entries = [messages(response_id=f"msg_{n}") for n in range(100)]
    entries[50] = messages([use("a\0", "t\0")], tools=[tool("a\0")], response_id="m\0") | {
        "agent": "\0x",
        "session": "\0",
    }
    assert len(read(*entries).records) == 100


def test_a_tool_list_is_one_catalog_however_it_is_spelt_but_not_in_another_order():
    a, b = tool("a"), tool("b")
    lists = [[a, b], [dict(reversed(a.items())), b], [b, a]]
    batch = read(*(messages(tools=tools) for tools in lists))
    first, respelt, reordered = (record.catalog for record in batch.records)
    assert first == respelt != reordered
    assert len(batch.definitions) == 2


def test_no_tools_differs_from_tools_that_were_not_logged():
    none, batch = read_one({"request": {"model": "claude-x", "messages": [user()]}})
    unlogged, _ = read_one({"response": messages([use("a", "t1")])["response"]})
    assert (batch.catalogs[none.catalog].entries, unlogged.catalog) == ([], None)


def test_an_exporters_line_is_the_same_request_with_or_without_its_tools():
    line = {"tools_digest": "ab", "timestamp": NINE_O_CLOCK, "status": 400, "error_kind": "missing_reference"}
    line |= {"error_tool": "a", "session_key": "k", "cache_scope": "prefix", "platform": "vertex"}
    request = {"model": "claude-x", "messages": [{"role": "user", "content": []}]}
    bare, without = read_one(line | {"request": request})
    full, with_tools = read_one(line | {"request": request | {"tools": [tool("a")]}})
    assert bare.id == full.id
    assert (bare.catalog, bare.session_key, bare.cache_scope, bare.error_tool) == ("xab", "k", "prefix", "a")
    assert (list(without.catalogs), with_tools.digests) == ([], {(full.agent, "xab"): full.catalog})


def test_an_exporters_times_reach_the_searches():
    entry = messages([hosted_search("s1"), hosted_result("s1")], usage={"input_tokens": 1600})
    record, _ = read_one(entry | {"ttft_ms": 300, "search_ms": [1200], "first_pass_usage": {"input_tokens": 700}})
    assert (record.ttft, record.searches[0].seconds, record.first_pass) == (0.3, 1.2, 700)


def test_a_hashed_id_depends_on_content_and_start_alone():
    entry = {"request": messages()["request"], "timestamp": NINE_O_CLOCK}
    same = {"timestamp": "2026-12-01T09:00:00Z", "request": dict(reversed(entry["request"].items())), "other": 1}
    first = read_one(entry)[0].id
    assert first == read_one(same, keep_queries=True, agent="b")[0].id
    assert first != read_one(entry | {"timestamp": NINE_O_CLOCK + 1})[0].id


def test_every_way_to_hand_over_entries_gives_the_same():
    expected = read(*sample())
    assert (len(expected.records), expected.rejected) == (5, [])
    assert read_body(json.dumps(sample(), indent=2).encode(), ReadOptions()) == expected
    assert joined(read_entries(sample(), ReadOptions())) == expected
    assert read_body(json.dumps(sample()[0], indent=2).encode(), ReadOptions()).records == expected.records[:1]


@pytest.mark.parametrize("body", [b"{}\n" * (MAX_BODY_RECORDS + 1), b"[" + b"{}," * MAX_BODY_RECORDS + b"{}]"], ids=len)
def test_a_body_of_too_many_entries_is_refused(body):
    with pytest.raises(UserError, match="50,000"):
        read_body(body, ReadOptions())
