"""The snippets and `apply` on the SDKs' own tool objects, judged by what the SDKs then send."""

import json

import openai
import pytest
from anthropic import beta_tool
from msgspec.structs import replace
from openai.types.responses import FunctionTool
from pydantic import BaseModel

from tests.advice.test_config_snippets import ANTHROPIC, OPENAI, advised, function, loaded
from tests.support.provider_mock import Call, ProviderMock, Turn
from toolpin_analysis.configs import config_for, configs_for
from toolpin_exporter import apply

ASK = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}


class Order(BaseModel):
    number: int


@pytest.fixture
def provider():
    with ProviderMock() as mock:
        yield mock


@pytest.fixture(params=["snippet", "apply"])
def advise(request):
    def advise(result, tools):
        if request.param == "apply":
            return apply(tools, json.loads(config_for(result, "json").snippet))
        scope = {}
        exec(configs_for(result)[0].snippet, scope)
        return scope["with_advice"](tools)

    return advise


@pytest.mark.parametrize(
    ("strategy", "expected"), [("search", ["tool_search_tool_bm25", "lookup"]), ("load_all", ["lookup", "refund"])]
)
def test_a_beta_tool_is_marked_and_still_runs(strategy, expected, advise, provider):
    @beta_tool(defer_loading=True)
    def lookup() -> str:
        return "found"

    @beta_tool
    def refund() -> str:
        return "refunded"

    before = [lookup.to_dict(), refund.to_dict()]
    tools = advise(advised(["lookup", "refund"], ["lookup"], strategy), [lookup, refund])
    provider.script(Turn(calls=[Call("lookup"), Call("refund")]))
    provider.anthropic().beta.messages.tool_runner(**ASK, tools=tools).until_done()
    first, last = (exchange["request"] for exchange in provider.exchanges)
    assert sorted(loaded(first["tools"])) == sorted(expected)
    assert [result["content"] for result in last["messages"][-1]["content"]] == ["found", "refunded"]
    assert [lookup.to_dict(), refund.to_dict()] == before


@pytest.mark.parametrize("make", [openai.pydantic_function_tool, openai.pydantic_responses_function_tool])
def test_a_pydantic_tool_is_marked_and_still_parsed(make, advise, provider):
    tools = [make(Order, name="lookup"), make(Order, name="refund")]
    before = json.dumps(tools)
    provider.script(Turn(calls=[Call("refund", {"number": 7})]))
    sent = advise(advised(["lookup", "refund"], ["lookup"], where=OPENAI), tools)
    response = provider.openai().responses.parse(model="gpt-5.4", input="Hello", tools=sent)
    search, *functions = provider.exchanges[0]["request"]["tools"]
    assert (search, loaded(functions), len(functions)) == ({"type": "tool_search"}, ["lookup"], 2)
    assert response.output[0].parsed_arguments == Order(number=7)
    assert json.dumps(tools) == before


def test_a_model_object_becomes_its_definition(advise):
    sent = advise(advised(["a"], where=OPENAI), [FunctionTool(**function("a"))])
    assert sent == [{"type": "tool_search"}, function("a", defer_loading=True)]


def test_chat_shaped_tools_for_claude_are_deferred_as_litellm_reads_them(advise):
    tools = [{"type": "function", "function": {"name": name, "defer_loading": name == "a"}} for name in "ab"]
    result = advised(["a", "b"], ["a"], where={**ANTHROPIC, "framework": "litellm"})
    assert [config.target for config in configs_for(result)] == ["litellm", "anthropic", "json"]
    search, pinned, deferred = advise(result, tools)
    assert search["type"] == "tool_search_tool_bm25_20251119"
    assert pinned == {"type": "function", "function": {"name": "a"}}
    assert deferred["defer_loading"] is True


@pytest.mark.parametrize(
    ("own", "search"),
    [
        ({"type": "web_search_20250305", "name": "web_search"}, "tool_search_tool_bm25_20251119"),
        ({"type": "web_search_2025_08_26"}, "tool_search"),
    ],
)
def test_a_providers_own_tools_get_that_providers_search(own, search):
    tools = [{**own, "defer_loading": True}]
    assert [tool["type"] for tool in apply(tools, {"strategy": "search"})] == [search, own["type"]]


def test_advised_namespaces_hold_the_deferred_functions(advise):
    result = advised(["a", "b", "c'"], ["a"], where=OPENAI, namespaces={"rare": ["b", "c'"]})
    members = [function(name, defer_loading=True) for name in ("b", "c'")]
    tools = [function(name) for name in ("a", "b", "c'")]
    search, pinned, namespace = advise(result, tools)
    assert (search, loaded([pinned])) == ({"type": "tool_search"}, ["a"])
    assert namespace == {"type": "namespace", "name": "rare", "description": "b, c'", "tools": members}
    assert "counts on namespaces" in config_for(result, "langchain").notes[-1]


@pytest.mark.parametrize("strategy", ["search", "load_all"])
@pytest.mark.parametrize("framework", ["langchain", "pydantic-ai", "openai-agents", "litellm", "strands"])
def test_a_frameworks_target_comes_first_only_where_it_is_seen(framework, strategy):
    name = "'''\nimport os {pins}"
    result = advised([name], [name], strategy, where=OPENAI if framework == "openai-agents" else ANTHROPIC)
    assert framework not in [config.target for config in configs_for(result)]
    first = configs_for(replace(result, framework=framework))[0]
    assert first == config_for(result, framework)
    assert (repr(name) in first.snippet) == (strategy == "search")
    compile(first.snippet, framework, "exec")
