import copy

import pytest
from anthropic.types.beta import BetaToolUnionParam
from hypothesis import given
from hypothesis import strategies as st
from openai.types.responses import ToolParam
from pydantic import TypeAdapter

from tests.support.provider_mock import refusal
from toolpin_exporter import apply

MARKER = {"type": "ephemeral", "ttl": "1h"}
SEARCH = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
REGEX = {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}
WEB = {"type": "web_search_20250305", "name": "web_search"}
LOAD_ALL = {"strategy": "load_all", "change": True, "pins": ["a"], "servers": None}
ANTHROPIC, RESPONSES = TypeAdapter(list[BetaToolUnionParam]), TypeAdapter(list[ToolParam])


def search(*pins, **more):
    return {"strategy": "search", "change": True, "pins": list(pins), "servers": None, **more}


def tool(name, **more):
    return {"name": name, "input_schema": {"type": "object"}, **more}


def toolset(server, **more):
    return {"type": "mcp_toolset", "mcp_server_name": server, **more}


def function(name, **more):
    return {"type": "function", "name": name, "parameters": {"type": "object"}, "strict": False, **more}


def namespace(*members):
    return {"type": "namespace", "name": "crm", "description": "Customers", "tools": list(members)}


def mcp(label, **more):
    return {"type": "mcp", "server_label": label, "server_url": "https://mcp.invalid", **more}


def settled(value):
    """Pydantic checks an iterable only as it is read, and drops the keys that a type lacks."""
    if isinstance(value, dict):
        return {key: settled(item) for key, item in value.items()}
    return value if isinstance(value, str) or not hasattr(value, "__iter__") else [settled(item) for item in value]


def test_anthropic_search_defers_all_but_the_pins_and_moves_the_breakpoint():
    tools = [tool("a"), WEB, tool("b", defer_loading=True), tool("new", cache_control=MARKER)]
    assert apply(tools, search("b", "removed")) == [
        SEARCH,
        tool("a", defer_loading=True),
        WEB,
        tool("b", cache_control=MARKER),
        tool("new", defer_loading=True),
    ]


def test_anthropic_load_all_removes_search():
    tools = [REGEX, tool("a", cache_control=MARKER), toolset("git", default_config={"defer_loading": True})]
    assert apply(tools, LOAD_ALL) == [tool("a"), toolset("git", cache_control=MARKER)]


def test_a_search_tool_in_the_list_is_kept_and_loaded():
    assert apply([tool("a"), {**REGEX, "defer_loading": True}], search()) == [tool("a", defer_loading=True), REGEX]
    own = [tool("find"), tool("a")]
    assert apply(own, search(), search_tool="find") == [tool("find"), tool("a", defer_loading=True)]
    assert apply(own, {"verdict": search(), "search": {"tools": ["find"]}}) == apply(own, search(), search_tool="find")
    assert apply(own, LOAD_ALL, search_tool="find") == [tool("a")]
    with pytest.raises(ValueError, match="'fnid' is not in the list"):
        apply(own, search(), search_tool="fnid")


def test_toolsets_get_their_own_pins_and_keep_what_is_disabled():
    configs = {"push": {"enabled": False}, "old_pin": {"defer_loading": False}}
    tools = [toolset("git", configs=configs), toolset("git_hub"), toolset("wiki"), tool("git_status")]
    deferred, loaded = {"defer_loading": True}, {"defer_loading": False}
    assert apply(tools, search("git_log", "git_hub_issues", "git_status", servers=["wiki"])) == [
        SEARCH,
        toolset("git", default_config=deferred, configs={"log": loaded, "push": {"enabled": False}}),
        toolset("git_hub", default_config=deferred, configs={"issues": loaded}),
        toolset("wiki"),
        tool("git_status"),
    ]


def test_responses_search_handles_functions_namespaces_and_servers():
    tools = [function("a"), function("b"), namespace(function("a"), function("b")), mcp("git"), mcp("wiki")]
    assert apply([*tools, {"type": "web_search"}], search("a", "crm.b", "git.log")) == [
        {"type": "tool_search"},
        function("a"),
        function("b", defer_loading=True),
        namespace(function("a", defer_loading=True), function("b")),
        mcp("git"),
        mcp("wiki", defer_loading=True),
        {"type": "web_search"},
    ]
    assert apply(tools, search("git.log", servers=["wiki"]))[-2:] == [mcp("git", defer_loading=True), mcp("wiki")]


def test_no_search_tool_when_everything_is_pinned():
    assert apply([{"type": "tool_search"}, function("a", defer_loading=True)], search("a")) == [function("a")]
    assert apply([REGEX, tool("a", defer_loading=True)], search("a")) == [tool("a")]


