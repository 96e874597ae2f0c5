"""`toolpin check`."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import json_of, toolpin, write_log
from tests.support.scripted_traffic import HOSTED_SEARCH, Log, call, catalog, deferring, search, tool
from tests.support.server import Server
from toolpin.cli.tool_lists import read_tool_list
from toolpin_analysis.searches.check import Budgets, check_list
from toolpin_collector.errors import UserError

PROJECT = Path(__file__).resolve().parents[2]
CREDIT = tool("issue_credit", 80, "Refund a payment.")
TOOLS = [*catalog(12, 80), CREDIT]


def saved(folder, name, content):
    (folder / name).write_text(json.dumps(content))
    return folder / name


def reworded(description):
    return [*TOOLS[:-1], {**CREDIT, "description": description}]


def alone(folder, content):
    return check_list(read_tool_list(saved(folder, "list.json", content), False), None, None, "opus", Budgets())


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    steps = [search("refund payment", "issue_credit"), call("issue_credit"), call("list_orders")]
    (folder / "traffic").mkdir()
    write_log(folder / "traffic/log.jsonl", Log().sessions(8, deferring(TOOLS, ["list_orders"]), steps).entries)
    saved(folder, "old.json", TOOLS)
    return folder


def against_traffic(folder, tools, *more):
    done = toolpin(folder, "check", saved(folder, "new.json", tools).name, "traffic", "--json", *more)
    return done.returncode, json.loads(done.stdout)


def test_a_rewording_that_loses_a_tool_fails_and_a_harmless_one_passes(traffic):
    code, check = against_traffic(traffic, reworded("Adjusts a balance."), "--against", "old.json")
    assert (code, check["reworded"]) == (3, ["issue_credit"])
    assert [(each["tool"], each["searches"]) for each in check["lost"]] == [("issue_credit", 8)]
    code, check = against_traffic(traffic, reworded("Refunds all or part of a payment."), "--against", "old.json")
    assert (code, check["reworded"], check["lost"], check["replayed_searches"]) == (0, ["issue_credit"], [], 8)


def test_new_tools_can_bury_one_that_was_not_touched(traffic):
    rivals = [tool(f"refund_payment_{kind}", 80) for kind in ("card", "cash", "bank", "gift", "crypto")]
    code, check = against_traffic(traffic, [*TOOLS, *rivals])
    assert (code, [each["tool"] for each in check["lost"]]) == (3, ["issue_credit"])


def test_a_pin_that_is_removed_is_named_and_one_that_nobody_calls_may_go(traffic):
    code, check = against_traffic(traffic, TOOLS[2:], "--against", "old.json")
    assert (code, check["removed"]) == (3, ["list_invoices", "list_orders"])
    assert [(each["tool"], each["calls"]) for each in check["lost"]] == [("list_orders", 8)]
    assert [each["tools"] for each in check["findings"] if each["code"] == "pin_missing"] == [["list_orders"]]


def test_the_change_in_cost_is_what_the_new_list_is_then_billed(tmp_path):
    def billed(tools):
        return Log().sessions(20, tools, [call("list_orders")])

    (tmp_path / "traffic").mkdir()
    write_log(tmp_path / "traffic/log.jsonl", billed(catalog(12, 300)).entries)
    longer = [*catalog(12, 300), tool("plan_route", 2000)]
    before, after = (billed(each).result().strategies.current.cost_usd.value for each in (catalog(12, 300), longer))
    (cost,) = against_traffic(tmp_path, longer)[1]["costs"]
    assert cost["session_usd"]["value"] == pytest.approx(after - before, rel=0.1)


def test_budgets_need_no_traffic(tmp_path):
    saved(tmp_path, "old.json", TOOLS[:5])
    saved(tmp_path, "new.json", TOOLS)
    check = json_of(toolpin(tmp_path, "check", "new.json", "--against", "old.json", "--json"))
    assert (len(check["added"]), check["replayed_searches"]) == (8, None)
    added = round(check["added_tokens"]["value"])
    for budget, code in ((added, 0), (added - 1, 3)):
        done = toolpin(tmp_path, "check", "new.json", "--against", "old.json", "--max-increase", str(budget))
        assert done.returncode == code
    assert toolpin(tmp_path, "check", "new.json", "--max-tokens", "10").returncode == 3


def test_traffic_that_lacks_these_tools_is_an_error_and_no_pass(traffic):
    done = toolpin(traffic, "check", saved(traffic, "other.json", [tool("boil_egg", 80)]).name, "traffic")
    assert (done.returncode, "No agent in that traffic" in done.stderr) == (1, True)


def shapes():
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    named = {"name": "forecast", "description": "The weather in a city."}
    yield {"jsonrpc": "2.0", "id": 1, "result": {"tools": [named | {"inputSchema": schema}]}}
    yield [named | {"input_schema": schema}]
    yield {"model": "gpt-5.4", "tools": [{"type": "function", **named, "parameters": schema}]}
    yield [{"type": "function", "function": named | {"parameters": schema}}]
    yield {"toolConfig": {"tools": [{"toolSpec": named | {"inputSchema": {"json": schema}}}]}}


def test_every_shape_of_one_list_gives_one_answer(tmp_path):
    first, *rest = (alone(tmp_path, shape) for shape in shapes())
    assert (first.tools, first.findings, first.guidance.strategy) == (1, [], "load_all")
    assert rest == [first] * 4


@pytest.mark.parametrize(
    ("code", "tools"),
    [
        ("invalid_name", [tool("get weather", 80)]),
        ("long_name", [tool("a" * 65, 80)]),
        ("duplicate_name", [CREDIT, CREDIT]),
        ("schema_not_object", [CREDIT | {"input_schema": {}}]),
        ("schema_top_level_union", [CREDIT | {"input_schema": {"type": "object", "anyOf": []}}]),
        ("invalid_argument_name", [CREDIT | {"input_schema": {"type": "object", "properties": {"a b": {}}}}]),
        (
            "array_without_items",
            [CREDIT | {"input_schema": {"type": "object", "properties": {"a": {"type": "array"}}}}],
        ),
        ("too_many_tools", [tool(f"tool_{n}", 60) for n in range(129)]),
        ("all_deferred", deferring([HOSTED_SEARCH, CREDIT], search_tool=None)),
        ("deferred_cache_control", deferring([CREDIT | {"cache_control": {"type": "ephemeral"}}], (), HOSTED_SEARCH)),
        ("deferred_without_search", deferring(TOOLS, ["list_orders"], None)),
        ("oversized_definition", [*TOOLS, tool("plan_route", 4000)]),
        ("hard_to_find", [*TOOLS, tool("run", 60, "")]),
        ("confusable_tools", [CREDIT, CREDIT | {"name": "issue_credits"}]),
    ],
)
def test_a_fault_of_the_list_itself_is_found(tmp_path, code, tools):
    assert code in [each.code for each in alone(tmp_path, tools).findings]
    assert code not in [each.code for each in alone(tmp_path, deferring(TOOLS, (), HOSTED_SEARCH)).findings]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it lists no tools"),
        ("name,description\n", "the JSON is malformed"),
        ('{"name": "app", "description": "An app.", "version": "1"}', "it lists no tools"),
        ('{"tools": ["a"]}', "not a list of objects"),
        ('{"tools": [{"description": "Nameless."}]}', "tool 1 of .*has no name"),
        ('{"tools": [{"name": "cut', "cut off"),
        ('{"mcpServers": {"a": {}}}', "neither a command nor a url"),
    ],
)
def test_a_file_that_is_no_tool_list_gets_its_cause(tmp_path, content, cause):
    (tmp_path / "file.json").write_text(content)
    with pytest.raises(UserError, match=cause):
        read_tool_list(tmp_path / "file.json", False)


def test_the_servers_of_an_mcp_config_are_started_only_on_a_yes(tmp_path):
    server = {"command": sys.executable, "args": [str(PROJECT / "tests/sources/mcp_server.py"), "stdio"]}
    saved(tmp_path, ".mcp.json", {"mcpServers": {"jira": server}})
    assert "Nothing was started" in toolpin(tmp_path, "check", ".mcp.json").stderr
    assert json_of(toolpin(tmp_path, "check", ".mcp.json", "--yes", "--json"))["tools"] == 5


def test_a_server_that_keeps_queries_gives_the_same_losses(traffic, tmp_path):
    saved(tmp_path, "new.json", reworded("Adjusts a balance."))
    with Server(tmp_path, keep_queries=True, collect_only=True) as server:
        server.post("/v1/exchanges", content=(traffic / "traffic/log.jsonl").read_bytes()).raise_for_status()
        done = server.cli("check", "new.json", "--url", server.url, "--json")
    assert (done.returncode, json.loads(done.stdout)["lost"][0]["searches"]) == (3, 8)


def test_a_pass_says_first_that_a_store_without_queries_could_not_check_a_rewording(traffic, tmp_path):
    saved(tmp_path, "new.json", reworded("Adjusts a balance."))
    toolpin(tmp_path, "import", str(traffic / "traffic"))
    done = toolpin(tmp_path, "check", "new.json", "--against", str(traffic / "old.json"))
    assert done.returncode == 0 and "was not checked" in done.stdout.splitlines()[0]


def test_the_recipe_for_ci_runs_and_writes_markdown_that_keeps_a_name_as_text(traffic):
    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return subprocess.run(["git", *identity, *arguments], cwd=traffic, check=True, capture_output=True, text=True)

    saved(traffic, "tools.json", TOOLS)
    for step in ("init -q", "add tools.json", "commit -qm list", "update-ref refs/remotes/origin/main HEAD"):
        git(*step.split())
    saved(traffic, "tools.json", [*reworded("Adjusts a balance."), tool("<img>@all", 80)])
    recipe = re.search(r"## In CI.*?```sh\n(.*?)```", (PROJECT / "docs/check.md").read_text(), re.DOTALL)[1]
    for line in recipe.splitlines():
        program, *arguments, _, output = shlex.split(line)
        done = git(*arguments) if program == "git" else toolpin(traffic, *arguments)
        (traffic / output).write_text(done.stdout)
    assert done.returncode == 3
    assert "issue_credit is no longer found by 8 past searches" in done.stdout
    assert r"\<img\>\@all" in done.stdout and "<img>" not in done.stdout
