"""The package's promises: how it loads, what it leaves alone, and how it delivers."""

import json
import re

import pytest

from tests.integration.node.conftest import pointed_at
from tests.support.provider_mock import Call, Search, Turn
from tests.support.server import Server
from tests.support.stub_collector import StubCollector, http_answer

EXPORTS = ["apply", "assignment", "context", "flush", "instrument", "outcome", "record", "stats", "uninstrument"]
HELPERS = """
const tool = (name) => ({ name, input_schema: { type: "object" } });
const request = { model: "claude-sonnet-4-6", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] };
const report = (id, tools = [tool("a")]) => toolpin.record({ ...request, tools }, { id, type: "message", content: [] });
const flushed = () => toolpin.flush({ timeoutMs: 60_000 });
"""
ANTHROPIC = 'import Anthropic from "@anthropic-ai/sdk";' + HELPERS


def ids(lines):
    return [line["response"]["id"] for line in lines]


def assignments(state="running", share=1.0, max_age_seconds=600):
    setups = {"control": {"strategy": "load_all", "pins": []}, "treatment": {"strategy": "search", "pins": ["a"]}}
    experiment = {"name": "pins", "state": state, "share": share, **setups}
    return http_answer(200, json.dumps({"max_age_seconds": max_age_seconds, "experiment": experiment}).encode())


def test_it_installs_alone_and_import_and_require_share_one_queue(project):
    code = """
    const required = (await import("node:module")).createRequire(`${process.cwd()}/`)("toolpin-exporter");
    report("m1");
    const shared = input.filter((name) => toolpin[name] === required[name]);
    print([Object.keys(required).sort(), shared, required.stats()]);"""
    (required, imported, stats), _ = project.run(HELPERS + code, EXPORTS)
    assert required == imported == EXPORTS
    assert stats["recorded"] == 1
    assert [path.name for path in (project.folder / "node_modules").glob("[!.]*")] == ["toolpin-exporter"]


def test_a_call_is_the_same_on_the_wire_and_to_the_application(project, provider, collector):
    code = """
    const results = [];
    for (const client of [new Anthropic(), toolpin.instrument(new Anthropic())]) {
      const { data, response } = await client.messages.create(request).withResponse();
      const raw = await client.messages.create({ ...request, stream: true }).asResponse();
      const failure = await client.messages.create(request).catch((error) => error.message);
      const [copy, original] = await Promise.all([raw.clone().text(), raw.text()]);
      results.push([data.content, response.url, response.type, copy === original && copy.length, failure]);
      for await (const event of await client.messages.create({ ...request, stream: true })) if (event) break;
    }
    assert.deepEqual(results[1], results[0]);
    await flushed();"""
    provider.script(*[Turn("Hello"), Turn("Hello"), Turn(status=400), Turn(searches=[Search("q", seconds=1)])] * 2)
    assert project.run(ANTHROPIC + code, TOOLPIN_URL=collector.url, **pointed_at(provider))[1] == []
    assert provider.received[4:] == provider.received[:4]
    seen = [(line["status"], "latency_ms" in line, line.get("error_kind")) for line in collector.lines]
    assert seen == [(200, True, None), (400, True, "other"), (200, True, None), (200, False, None)]


def test_each_call_counts_once_under_its_own_names(project, provider, collector):
    code = """
    import { createAnthropic } from "@ai-sdk/anthropic";
    import { generateText, streamText } from "ai";
    const original = fetch;
    const early = createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })("claude-sonnet-4-6");
    toolpin.instrument({ agent: "twice" });
    toolpin.instrument({ agent: "process", labels: { release: "7" } });
    const first = toolpin.instrument(new Anthropic(), { agent: "first" });
    const second = toolpin.instrument(first, { agent: "second" });
    for (const client of [new Anthropic(), first.withOptions({ timeout: 60_000 }), second]) {
      await client.messages.create(request);
    }
    await generateText({ model: early, prompt: "Hi" });
    const naming = { session: 17, labels: { task: "refund", user: "PLANTED" } };
    const inner = () => toolpin.context({ agent: "process/sub" }, () => streamText({ model: early, prompt: "Hi" }));
    await toolpin.context(naming, inner).text;
    toolpin.uninstrument();
    assert.equal(fetch, original);
    await generateText({ model: early, prompt: "Hi" });
    await flushed();"""
    _, warnings = project.run(ANTHROPIC + code, TOOLPIN_URL=collector.url, **pointed_at(provider))
    assert [tuple(map(line.get, ("agent", "session", "labels", "framework"))) for line in collector.lines] == [
        ("process", None, {"release": "7"}, "anthropic-node"),
        ("first", None, None, "anthropic-node"),
        ("second", None, None, "anthropic-node"),
        ("process", None, {"release": "7"}, "vercel-ai"),
        ("process/sub", "17", {"release": "7", "task": "refund"}, "vercel-ai"),
    ]
    assert warnings == ["labels other than environment, release, task, experiment, arm are ignored"]