def test_a_client_search_of_tools_kept_elsewhere_stays():
    tools = [{"type": "tool_search", "execution": "client"}, function("a")]
    assert apply(tools, LOAD_ALL) == apply(tools, search("a")) == tools


def test_keep_as_is_neither_moves_pins_nor_undoes_applied_advice():
    source = [tool("a"), tool("b")]
    searching = apply(source, search("a"))
    assert apply(searching, search("b", change=False)) == searching
    assert apply(source, search("a", change=False)) == searching


def test_unknown_and_chat_completions_change_nothing():
    tools, chat = [tool("a", defer_loading=True)], [{"type": "function", "function": {"name": "a"}}]
    assert apply(tools, search("a", strategy="unknown")) == tools
    assert apply(chat, search()) == chat
    assert apply([], search()) == []


def test_each_form_of_recommendation_is_taken():
    tools, verdict = [tool("a"), tool("b")], search("a")
    expected = [SEARCH, tool("a"), tool("b", defer_loading=True)]
    for recommendation in (verdict, {"agent": "x", **verdict}, {"agent": "x", "verdict": verdict}):
        assert apply(iter(tools), recommendation) == expected


@pytest.mark.parametrize("wrong", [None, '{"strategy": "search"}', {"agents": []}, search() | {"pins": "a"}])
def test_anything_else_is_refused(wrong):
    with pytest.raises(ValueError, match="recommendation"):
        apply([tool("a")], wrong)


FLAGS = st.fixed_dictionaries({}, optional={"defer_loading": st.booleans()})
MARKS = st.fixed_dictionaries({}, optional={"cache_control": st.just(MARKER)})
SWITCHES = st.fixed_dictionaries({}, optional={"defer_loading": st.booleans(), "enabled": st.booleans()})
ADVICE = st.builds(
    lambda strategy, pins, servers: search(*pins, strategy=strategy, servers=servers),
    st.sampled_from(["search", "search", "load_all"]),
    st.lists(st.sampled_from(["a", "b", "git_x", "git.x", "crm.a", "web_search", "gone"])),
    st.none() | st.lists(st.sampled_from(["git", "crm"])),
)
ANTHROPIC_TOOLS = st.lists(
    st.builds(
        lambda entry, flag, mark: entry | flag | mark, st.sampled_from([*map(tool, "abc"), WEB, REGEX]), FLAGS, MARKS
    )
    | st.builds(
        lambda default, configs, mark: toolset("git", default_config=default, configs=configs, **mark),
        SWITCHES,
        st.dictionaries(st.sampled_from("xy"), SWITCHES),
        MARKS,
    ),
    unique_by=lambda entry: entry.get("name"),
).map(lambda tools: [tool("first"), *tools])
FUNCTIONS = st.builds(lambda name, flag: function(name, **flag), st.sampled_from("abc"), FLAGS)
RESPONSES_TOOLS = st.lists(
    FUNCTIONS
    | st.lists(FUNCTIONS, min_size=1, unique_by=lambda member: member["name"]).map(lambda some: namespace(*some))
    | FLAGS.map(lambda flag: mcp("git", **flag))
    | FLAGS.map(lambda flag: {"type": "custom", "name": "grammar", **flag})
    | st.sampled_from([{"type": "tool_search"}, {"type": "web_search"}]),
    unique_by=lambda entry: (entry["type"], entry.get("name")),
)


def check(tools, advice, adapter, history_key):
    before = copy.deepcopy(tools)
    result = apply(tools, advice)
    assert tools == before
    assert settled(adapter.validate_python(result)) == result
    assert refusal({"tools": result, history_key: []}) is None
    assert apply(result, advice) == result
    order = [[entry.get("name") for entry in listed if "tool_search" not in str(entry)] for listed in (tools, result)]
    assert order[0] == order[1]
    assert ("'defer_loading': True" in str(result)) == ("tool_search" in str(result))
    assert not any(entry.get("defer_loading") for entry in result if entry.get("name") in advice["pins"])
    return result


@given(ANTHROPIC_TOOLS, ADVICE)
def test_any_anthropic_list_comes_out_valid(tools, advice):
    result = check(tools, advice, ANTHROPIC, "messages")
    loaded = [entry for entry in result if "'defer_loading': True" not in str(entry)]
    assert ("cache_control" in loaded[-1]) == ("cache_control" in str(tools))


@given(RESPONSES_TOOLS, ADVICE)
def test_any_responses_list_comes_out_valid(tools, advice):
    check(tools, advice, RESPONSES, "input")
