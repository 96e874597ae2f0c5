"""Snippets are run or parsed, and what they produce is checked against the SDKs' types and the 400 rules."""

import copy
import json
import re
import tomllib
from collections.abc import Iterator
from datetime import date
from functools import cache

import pytest
from anthropic.types.beta import BetaToolUnionParam
from hypothesis import given
from hypothesis import strategies as st
from msgspec import to_builtins
from msgspec.structs import replace
from openai.types.responses import ToolParam
from pydantic import ConfigDict, TypeAdapter, ValidationError

from tests.support.provider_mock import refusal
from tests.support.scripted_traffic import (
    FIND_TOOLS,
    HOSTED_SEARCH,
    NAMES,
    Log,
    analyzed,
    call,
    catalog,
    deferring,
    tool,
)
from toolpin_analysis.configs import TARGETS, config_for, configs_for, pinned
from toolpin_analysis.model.advice import Hold
from toolpin_analysis.model.usage import ToolUse
from toolpin_exporter import apply

MARKER = {"type": "ephemeral", "ttl": "1h"}
HOSTILE = ['a"b\\', "x\n[evil]\ny = 1", "'''\nimport os\n'''", "{pins}", "$(id) `id`", "\x1b[2J\u202e", "😀\U000e0041"]
ANTHROPIC = {"host": "api", "provider": "anthropic", "api": "messages"}
OPENAI = {"host": "api", "provider": "openai", "api": "responses"}


@cache
def _analysed():
    return Log().sessions(25, catalog(40), [call("list_orders"), call("list_invoices")]).result()


def use(name, server=None, member=None, unit="tool", kind="function"):
    return ToolUse(name, 1, 1, None, None, False, True, kind, unit, server, member)


def advised(tools, pins=(), strategy="search", search_tools=(), where=ANTHROPIC, **verdict):
    result = _analysed()
    verdict = replace(result.verdict, **{"strategy": strategy, "pins": list(pins), "change": True, **verdict})
    searches = replace(result.search, tools=list(search_tools))
    return replace(
        result, tools=[use(t) if isinstance(t, str) else t for t in tools], verdict=verdict, search=searches, **where
    )


def on_client(host, servers=("git", "docs"), pinned=("git",), **verdict):
    tools = [use(f"mcp__{server}__find", server, "find", "server") for server in servers]
    where = {"host": host}
    return advised(
        [*tools, use("Bash", unit="none", kind="builtin")],
        [t.name for t in tools],
        where=where,
        servers=list(pinned),
        **verdict,
    )


def run(config, tools, **constants):
    scope, before = {}, copy.deepcopy(tools)
    exec(config.snippet, scope)
    scope.update(constants)
    sent = scope["with_advice"](tools)
    assert tools == before
    assert scope["with_advice"](tools[::-1]) == sent
    return sent


@cache
def _adapter(sdk_type):
    return TypeAdapter(list[sdk_type], config=ConfigDict(extra="forbid"))


def check(tools, sdk_type):
    def drained(value):  # pydantic checks an Iterable field only as it is read
        if isinstance(value, dict):
            return {key: drained(item) for key, item in value.items()}
        return [drained(item) for item in value] if isinstance(value, list | Iterator) else value

    assert drained(_adapter(sdk_type).validate_python(tools)) == tools
    assert refusal({"tools": tools, **({"input": []} if sdk_type is ToolParam else {"messages": []})}) is None


def loaded(tools):
    return [each["name"] for each in tools if not each.get("defer_loading")]


def function(name, **keys):
    return {"type": "function", "name": name, "parameters": {"type": "object"}, "strict": False, **keys}


def test_the_check_refuses_an_unknown_key_and_a_broken_rule():
    with pytest.raises(ValidationError):
        check([tool("a", defer=True)], BetaToolUnionParam)
    with pytest.raises(AssertionError):
        check([tool("a", defer_loading=True)], BetaToolUnionParam)


def test_a_real_verdict_becomes_a_valid_list_with_the_breakpoint_on_the_last_loaded_tool():
    tools = catalog(40)
    tools[-1]["cache_control"] = MARKER
    result = _analysed()
    assert [config.target for config in result.configs] == ["anthropic", "json"]
    sent = run(result.configs[0], tools)
    check(sent, BetaToolUnionParam)
    assert loaded(sent) == ["tool_search_tool_bm25", "list_invoices", "list_orders"]
    assert [each["name"] for each in sent if each.get("cache_control") == MARKER] == ["list_orders"]
    assert len(sent) == 41


