"""The TypeScript exporter must agree with the collector's reader and with the Python exporter."""

import gzip
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conformance.runner import BRIDGES, ERROR_PATTERNS, FIXTURES, SECRET, record_of
from tests.exporter.test_apply import ADVICE, ANTHROPIC_TOOLS, RESPONSES_TOOLS
from tests.support.stub_collector import http_answer
from toolpin_collector.bridges.pairs import KNOWN
from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.options import ReadOptions
from toolpin_exporter import apply
from toolpin_exporter._experiments import arm_of

# Converse has no SDK here that goes through fetch, so it is reported with record().
REPLAY = """
const { fixtures, folder, chunkSize } = input;
for (const [name, { path, request, status, response, events }] of Object.entries(fixtures)) {
  const file = `${folder}/${name}.jsonl`;
  if (path.includes("/converse")) {
    toolpin.record(request, response, { responseSse: events, status, file });
    continue;
  }
  const sse = events?.map((event) => `event: ${event.type}\\r\\ndata: ${JSON.stringify(event)}\\r\\n\\r\\n`).join("");
  const bytes = Buffer.from(sse ?? JSON.stringify(response));
  const headers = { "content-type": events ? "text/event-stream" : "application/json" };
  const chunks = function* () {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  };
  const provider = async () => new Response(ReadableStream.from(chunks()), { status, headers });
  const send = toolpin.instrument(provider, { file });
  for (let time = 0; time < 2; time += 1) {
    const answer = await send(`http://127.0.0.1${path}`, { method: "POST", body: JSON.stringify(request) });
    assert.equal(await answer.text(), bytes.toString());
  }
}
"""


@pytest.fixture(scope="module", params=[7, 1 << 20], ids=["in pieces", "whole"])
def replayed(project, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("conformance")
    assert project.run(REPLAY, {"fixtures": FIXTURES, "folder": str(folder), "chunkSize": request.param})[1] == []
    return folder


def with_catalogs(path):
    """Each line of a file as if it were the first, which carries its tools."""
    catalogs, lines = {}, [json.loads(line) for line in path.read_bytes().splitlines()]
    for line in lines:
        if digest := line.get("tools_digest"):
            line["request"]["tools"] = catalogs.setdefault(digest, line["request"].get("tools"))
    return lines


@pytest.mark.parametrize("name", FIXTURES)
def test_a_fixture_gives_the_collectors_record(replayed, name):
    path = replayed / f"{name}.jsonl"
    records = [record_of(line) for line in with_catalogs(path)]
    assert records[0] == records[-1] == FIXTURES[name]["record"]
    assert SECRET not in path.read_text()


def test_the_error_patterns_are_the_collectors(project):
    code = 'print((await import("./node_modules/toolpin-exporter/dist/errors.js")).ERROR_PATTERNS);'
    assert project.run(code)[0] == ERROR_PATTERNS


def test_bridges_are_recognised_and_read_as_the_collector_does(project):
    code = """
    const { KNOWN, findBridges } = await import("./node_modules/toolpin-exporter/dist/bridge-pairs.js");
    const { foundTools } = await import("./node_modules/toolpin-exporter/dist/bridge-names.js");
    const pairsIn = ({ tools }) => findBridges(tools.map((tool) => ({ ...tool, schema: tool.input_schema })), []);
    const pairs = input.pairs.map((each) => pairsIn(each).map(({ search, call }) => [search, call]));
    print([KNOWN, pairs, input.results.map(({ result }) => foundTools(result, true))]);"""
    known, pairs, found = project.run(code, BRIDGES)[0]
    assert known == [{key: name for key, name in vars(row).items() if name and key != "product"} for row in KNOWN]
    assert pairs == [case["pairs"] for case in BRIDGES["pairs"]]
    assert found == [case["found"] for case in BRIDGES["results"]]


def test_real_recordings_mean_the_same_when_cut_down(project, real_traffic, tmp_path):
    exchanges = []
    for path in sorted((real_traffic / "exchanges").glob("*.jsonl.gz")):
        for entry in gzip.decompress(path.read_bytes()).splitlines():
            if len(read_body(entry, ReadOptions()).records) == 1:
                fields = json.loads(entry)
                exchanges.append({key: fields.get(key) for key in ("request", "response", "response_sse", "status")})
    code = """
    for (const { request, response, response_sse, status } of input) {
      toolpin.record(request, response, { responseSse: response_sse, status: status ?? 200 });
      await toolpin.flush();
    }"""
    assert project.run(code, exchanges, TOOLPIN_EXPORT_FILE=tmp_path / "lines.jsonl")[1] == []
    assert len(exchanges) > 1000
    for exchange, line in zip(exchanges, with_catalogs(tmp_path / "lines.jsonl"), strict=True):
        assert record_of(line) == record_of(exchange | {"status": line["status"]})


def test_both_languages_give_the_same_arm_to_10_000_sessions(project, collector):
    draw, alphabets = random.Random(0), ["abc-0123456789", "éüßñe\u0301", "会话セッション", "🙂👩‍💻𠮷", 'שלום \n"\\']
    sessions = [f"{''.join(draw.choices(alphabets[number % 5], k=6))}{number}" for number in range(10_000)]
    setup = {"strategy": "search", "pins": []}
    experiment = {"name": "épingles-1", "state": "running", "share": 0.3, "control": setup, "treatment": setup}
    collector.assignments = http_answer(200, json.dumps({"max_age_seconds": 600, "experiment": experiment}).encode())
    code = """
    await toolpin.assignment({ session: "first", waitMs: 60_000 });
    print(input.map((session) => toolpin.assignment({ session }).arm));"""
    arms, _ = project.run(code, sessions, TOOLPIN_URL=collector.url)
    assert arms == [arm_of("épingles-1", session, 0.3) for session in sessions]
    assert arms.count("treatment") == pytest.approx(3000, abs=200)


def test_both_languages_apply_advice_alike(project):
    own_tools = [{"type": "web_search_20250305", "name": "web_search"}, {"type": "web_search_2025_08_26"}]
    cases = [([tool | {"defer_loading": True}], {"strategy": "search"}) for tool in own_tools]

    @given(st.lists(st.tuples(ANTHROPIC_TOOLS | RESPONSES_TOOLS, ADVICE, st.booleans()), min_size=8, max_size=8))
    def collect(some):
        cases.extend((tools, advice | {"change": change}) for tools, advice, change in some)
        cases.extend((tools, advice | {"namespaces": {"rare": ["c", "b"]}}) for tools, advice, _ in some)

    collect()
    code = """
    const before = JSON.stringify(input);
    print(input.map(([tools, advice]) => toolpin.apply(tools, advice)));
    assert.equal(JSON.stringify(input), before);"""
    assert project.run(code, cases)[0] == [apply(tools, advice) for tools, advice in cases]