def test_another_service_with_a_models_path_is_not_reported(project, collector):
    code = """
    globalThis.fetch = async () => Response.json({ id: "answer", status: "PLANTED", content: [] });
    toolpin.instrument({ agent: "process" });
    const post = async (path, body) =>
      (await fetch(`http://127.0.0.1${path}`, { method: "POST", body: JSON.stringify(body) })).text();
    await post("/surveys/7/responses", { input: "Yes" });
    await post("/model/titan-embed/invoke", { inputText: "Yes" });
    assert.equal(toolpin.stats().recorded, 0);
    await post("/v1/messages", request);
    await flushed();"""
    project.run(HELPERS + code, TOOLPIN_URL=collector.url)
    assert [line["request"]["model"] for line in collector.lines] == ["claude-sonnet-4-6"]


def test_a_streamed_search_is_timed_and_its_query_is_sent_only_on_request(project, provider, collector):
    provider.script(*[Turn(calls=[Call("a", {"query": "PLANTED"})], searches=[Search("refunds", seconds=0.3)])] * 2)
    code = """
    for (const keepQueries of [false, true]) {
      await toolpin.instrument(new Anthropic(), { keepQueries }).messages.stream(request).finalMessage();
    }
    await flushed();"""
    project.run(ANTHROPIC + code, TOOLPIN_URL=collector.url, **pointed_at(provider))
    assert ["refunds" in json.dumps(line) for line in collector.lines] == [False, True]
    [milliseconds] = collector.lines[1]["search_ms"]
    assert 0 < milliseconds <= collector.lines[1]["latency_ms"]
    assert "PLANTED" not in collector.wire


def test_bedrocks_frames_and_vertexs_path_are_read(project, provider, collector):
    code = """
    const send = toolpin.instrument(fetch);
    const bedrock = "model/claude-v1%3A0/invoke-with-response-stream";
    for (const path of [bedrock, "publishers/anthropic/models/claude@1:rawPredict", "v1/messages/count_tokens"]) {
      const body = JSON.stringify({ messages: request.messages });
      await (await send(`${input}/${path}`, { method: "POST", body })).arrayBuffer();
    }
    await flushed();"""
    provider.script(*[Turn(calls=[Call("a")])] * 2)
    project.run(HELPERS + code, provider.url, TOOLPIN_URL=collector.url)
    seen = [
        (line["platform"], line["request"]["model"], line["response"]["content"][0]["name"]) for line in collector.lines
    ]
    assert seen == [("bedrock", "claude-v1:0", "a"), ("vertex", "claude@1", "a")]


def test_wrong_arguments_are_warnings(project):
    code = """
    const circular = { messages: ["PLANTED"] };
    circular.self = circular;
    for (const client of [null, "anthropic/claude", { send() {} }]) {
      assert.equal(toolpin.instrument(client, { agent: "a" }), client);
    }
    assert.equal(toolpin.instrument(fetch, { url: "127.0.0.1:8741" }), fetch);
    toolpin.record(circular, {});
    toolpin.record("PLANTED", "PLANTED");
    toolpin.outcome("yes", { session: "s" });
    toolpin.outcome(true);
    assert.equal(toolpin.assignment().arm, null);
    print(toolpin.stats());"""
    stats, warnings = project.run(code)
    assert (stats["recorded"], stats["unreadable"]) == (2, 2)
    causes = ["not a client", "must start with http", "could not be read", "true or false", "`session`", "`session`"]
    assert [cause in warning for cause, warning in zip(causes, warnings, strict=True)] == [True] * 6
    assert "PLANTED" not in str(warnings)