@given(
    flags=st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=6),
    strategy=st.sampled_from(["search", "load_all"]),
    hosted=st.booleans(),
)
def test_any_anthropic_list_comes_out_valid(flags, strategy, hosted):
    tools = [
        tool(f"t{n}", 0, defer_loading=deferred, **({"cache_control": MARKER} if marked else {}))
        for n, (_, deferred, marked) in enumerate(flags)
    ]
    pins = [f"t{n}" for n, (pinned, _, _) in enumerate(flags) if pinned]
    config = config_for(advised([each["name"] for each in tools], pins, strategy), "anthropic")
    sent = run(config, tools + [{**HOSTED_SEARCH, "defer_loading": True}] * hosted)
    check(sent, BetaToolUnionParam)
    assert loaded(sent) == ([HOSTED_SEARCH["name"], *pins] if strategy == "search" else [t["name"] for t in tools])
    assert sum("cache_control" in each for each in sent) == any(marked for _, _, marked in flags)


def test_an_own_search_tool_and_the_providers_tools_stay_loaded():
    tools = [*deferring(catalog(3)), {"type": "web_search_20250305", "name": "web_search"}]
    searching = advised(["list_orders"], ["list_orders"], search_tools=[FIND_TOOLS["name"]])
    assert loaded(run(config_for(searching, "anthropic"), tools)) == ["find_tools", "list_orders", "web_search"]
    loading = replace(searching, verdict=replace(searching.verdict, strategy="load_all"))
    names = ["list_invoices", "list_orders", "list_tickets", "web_search"]
    assert loaded(run(config_for(loading, "anthropic"), tools)) == names


@pytest.mark.parametrize("strategy", ["search", "load_all"])
def test_toolsets_are_configured_by_member_and_keep_what_is_disabled(strategy):
    searches = strategy == "search"
    result = advised([use("git_log", "git", "log"), use("git_push", "git", "push"), "own"], ["git_log"], strategy)
    entries = json.loads(config_for(result, "mcp-toolset").snippet)
    check(entries, BetaToolUnionParam)
    assert entries[-1]["default_config"] == {"defer_loading": searches}
    assert entries[-1].get("configs") == ({"log": {"defer_loading": False}} if searches else None)

    toolset = {"type": "mcp_toolset", "mcp_server_name": "git", "configs": {"push": {"enabled": False}}}
    sent = run(config_for(result, "anthropic"), [tool("own"), {**toolset, "cache_control": MARKER}])
    check(sent, BetaToolUnionParam)
    (configs,) = (each["configs"] for each in sent if "configs" in each)
    assert configs["push"] == {"enabled": False, "defer_loading": searches}
    assert not configs.get("log", {}).get("defer_loading")


def test_openai_functions_namespace_members_and_servers():
    namespace = {"type": "namespace", "name": "crm", "description": "CRM.", "tools": [function("get"), function("put")]}
    servers = [{"type": "mcp", "server_label": label, "server_url": "https://mcp.invalid"} for label in ("git", "wiki")]
    tools = [function("get"), function("ask"), namespace, *servers, {"type": "web_search"}]
    uses = ["get", "ask", use("crm.get", "crm", "get"), use("git.log", "git", "log", "server")]
    result = advised(uses, ["ask", "crm.get", "git.log"], where=OPENAI)
    sent = run(config_for(result, "openai"), tools)
    check(sent, ToolParam)
    flags = {each.get("name") or each.get("server_label") or each["type"]: each.get("defer_loading") for each in sent}
    assert [name for name, deferred in flags.items() if deferred] == ["get", "wiki"]
    assert sent[0] == {"type": "tool_search"}
    assert [loaded(each["tools"]) for each in sent if "tools" in each] == [["get"]]

    back = run(config_for(advised(uses, strategy="load_all", where=OPENAI), "openai"), sent[1:])
    check(back, ToolParam)
    assert "defer_loading" not in json.dumps(back)
    assert len(back) == len(tools)


def test_openai_functions_can_be_grouped_and_search_is_left_out_when_nothing_is_deferred():
    config = config_for(advised(["a", "b"], ["a"], where=OPENAI), "openai")
    sent = run(config, [function("a"), function("b")], NEW_NAMESPACES={"rare": ("Seldom used.", {"b"})})
    check(sent, ToolParam)
    assert sent[-1]["tools"] == [function("b", defer_loading=True)]
    check(run(config, [function("a"), {"type": "tool_search"}]), ToolParam)
    own = {"type": "tool_search", "execution": "client"}
    assert own in run(config, [function("a"), own])


