"""The simulator is the yardstick for the analysis, so its bills are checked here against sums done by hand."""

import ast
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import toolpin.demo
from toolpin.demo.cache import PromptCache
from toolpin.demo.fleet import TEAMS, fleet_exchanges, live_exchanges
from toolpin.demo.models import GPT, HAIKU, LATER_GPT, SONNET, Usage
from toolpin.demo.servers import catalog
from toolpin.demo.simulator import simulate
from toolpin.demo.toolset import Toolset, behind_connector, in_namespaces, with_search
from toolpin.demo.workload import Task, Use, Workload, draw_sessions

END = datetime(2026, 6, 1, tzinfo=UTC)
TOOLS = catalog("crm", "shop", prefixed=False)
PLAIN = Workload("a", [Task(1, [Use("get_order", calls=2)])], miss_chance=0, search_hits=1)


def run(workload, tools, count=20):
    return simulate(workload, draw_sessions(workload, END - timedelta(days=1), END, count, seed=1), tools)


def bill(cache, now, session, prompt_tokens, prefix="p", **more):
    return cache.bill(
        now, prefix=prefix, session=session, prefix_tokens=2000, prompt_tokens=prompt_tokens, output=0, **more
    )


def test_sessions_share_the_prefix_until_it_expires_or_changes():
    cache = PromptCache(SONNET, "conversation", 300)
    assert bill(cache, 0, "a", 2100) == Usage(written=2100)
    assert bill(cache, 200, "a", 2500) == Usage(read=2100, written=400)
    assert bill(cache, 450, "b", 2100) == Usage(read=2000, written=100)
    assert bill(cache, 600, "a", 2600) == Usage(read=2000, written=600)
    assert bill(cache, 610, "a", 2700, prefix="reordered") == Usage(written=2700)
    assert bill(cache, 901, "b", 2200) == Usage(written=2200)


@pytest.mark.parametrize(
    ("model", "caching", "second"),
    [
        (SONNET, "prefix", Usage(uncached=3000, read=2000)),
        (SONNET, "none", Usage(uncached=5000)),
        (HAIKU, "prefix", Usage(uncached=5000)),
        (HAIKU, "conversation", Usage(written=5000)),
        (GPT, "conversation", Usage(uncached=2952, read=2048)),
    ],
)
def test_scope_and_minimum_decide_what_is_cached(model, caching, second):
    cache = PromptCache(model, caching, 300)
    bill(cache, 0, "a", 2100)
    assert bill(cache, 1, "a", 5000) == second


def test_a_server_side_search_bills_the_prompt_twice():
    first = run(replace(PLAIN, caching="none", streamed=True), with_search(TOOLS)).exchanges[0]
    once = first["first_pass_usage"]["input_tokens"]
    assert 2 * once < first["response"]["usage"]["input_tokens"] < 2 * once + 500


def test_a_client_side_search_is_one_more_request_and_a_pin_removes_it():
    loaded, searching = run(PLAIN, TOOLS), run(PLAIN, with_search(TOOLS, client_side=True))
    pinned = run(PLAIN, with_search(TOOLS, ["get_order"], client_side=True))
    assert len(searching.exchanges) - 20 == len(loaded.exchanges) == len(pinned.exchanges)


def test_the_true_cost_is_the_logged_usage_at_list_price():
    result = run(replace(PLAIN, miss_chance=0.5, search_hits=5), with_search(TOOLS))
    prices = {"input_tokens": 3, "cache_read_input_tokens": 0.3, "cache_creation_input_tokens": 3.75}
    prices["output_tokens"] = 15
    logged = sum(e["response"]["usage"][kind] * price for e in result.exchanges for kind, price in prices.items())
    assert sum(session.cost_usd for session in result.sessions) == pytest.approx(logged / 1e6)


def test_deferring_everything_is_refused():
    assert {entry["status"] for entry in run(PLAIN, with_search(TOOLS)[1:]).exchanges} == {400}


