from tests.support.exchanges import chat, entries_of, function, read_one, responses, sse, tokens, tool, user
from toolpin_collector.records import Call, Search, ToolResult

CRM = {"type": "namespace", "name": "crm", "description": "CRM.", "tools": [function("find", defer_loading=True)]}


def call(name, call_id, namespace=None):
    return {"type": "function_call", "call_id": call_id, "name": name, "namespace": namespace, "arguments": "{}"}


def search(execution, call_id=None):
    return {"type": "tool_search_call", "execution": execution, "call_id": call_id, "arguments": {"paths": ["a", "b"]}}


def found(execution, *tools, call_id=None):
    return {"type": "tool_search_output", "execution": execution, "call_id": call_id, "tools": list(tools)}


def test_cached_tokens_are_taken_out_of_the_input_count():
    record, _ = read_one(chat({"prompt_tokens": 17_903, "prompt_tokens_details": {"cached_tokens": 17_817}}))
    assert tokens(record) == (86, 17_817, None, None)
    details = {
        "cached_tokens": 128_955,
        "cache_write_tokens": 1253,
        "cache_write_tokens_details": {"ttl_12h_tokens": 7},
    }
    record, _ = read_one(
        responses(usage={"input_tokens": 130_213, "output_tokens": 1, "input_tokens_details": details})
    )
    assert (tokens(record), record.cache_write_long) == ((5, 128_955, 1253, 1), 7)


def test_hosted_searches_pair_with_their_results_by_order():
    flat = function("rate", defer_loading=True)
    output = [search("server"), found("server", CRM), search("server"), found("server", flat)]
    output += [call("find", "c1", "crm"), call("rate", "c2", "rate")]
    record, batch = read_one(responses(output, tools=[{"type": "tool_search"}, CRM, flat]), keep_queries=True)
    assert record.searches == [Search(True, None, ["crm.find"], "a b"), Search(True, None, ["rate"], "a b")]
    assert record.calls == [Call("crm.find", "c1", "crm"), Call("rate", "c2")]
    assert [(e.name, e.kind, e.unit, e.deferred) for e in batch.catalogs[record.catalog].entries] == [
        ("tool_search", "search", "none", False),
        ("crm", "namespace", "none", False),
        ("crm.find", "function", "tool", True),
        ("rate", "function", "tool", True),
    ]


def test_a_client_search_is_answered_by_the_next_request():
    first, _ = read_one(responses([search("client", "c1")]))
    history = [user(), search("client", "c1"), found("client", function("rate"), call_id="c1")]
    second, batch = read_one(responses([call("rate", "c2")], history))
    third, _ = read_one(
        responses([], [*history, call("rate", "c2"), {"type": "function_call_output", "call_id": "c2"}])
    )
    assert (first.searches, first.calls) == ([Search(False, "c1")], [])
    assert (second.tool_results, second.loaded) == ([ToolResult("c1", found=["rate"])], [])
    assert entries_of(batch, second.supplied)["rate"].deferred
    assert (third.tool_results, third.loaded) == ([], ["rate"])
    assert first.session_key == second.session_key == third.session_key is not None


def test_an_mcp_server_is_pinned_whole():
    listing = {"type": "mcp_list_tools", "server_label": "wiki", "tools": [tool("ask")]}
    output = [listing, {"type": "mcp_call", "id": "m1", "server_label": "wiki", "name": "ask", "error": {"type": "x"}}]
    servers = [
        {"type": "mcp", "server_label": "wiki", "defer_loading": True},
        {"type": "mcp", "server_label": "mail", "allowed_tools": ["send"]},
    ]
    record, batch = read_one(responses(output, tools=servers))
    assert [(e.name, e.kind, e.unit, e.deferred) for e in batch.catalogs[record.catalog].entries] == [
        ("wiki", "toolset", "server", True),
        ("mail", "namespace", "none", False),
        ("mail.send", "function", "server", False),
    ]
    assert record.calls == [Call("wiki.ask", "m1", "wiki", True, server_side=True, pass_index=0)]
    assert entries_of(batch, record.supplied)["wiki.ask"].unit == "server"


def test_the_providers_tools_cannot_be_pinned():
    tools = [{"type": "web_search_preview_2025_03_11"}, {"type": "computer_use_preview"}]
    record, batch = read_one(responses([{"type": "web_search_call"}, {"type": "computer_call"}], tools=tools))
    assert [(e.name, e.unit) for e in batch.catalogs[record.catalog].entries] == [
        (c.name, "none") for c in record.calls
    ]


def test_additional_tools_are_loaded():
    added = {"type": "additional_tools", "role": "developer", "tools": [function("rate")]}
    assert read_one(responses(history=[user(), added]))[0].loaded == ["rate"]


def test_the_providers_links_stand_in_for_a_session():
    chained, _ = read_one(responses(previous_response_id="resp_0"))
    kept, _ = read_one(responses(conversation={"id": "conv_1"}))
    assert (chained.previous, chained.session_key) == ("resp_0", None)
    assert (kept.session, kept.session_key, kept.start) == ("conv_1", None, 1_790_000_000)


def test_a_response_alone_gives_the_tools_that_it_echoes():
    record, batch = read_one({"response": responses()["response"] | {"tools": [function("rate")]}})
    assert list(entries_of(batch, record.catalog)) == ["rate"]


def test_a_responses_stream_gives_the_same_as_its_body():
    entry = responses([search("server"), found("server", CRM), call("find", "c1", "crm")])
    whole = entry["response"]
    events = [{"type": "response.created", "response": whole | {"output": [], "usage": None}}]
    events += [
        {"type": "response.output_item.done", "output_index": at, "item": x} for at, x in enumerate(whole["output"])
    ]
    # Some backends leave the items out of the last event.
    events.append({"type": "response.completed", "response": whole | {"output": []}})
    assert read_one({"request": entry["request"], "response_sse": sse(*events)}) == read_one(entry)


def test_a_chat_stream_gives_the_same_as_its_body():
    pieces = [
        {"index": 0, "id": "call_1", "function": {"name": "weather"}},
        {"index": 0, "function": {"arguments": "{}"}},
    ]
    chunks = [{"id": "chatcmpl-1", "choices": [{"index": 0, "delta": {"tool_calls": [piece]}}]} for piece in pieces]
    usage = {"id": "chatcmpl-1", "choices": [], "usage": chat()["response"]["usage"]}
    request = chat()["request"]
    assert read_one({"request": request, "response_sse": sse(*chunks, usage) + "data: [DONE]\n"}) == read_one(chat())
    without_usage, _ = read_one({"request": request, "response_sse": sse(*chunks)})
    assert (tokens(without_usage), without_usage.calls) == ((None,) * 4, [Call("weather", "call_1")])