def test_disabled_leaves_everything_alone(project):
    code = 'assert.equal(toolpin.instrument(fetch), fetch); report("m1"); print(toolpin.stats().recorded);'
    assert project.run(HELPERS + code, TOOLPIN_DISABLED=1) == (0, [])


def test_a_script_that_just_ends_is_reported(project, collector, tmp_path):
    project.run(HELPERS + 'report("m1");', TOOLPIN_URL=collector.url)
    assert ids(collector.lines) == ["m1"]
    file = tmp_path / "lines.jsonl"
    file.write_text('{"cut short')
    project.run(HELPERS + 'report("m1"); report("m2"); process.exit();', TOOLPIN_EXPORT_FILE=file)
    lines = [json.loads(line) for line in file.read_text().splitlines()[1:]]
    assert (ids(lines), ["tools" in line["request"] for line in lines]) == (["m1", "m2"], [True, False])


def test_a_collector_that_never_answers_holds_nothing_open(project):
    code = """
    toolpin.assignment({ session: "s" });
    report("m1");
    assert.equal(await toolpin.flush({ timeoutMs: 200 }), false);
    process.on("exit", () => print(toolpin.stats()));"""
    with StubCollector(listening=False) as collector:
        collector._server.server_activate()  # connections are queued and never read
        stats, warnings = project.run(HELPERS + code, TOOLPIN_URL=collector.url)
    assert (stats["queued"], stats["retries"]) == (1, 0)  # it ended before its request timed out
    assert warnings == [f"exchanges for {collector.url} not confirmed before exit: 1"]


@pytest.mark.parametrize("answer", [http_answer(503), http_answer(401), http_answer(200, b"<html>"), b"not HTTP"])
def test_a_batch_is_kept_until_the_collector_takes_it(project, collector, answer):
    answers = [answer]
    collector.misbehave = lambda lines: answers.pop() if answers else None
    code = 'report("m1"); report("m2"); assert.ok(await flushed()); print(toolpin.stats());'
    stats, [warning] = project.run(HELPERS + code, TOOLPIN_URL=collector.url, TOOLPIN_INGEST_TOKEN="PLANTED")
    assert (ids(collector.lines), stats["sent"], stats["retries"]) == (["m1", "m2"], 2, 1)
    assert re.fullmatch(rf"cannot send to {collector.url} \(.+\); exchanges are queued and will be retried", warning)
    assert "PLANTED" not in warning


def test_only_the_line_at_fault_is_lost_and_a_forgotten_catalog_is_sent_again(project, collector):
    def misbehave(lines):
        if "m5" in ids(lines):
            collector.catalogs.clear()
        return http_answer(413) if "m2" in ids(lines) else None

    collector.misbehave = misbehave
    code = """
    for (const id of ["m1", "m2", "m3", "m4"]) report(id);
    await flushed();
    report("m5");
    await flushed();
    print(toolpin.stats());"""
    stats, _ = project.run(HELPERS + code, TOOLPIN_URL=collector.url)
    assert (stats["sent"], stats["rejected"], stats["queued"]) == (4, 1, 0)
    assert ids(collector.lines) == ["m1", "m3", "m4", "m5", "m5"]
    assert ids(line for line in collector.lines if "tools" in line["request"]) == ["m1", "m5"]


def test_the_queue_counts_a_rotating_catalog_once_and_drops_the_oldest_when_full(project, collector):
    code = """
    const large = (number) => [{ ...tool(`t${number}`), description: "x".repeat(200_000) }];
    for (let number = 0; number < 200; number += 1) report(`m${number}`, large(number % 40));
    const rotating = toolpin.stats().dropped;
    for (let number = 200; number < 400; number += 1) report(`m${number}`, large(number));
    await flushed();
    print([rotating, toolpin.stats()]);"""
    (rotating, stats), _ = project.run(HELPERS + code, TOOLPIN_URL=collector.url)
    assert rotating == 0
    assert 0 < stats["sent"] == 400 - stats["dropped"] < 200
    assert ids(collector.lines) == [f"m{number}" for number in range(stats["dropped"], 400)]