def test_names_read_from_openai_traffic_lead_back_to_the_same_tools():
    def described(name):
        return function(name, description=f"Use {name}.", parameters=tool(name, 2000)["input_schema"])

    members = [described(name) for name in NAMES[:9]]
    tools = [described("ask"), {"type": "namespace", "name": "crm", "description": "CRM.", "tools": members}]
    calls = [{"name": "ask"}, {"name": "list_orders", "namespace": "crm"}]
    output = [{"type": "function_call", "call_id": each["name"], "arguments": "{}", **each} for each in calls]
    usage = {"input_tokens": 20_000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 0}}
    request = {"model": "gpt-5.4", "input": "Generated.", "tools": tools}
    responses = ({"id": f"resp_{n}", "object": "response", "output": output, "usage": usage} for n in range(25))
    result = analyzed([{"session": each["id"], "request": request, "response": each} for each in responses])
    sent = run(config_for(result, "openai"), tools)
    check(sent, ToolParam)
    assert (loaded(sent[1:2]), loaded(sent[2]["tools"])) == (["ask"], ["list_orders"])


def test_names_read_from_mcp_connector_traffic_lead_back_to_the_same_tools():
    toolset = {"type": "mcp_toolset", "mcp_server_name": "desk", "tools": catalog(40)}
    entries = Log().sessions(25, catalog(40), [call("list_orders")]).entries
    for entry in entries:
        entry["request"].update(tools=[toolset], messages=entry["request"]["messages"][:1])
        for block in entry["response"]["content"]:
            block.update({"type": "mcp_tool_use", "server_name": "desk"} if block["type"] == "tool_use" else {})
    sent = json.loads(config_for(analyzed(entries), "mcp-toolset").snippet)
    check(sent, BetaToolUnionParam)
    assert sent[1]["configs"] == {"list_orders": {"defer_loading": False}}


def files(config):
    parts = [part.strip() for part in re.split(r"^// .*\n", config.snippet, flags=re.MULTILINE) if part]
    assert parts == [file.text.strip() for file in config.files]
    return [json.loads(file.text) for file in config.files]


def test_claude_code_gets_a_block_for_each_file():
    config = config_for(on_client("claude-code"), "claude-code")
    assert files(config) == [{"env": {"ENABLE_TOOL_SEARCH": "true"}}, {"mcpServers": {"git": {"alwaysLoad": True}}}]
    off = config_for(on_client("claude-code", strategy="load_all", current_strategy="search"), "claude-code")
    assert json.loads(off.snippet) == {"env": {"ENABLE_TOOL_SEARCH": "false"}}


def test_a_server_that_no_longer_pays_is_released():
    now = {"current_strategy": "search", "current_servers": ["docs"]}
    claude, copilot, codex = (config_for(on_client(host, **now), host) for host in ("claude-code", "copilot", "codex"))
    assert json.loads(claude.snippet)["mcpServers"] == {"git": {"alwaysLoad": True}, "docs": {"alwaysLoad": False}}
    assert json.loads(copilot.snippet)["mcpServers"] == {"git": {"deferTools": "never"}, "docs": {"deferTools": "auto"}}
    tables = {"git": {"omit_tools_from": ["deferred"]}, "docs": {"omit_tools_from": []}}
    assert tomllib.loads(codex.snippet)["mcp_servers"] == tables


@given(name=st.sampled_from(["find", "--help", *HOSTILE]))
def test_single_pins_take_a_wrapper_or_a_second_entry(name):
    now = {"current_strategy": "search", "current_servers": ["docs"], "single_pins": {"docs": [name]}}
    hosts = ("claude-code", "copilot", "codex")
    claude, copilot, codex = (config_for(on_client(host, pinned=(), **now), host) for host in hosts)
    wrapped = {"command": "toolpin-always-load", "args": [f"--tool={name}", "--", "COMMAND", "ARGS"]}
    assert files(claude) == [{"mcpServers": {"docs": wrapped}}]
    assert any(note.startswith("Delete any alwaysLoad from docs") for note in claude.notes)
    assert files(copilot)[0]["mcpServers"] == {
        "docs": {"deferTools": "auto", "excludeTools": [name]},
        "docs_pinned": {"tools": [name], "deferTools": "never"},
    }
    assert tomllib.loads(codex.snippet)["mcp_servers"] == {
        "docs": {"omit_tools_from": [], "disabled_tools": [name]},
        "docs_pinned": {"enabled_tools": [name], "omit_tools_from": ["deferred"]},
    }


def test_single_pins_are_listed_beside_whole_servers_and_released_when_they_no_longer_pay():
    result = on_client("copilot", single_pins={"docs": ["find"]}, current_single_pins={"git": ["find"]})
    assert pinned.advised(result).labels == ["mcp__docs__find", "git (server)"]
    assert pinned.in_use(result).labels == ["mcp__git__find"]
    assert "Delete the entry git_pinned" in " ".join(config_for(result, "copilot").notes)


