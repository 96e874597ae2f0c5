"""The exporter passes over what it has seen before and what only adds text. Neither may change what it reports."""

import json

CALL = """
const tool = (description) => ({ type: "function", name: "find", description });
const reply = (more) => ({ id: "r", object: "response", output: [], ...more });
"""


def lines_of(project, code, file):
    printed, warnings = project.run(CALL + code, TOOLPIN_EXPORT_FILE=file)
    assert warnings == []
    return printed, [json.loads(line) for line in file.read_text().splitlines()]


def test_one_changed_character_makes_a_new_catalog_in_a_request_or_its_echo(project, tmp_path):
    code = """
    for (const description of ["é1", "é1", "é2", "é1"]) {
      const tools = [tool(description)];
      toolpin.record({ other: { tools: [tool("é1")] }, tools, input: "Hi" }, reply());
      toolpin.record({ input: "Hi" }, JSON.stringify(reply({ tools }), null, 2));
      const responseSse = [{ type: "response.completed", response: reply({ tools }) }];
      toolpin.record({ input: "Hi" }, null, { responseSse });
    }"""
    _, lines = lines_of(project, code, tmp_path / "lines.jsonl")
    catalogs = {line["tools_digest"]: tools for line in lines if (tools := line["request"].get("tools"))}
    assert [catalogs[line["tools_digest"]][0]["description"] for line in lines] == 6 * ["é1"] + 3 * ["é2"] + 3 * ["é1"]


def test_an_event_is_found_wherever_it_starts_after_a_long_text(project, tmp_path):
    code = """
    const added = (type) => ({ type: "response.output_item.added", item: { type, id: type } });
    for (let size = 8000; size < 8200; size += 1) {
      const text = { type: "response.output_text.delta", delta: "x".repeat(size) };
      const created = { type: "response.created", response: reply() };
      const responseSse = [created, added("message"), text, added("function_call"), text];
      toolpin.record({ input: "Hi" }, null, { responseSse, session: "s" });
    }"""
    _, lines = lines_of(project, code, tmp_path / "lines.jsonl")
    kinds = [[item["type"] for item in line["response"]["output"]] for line in lines]
    assert kinds == 200 * [["message", "function_call"]]


def test_memory_keeps_no_argument_and_only_so_many_tool_lists(project, tmp_path):
    code = """
    import { text } from "node:stream/consumers";
    import { getHeapSnapshot } from "node:v8";
    const planted = () => ["argument", "4711"].join("-");
    const report = (description, input) => toolpin.record({ tools: [tool(description)], input }, reply());
    for (let number = 0; number < 20; number += 1) {
      report(`list-${number}-`.padEnd(1 << 20, "x"), "Hi");
      await toolpin.flush();
    }
    report("short", [{ type: "a_call", arguments: { tools: [planted().repeat(20)] } }]);
    report("short", "Hi");
    await toolpin.flush();
    const heap = await text(getHeapSnapshot());
    print([heap.includes(planted()), new Set(heap.match(/list-\\d+-x/g)).size]);"""
    (has_argument, lists), _ = lines_of(project, code, tmp_path / "lines.jsonl")
    assert not has_argument
    assert 0 < lists <= 8