@pytest.mark.parametrize("client_side", [False, True])
@pytest.mark.parametrize("model", [SONNET, GPT])
def test_responses_have_the_providers_shapes(model, client_side):
    from anthropic.types import Message
    from openai.types.responses import ResponseOutputItem
    from pydantic import TypeAdapter

    tools = catalog("crm", "shop", prefixed=False, openai=model is GPT)
    items = TypeAdapter(list[ResponseOutputItem])
    for entry in run(replace(PLAIN, model=model), with_search(tools, client_side=client_side), 3).exchanges:
        response = entry["response"]
        assert items.validate_python(response["output"]) if model is GPT else Message.model_validate(response).content


def test_the_fleet_is_seeded_labelled_and_within_its_four_weeks():
    log = list(fleet_exchanges(END))
    times = [datetime.fromisoformat(entry["timestamp"]) for entry in log]
    assert log == list(fleet_exchanges(END))
    assert times == sorted(times)
    assert END - timedelta(weeks=4) <= times[0] < times[-1] < END
    assert {entry["agent"] for entry in log} == set(TEAMS)
    assert all(entry["generated"] for entry in log)


def test_live_sessions_are_new_each_time():
    first, second = live_exchanges(END, 1), live_exchanges(END, 2)
    assert first
    assert not {entry["session"] for entry in first} & {entry["session"] for entry in second}


def test_the_simulator_shares_no_code_with_the_analysis():
    trees = [ast.parse(path.read_text()) for path in Path(toolpin.demo.__file__).parent.glob("*.py")]
    imported = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name.rpartition(".")[0] for name in imported if name.startswith("toolpin")} == {"toolpin.demo"}


@pytest.mark.parametrize("lists_passes", [False, True])
def test_tools_that_the_provider_runs_make_fewer_requests_and_the_same_passes(lists_passes):
    from anthropic.types.beta import BetaMessage

    workload = replace(PLAIN, caching="none", follow_up_chance=0, lists_passes=lists_passes)
    on_client, on_server = run(workload, with_search(TOOLS)), run(workload, with_search(behind_connector(TOOLS)))
    assert len(on_server.exchanges) == 20 < len(on_client.exchanges)
    for client, server in zip(on_client.sessions, on_server.sessions, strict=True):
        # A connector's tool has its server in its name.
        assert server.cost_usd == pytest.approx(client.cost_usd, rel=0.005)
    response = BetaMessage.model_validate(on_server.exchanges[0]["response"])
    passes = response.usage.iterations or [response.usage]
    assert (len(passes) > 2, sum(each.input_tokens for each in passes)) == (lists_passes, response.usage.input_tokens)


def test_a_later_gpt_bills_writes_and_a_request_that_goes_astray_reads_nothing():
    cache = PromptCache(LATER_GPT, "conversation", 1800)
    assert bill(cache, 0, "a", 2100) == Usage(written=2100)
    assert bill(cache, 1700, "a", 2500) == Usage(read=2048, written=452)
    assert bill(cache, 1710, "a", 2600, astray=True) == Usage(written=2600)
    assert LATER_GPT.price(Usage(written=10**6), 1800) == 2.5


def test_namespaces_hide_what_a_deferred_function_leaves_in_openais_prompt():
    tools = catalog("cluster", openai=True)
    loaded, measured, documented, grouped = (
        Toolset(each, GPT, 1, whole).loaded_tokens
        for each, whole in [
            (tools, True),
            (with_search(tools), True),
            (with_search(tools), False),
            (in_namespaces(with_search(tools)), True),
        ]
    )
    assert grouped < documented < loaded == measured - GPT.search_tool_tokens


def test_work_drifts_from_one_task_to_another():
    tasks = [Task(1, [Use("get_order")]), Task(0.01, [Use("get_customer")], growth=10**4)]
    workload = replace(PLAIN, tasks=tasks, drift=(END - timedelta(days=1), END))
    firsts = [each.steps[0].calls for each in draw_sessions(workload, END - timedelta(days=1), END, 200, seed=1)]
    assert firsts[:40].count(("get_order",)) > 30 > 10 > firsts[-40:].count(("get_order",))