def test_loading_everything_on_copilot_and_codex():
    copilot, codex = (config_for(on_client(host, strategy="load_all"), host) for host in ("copilot", "codex"))
    assert json.loads(copilot.snippet) == {"toolSearch": False}
    assert set(tomllib.loads(codex.snippet)["mcp_servers"]) == {"git", "docs"}
    assert config_for(on_client("codex", (), (), strategy="load_all"), "codex").snippet == ""


def test_the_notes_give_the_figures_of_the_whole_server_choice():
    result = on_client("codex")
    outlook = replace(result.strategies.pinned, cost_usd=replace(result.strategies.pinned.cost_usd, value=12.0))
    result = replace(result, strategies=replace(result.strategies, servers=outlook))
    assert re.search(r"With git kept loaded.*\$12 ", config_for(result, "codex").notes[0])


@given(name=st.sampled_from(HOSTILE) | st.text(min_size=1, max_size=20))
def test_hostile_names_stay_data(name):
    configs = [
        anthropic := config_for(advised([name], [name]), "anthropic"),
        openai := config_for(advised([name], [name], where=OPENAI), "openai"),
        toolset := config_for(advised([use(f"{name}_{name}", name, name)], [f"{name}_{name}"]), "mcp-toolset"),
        *(clients := [config_for(on_client(h, [name], [name]), h) for h in ("claude-code", "copilot", "codex")]),
        plain := config_for(advised([name], [name]), "json"),
    ]
    assert loaded(run(anthropic, [tool(name, 0), tool(f"{name}!", 0)]))[1:] == [name]
    assert loaded(run(openai, [function(name), function(f"{name}!")])[1:]) == [name]
    assert list(json.loads(toolset.snippet)[1]["configs"]) == json.loads(plain.snippet)["pins"] == [name]
    assert [list(files(config)[-1]["mcpServers"]) for config in clients[:2]] == [[name], [name]]
    assert tomllib.loads(clients[2].snippet) == {"mcp_servers": {name: {"omit_tools_from": ["deferred"]}}}
    assert all(config.snippet.replace("\n", "").isprintable() for config in configs)


def test_the_json_target_is_what_apply_takes():
    advice = json.loads(config_for(_analysed(), "json").snippet)
    assert list(advice) == ["agent", "strategy", "change", "pins", "servers", "api"]
    sent = apply(catalog(40), advice)
    check(sent, BetaToolUnionParam)
    assert loaded(sent)[1:] == ["list_invoices", "list_orders"]


def test_an_unknown_verdict_has_nothing_to_paste_and_says_why():
    result = Log().sessions(3, catalog(40), [call("list_orders")]).result()
    for config in (config_for(result, target) for target in TARGETS):
        assert (config.snippet, result.configs) == ("", [])
        assert "17 more" in " ".join(config.notes)


@pytest.mark.parametrize("api", ["chat", "converse"])
def test_an_api_without_search_gets_no_provider_config(api):
    result = advised(["a"], strategy="load_all", where={**OPENAI, "api": api})
    assert [config.target for config in configs_for(result)] == ["json"]
    refused = config_for(result, "openai")
    assert (refused.snippet, refused.notes[-1]) == ("", "Targets that fit: json.")


def test_the_notes_say_when_nothing_changes_or_changes_are_on_hold():
    assert "No change is advised" in config_for(advised(["a"], change=False), "json").notes[0]
    held = advised(["a"], hold=Hold(date(2099, 1, 1), "launch"))
    assert "on hold until 2099-01-01: launch" in config_for(held, "json").notes[0]


def test_the_regex_search_that_the_notes_give_for_bedrock_replaces_the_default():
    config = config_for(_analysed(), "anthropic")
    regex = json.loads(re.search("{.*}", config.notes[-1])[0])
    sent = run(config, [regex, *catalog(3)])
    check(sent, BetaToolUnionParam)
    assert loaded(sent) == ["tool_search_tool_regex", "list_invoices", "list_orders"]


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ({"hold": Hold(date(2099, 1, 1), None)}, ["a", "b"]),
        ({"hold": Hold(date(2099, 1, 1), None), "current_strategy": "search", "current_pins": ["b"]}, ["b"]),
        ({"change": False, "current_strategy": "search"}, []),
        ({}, ["a"]),
    ],
)
def test_apply_keeps_the_setup_in_use_unless_a_change_is_advised_and_not_on_hold(verdict, expected):
    sent = apply([tool("a", 0), tool("b", 0)], to_builtins(advised(["a", "b"], ["a"], **verdict)))
    assert [name for name in loaded(sent) if name != HOSTED_SEARCH["name"]] == expected
