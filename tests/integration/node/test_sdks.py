"""The real SDKs, set up by the manual's recipes, against the provider mock and a real collector."""

import json
from collections import Counter
from typing import NamedTuple

import msgspec
import pytest

from tests.integration.node.conftest import pointed_at
from tests.support.provider_mock import Call, ProviderMock, Search, Turn, tokens_billed
from tests.support.sdk_agents import MARKER, NAMES
from tests.support.server import Server
from tests.support.stub_collector import StubCollector
from toolpin_analysis.configs import config_for
from toolpin_analysis.model.document import AgentEntry

SESSIONS = 24
CALLS = {"tool_0": SESSIONS, "tool_1": SESSIONS, "tool_2": SESSIONS // 2, "tool_3": SESSIONS // 2}
HOSTILE = 'x"];\n*/ process.exit(7); //\u2028`${1}`\\'


class Agent(NamedTuple):
    recipe: str
    export: str
    loop: str
    target: str | None


AGENTS = {
    "messages": Agent("Anthropic", "client", "messages", "anthropic-node"),
    "responses": Agent("OpenAI", "client", "responses", "openai-node"),
    "chat": Agent("OpenAI", "client", "chat", None),
    "vercel-anthropic": Agent("Vercel AI SDK", "claude", "vercel", "vercel-ai"),
    "vercel-openai": Agent("Vercel AI SDK", "gpt", "vercel", "vercel-ai"),
}
SEARCHING = [name for name, agent in AGENTS.items() if agent.target]
RUN = """
import { runSessions } from "./agents.mjs";
const tracing = input.otlp && (await import("./telemetry.mjs")).traceTo(...input.otlp);
const client = (await import(input.recipe))[input.export];
const answers = [];
for (const module of input.configs) {
  const advise = module ? (await import(`./${module}.js`)).withAdvice : undefined;
  const run = () => runSessions(input.loop, client, input.sessions, advise);
  answers.push(...(await toolpin.context({ agent: input.agent }, run)));
}
await tracing?.shutdown();
assert.ok(await toolpin.flush({ timeoutMs: 120_000 }));
print(answers);
"""


def turns(number, searching=True):
    wanted, arguments = ["tool_1", NAMES[2 + number // 2 % 2]], {"text": f"{MARKER}-argument"}
    searches = [Search(f"{MARKER}-query", wanted, seconds=0.01)] * searching
    return [
        Turn(f"{MARKER}-reply", [Call(name, arguments) for name in wanted], searches),
        Turn("", [Call("tool_0", arguments)]),
        Turn(f"{MARKER}-answer"),
    ]


def run(project, recipes, provider, name, sessions=SESSIONS, configs=(None,), otlp=None, **variables):
    agent = AGENTS[name]
    (project.folder / f"{name}.mjs").write_text(recipes[agent.recipe])
    for config in configs:
        for number in range(sessions):
            provider.script(*turns(number, searching=bool(agent.target) and not config))
    given = agent._asdict() | {"recipe": f"./{name}.mjs", "agent": name, "sessions": sessions}
    variables |= pointed_at(provider, vercel=agent.loop == "vercel")
    answers, warnings = project.run(RUN, given | {"configs": configs, "otlp": otlp}, **variables)
    assert (answers, warnings) == ([f"{MARKER}-answer"] * sessions * len(configs), [])


def results_of(server):
    agents = server.post("/v1/analyses").raise_for_status().json()["agents"]
    return {agent["agent"]: msgspec.convert(agent, AgentEntry) for agent in agents}


def counts(result):
    calls = {tool.name: tool.calls for tool in result.tools if tool.calls}
    return result.sessions, result.requests, calls, result.search.count


@pytest.fixture(scope="module")
def observed(project, recipes, tmp_path_factory):
    """Each agent's result and raw exchanges, and all that was sent and stored."""
    exchanges = {}
    with Server(tmp_path_factory.mktemp("server"), ingest_token="in", admin_token="a") as server:
        with StubCollector(forward_to=server.url) as tap:
            for name in AGENTS:
                with ProviderMock() as provider:
                    run(project, recipes, provider, name, TOOLPIN_URL=tap.url, TOOLPIN_INGEST_TOKEN="in")
                exchanges[name] = provider.exchanges
        results = results_of(server)
    stored = b"".join(path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    return results, exchanges, tap.wire.encode() + stored


@pytest.mark.parametrize("name", AGENTS)
def test_the_counts_are_the_mocks(observed, name):
    result, exchanges = observed[0][name], observed[1][name]
    assert Counter(bool(exchange["request"].get("stream")) for exchange in exchanges) == {True: 36, False: 36}
    assert counts(result) == (SESSIONS, len(exchanges), CALLS, SESSIONS * (name in SEARCHING))
    assert (result.tokens.uncached, result.tokens.output) == tokens_billed(exchanges)
    assert result.search.timed >= SESSIONS // 2 * (name in SEARCHING)
    assert {tool.name for tool in result.tools if tool.deferred} == set(NAMES[1:] * (name in SEARCHING))


def test_nothing_planted_reaches_the_collector(observed):
    _, exchanges, sent_and_stored = observed
    assert all(f"{MARKER}-result" in json.dumps(some) for some in exchanges.values())
    assert b"Does the work of tool_11" in sent_and_stored
    assert MARKER.encode() not in sent_and_stored


def with_verdict(result, **verdict):
    return msgspec.structs.replace(result, verdict=msgspec.structs.replace(result.verdict, change=True, **verdict))


@pytest.fixture(scope="module")
def configs(project, recipes, observed):
    """By agent, the compiled configs and the tools that each should leave loaded: the advice, then other verdicts."""
    sources, loaded = {f"recipe-{number}": code for number, code in enumerate(recipes.values())}, {}
    for name in SEARCHING:
        result = observed[0][name]
        assert result.verdict.change
        assert result.configs[0].target == AGENTS[name].target
        advised = set(result.verdict.pins if result.verdict.strategy == "search" else NAMES)
        load_all = with_verdict(result, strategy="load_all")
        pinned = with_verdict(result, strategy="search", pins=["tool_5", HOSTILE])
        sources[f"{name}-advice"] = result.configs[0].snippet
        sources[f"{name}-load-all"] = config_for(load_all, AGENTS[name].target).snippet
        sources[f"{name}-pinned"] = config_for(pinned, AGENTS[name].target).snippet
        # As for an agent that does not search yet, whose tools have no search tool.
        sources[f"{name}-switch"] = (
            f'import {{ withAdvice as loadAll }} from "./{name}-load-all.js";\n'
            f'import {{ withAdvice as pinned }} from "./{name}-pinned.js";\n'
            "export const withAdvice = (tools: object[]) => pinned(loadAll(tools));\n"
        )
        loaded[name] = {"advice": advised, "load-all": set(NAMES), "pinned": {"tool_5"}, "switch": {"tool_5"}}
    sources["typed"] = """
        import type Anthropic from "@anthropic-ai/sdk";
        import type OpenAI from "openai";
        import type { ToolSet } from "ai";
        import { withAdvice } from "./vercel-anthropic-pinned.js";
        export const forAnthropic: (tools: Anthropic.ToolUnion[]) => Anthropic.ToolUnion[] = withAdvice;
        export const forOpenai: (tools: OpenAI.Responses.Tool[]) => OpenAI.Responses.Tool[] = withAdvice;
        export const forVercel: (tools: ToolSet) => ToolSet = withAdvice;
    """
    project.compile(sources)
    return loaded


@pytest.mark.parametrize("name", SEARCHING)
def test_the_config_loads_exactly_the_advised_tools(project, recipes, provider, observed, configs, name, tmp_path):
    modules, file = [f"{name}-{config}" for config in configs[name]], tmp_path / "lines.jsonl"
    run(project, recipes, provider, name, sessions=2, configs=modules, TOOLPIN_EXPORT_FILE=file)
    expected = [loaded for loaded in configs[name].values() for _ in range(6)]
    for exchange, loaded in zip(provider.exchanges, expected, strict=True):
        tools = [member for tool in exchange["request"]["tools"] for member in tool.get("tools", [tool])]
        own = [tool for tool in tools if not tool.get("type", "").startswith("tool_search")]
        assert sorted(tool["name"] for tool in own) == sorted(NAMES)
        assert {tool["name"] for tool in own if not tool.get("defer_loading")} == loaded
        assert len(tools) - len(own) == (loaded != set(NAMES))
    namespaces = [tool for tool in provider.exchanges[0]["request"]["tools"] if "tools" in tool]
    grouped = {each["name"]: {member["name"] for member in each["tools"]} for each in namespaces}
    assert grouped == {key: set(members) for key, members in observed[0][name].verdict.namespaces.items()}
    assert len(file.read_text().splitlines()) == len(expected)
    assert MARKER not in file.read_text()


@pytest.mark.parametrize("name", ["vercel-anthropic", "vercel-openai"])
def test_otlp_gives_the_same_counts_and_both_together_count_once(project, recipes, observed, name, tmp_path):
    exported, billed = observed[0][name], {}
    # Spans do not time a search, and a fit to loopback latencies is noise, so tokens alone decide the pins here.
    with Server(tmp_path, usd_per_second=0) as server, ProviderMock() as provider:
        for agent, exporter in (("traced", {"TOOLPIN_DISABLED": 1}), (name, {"TOOLPIN_URL": server.url})):
            provider.exchanges.clear()
            run(project, recipes, provider, name, otlp=[server.url, agent], **exporter)
            billed[agent] = tokens_billed(provider.exchanges)
        results = results_of(server)
    assert {agent: (each.tokens.uncached, each.tokens.output) for agent, each in results.items()} == billed
    assert [counts(result) for result in results.values()] == [counts(exported)] * 2
    deferred = [{tool.name for tool in each.tools if tool.deferred} for each in (results["traced"], exported)]
    assert deferred[0] == deferred[1]
    assert [(each.gaps, each.configs[0].target) for each in results.values()] == [([], "vercel-ai")] * 2
    assert results["traced"].verdict.pins == results[name].verdict.pins


def test_the_anthropic_sdks_otlp_counts_a_stream_once_and_names_what_it_lacks(project, recipes, tmp_path):
    content = {"ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": "content"}
    with Server(tmp_path, min_sessions=4) as server, ProviderMock() as provider:
        for agent, exporter in (("traced", {"TOOLPIN_DISABLED": 1}), ("messages", {"TOOLPIN_URL": server.url})):
            run(project, recipes, provider, "messages", sessions=4, otlp=[server.url, agent], **content, **exporter)
        results = results_of(server)
    calls = {"tool_0": 4, "tool_1": 4, "tool_2": 2, "tool_3": 2}
    assert [counts(result) for result in results.values()] == [(4, 12, calls, 4)] * 2
    assert results["messages"].gaps == []
    remedies = {gap.code: gap.remedy for gap in results["traced"].gaps}
    assert remedies.keys() == {"catalog", "definitions"}
    assert all("exporter" in remedy for remedy in remedies.values())