@pytest.mark.parametrize(
    ("answer", "arm", "deferred"),
    [
        (assignments(), "treatment", True),
        (assignments(share=0), "control", False),
        (assignments("promoted"), None, True),
        (assignments(max_age_seconds=-1), None, False),
        (http_answer(200, b'{"max_age_seconds": 600, "experiment": {"name": "pins"}}'), None, False),
        (http_answer(500), None, False),
    ],
    ids=["treatment", "control", "promoted", "stale", "malformed", "down"],
)
def test_a_session_runs_and_is_labelled_with_its_arm(project, collector, answer, arm, deferred):
    collector.assignments = answer
    code = """
    const assigned = await toolpin.assignment({ session: "s", waitMs: 60_000 });
    toolpin.context({ session: "s" }, () => report("m1", assigned.apply([tool("a"), tool("b")])));
    await flushed();
    print([assigned.arm, assigned.defers("a"), assigned.defers("b")]);"""
    assert project.run(HELPERS + code, TOOLPIN_URL=collector.url)[0] == [arm, False, deferred]
    [line] = collector.lines
    assert line.get("labels") == (arm and {"experiment": "pins", "arm": arm})
    assert [tool["name"] for tool in line["request"]["tools"] if tool.get("defer_loading")] == ["b"] * deferred


def test_the_serverless_recipe_has_delivered_when_it_returns(project, recipes, provider, tmp_path):
    project.compile({"handler": recipes["A serverless handler in an experiment"]})
    code = """
    const { handle } = await import("./handler.js");
    await handle("c-17", { ...request, tools: [tool("a"), tool("b")] });
    process.exit();"""
    with Server(tmp_path) as server, StubCollector(forward_to=server.url) as tap:
        tap.assignments = assignments()
        assert project.run(HELPERS + code, TOOLPIN_URL=tap.url, **pointed_at(provider))[1] == []
    call, outcome = tap.lines
    assert tap.gets[0][0] == "/v1/assignments?agent=support"
    assert call["labels"] == {"environment": "production", "experiment": "pins", "arm": "treatment"}
    assert [tool.get("defer_loading") for tool in provider.exchanges[0]["request"]["tools"]] == [None, None, True]
    assert (outcome["agent"], outcome["session"], outcome["outcome"]) == ("support", "c-17", {"success": True})


def test_the_vercel_tools_keep_their_own_search_their_namespaces_and_one_breakpoint(project):
    code = """
    import { anthropic } from "@ai-sdk/anthropic";
    import { openai } from "@ai-sdk/openai";
    import { toolSearch } from "ai";
    const advice = { strategy: "search", pins: ["a", "crm.c"] };
    const cached = { providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } };
    const searchTool = anthropic.tools.toolSearchRegex_20251119();
    const hosted = toolpin.apply({ a: {}, b: cached }, advice, { searchTool });
    const deferred = { providerOptions: { anthropic: { deferLoading: true } } };
    assert.deepEqual(hosted, { tool_search: searchTool, a: cached, b: deferred });
    const grouping = { ...advice, namespaces: { rare: ["b", "d"] } };
    const { b } = toolpin.apply({ a: {}, b: {} }, grouping, { searchTool: openai.tools.toolSearch() });
    const namespace = { name: "rare", description: "b, d" };
    assert.deepEqual(b.providerOptions, { openai: { namespace, deferLoading: true } });
    const c = { providerOptions: { openai: { namespace: { name: "crm" } } } };
    const find = toolSearch();
    const own = toolpin.apply({ find, a: { deferLoading: true }, b: {}, c }, advice);
    assert.deepEqual(own, { find, a: {}, b: { deferLoading: true }, c });
    assert.throws(() => toolpin.apply({ b: {} }, advice), /pass the provider's as `searchTool`/);
    print(Object.keys(toolpin.apply(own, { strategy: "load_all" })));"""
    assert project.run(code)[0] == ["a", "b", "c"]
