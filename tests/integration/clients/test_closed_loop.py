"""Run a real client, analyse its log, apply the advice, run it again, and look at the wire.

Each setup is run once, and its log is repeated to make up the sessions that a verdict needs.
"""

import re

import pytest
import tomlkit

from tests.integration.clients.harness import BINARIES, SERVERS, Machine
from tests.integration.clients.repeated_logs import repeat
from tests.support.command import json_of

CALLS = ["get-issue", "get_order", "search_order"]  # one tool of the large server, and all of the small one
ADVISED = {
    "claude-code": {"mcp__tracker__get-issue", "mcp__my-memory__get_order", "mcp__my-memory__search_order"},
    "copilot": {"tracker_pinned-get-issue", "my-memory-get_order", "my-memory-search_order"},
    "codex": {"mcp__tracker_pinned__get_issue", "mcp__my_memory__get_order", "mcp__my_memory__search_order"},
}
ALL_TOOLS = sum(map(len, SERVERS.values()))
SECRET = "hunter2-not-a-real-token"


@pytest.fixture(scope="module")
def install(program, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    program("unshare"), program("ip")
    return lambda client: Machine(client, program(BINARIES[client]), tmp_path_factory.mktemp(client), cache)


def entries(machine, *names, **keys):
    return {name: {**machine.server(name), "env": {"TOKEN": SECRET}, **keys} for name in names or SERVERS}


def codex_config(machine, *names, **settings):
    usual = {"required": True, "startup_timeout_sec": 60, "default_tools_approval_mode": "approve"}
    return "# Mine.\n" + tomlkit.dumps({**settings, "mcp_servers": entries(machine, *names, **usual)})


def catalog_options(machine):
    return [word for server in SERVERS for word in ("--catalog", f"{server}={machine.catalog(server)}")]


def close_the_loop(machine, files, loaded_before):
    """`files` are those that the advice should change."""
    assert len(machine.run(*CALLS).loaded) == loaded_before
    (log,) = machine.logs()
    repeat(log, 29)
    earlier_logs, before = machine.logs(), [file.read_bytes() for file in files]
    catalogs = catalog_options(machine)

    analysis = machine.toolpin("analyze", "--from", machine.client, *catalogs, TOOLPIN_RENAME_PINNED_TOOLS="true")
    command = re.search(r"Next: toolpin (apply .*)", analysis.stdout)
    assert command, analysis.stdout
    applied = machine.toolpin(*command[1].split(), "--yes", TOOLPIN_RENAME_PINNED_TOOLS="true")
    assert applied.returncode == 0, applied.stdout + applied.stderr
    assert SECRET not in applied.stdout + applied.stderr
    assert all(file.read_bytes() != old for file, old in zip(files, before, strict=True))

    session = machine.run(*CALLS)
    assert (session.loaded, session.called) == (ADVISED[machine.client], CALLS)
    (log,) = machine.logs() - earlier_logs
    (agent,) = json_of(machine.toolpin("analyze", str(log), *catalogs, "--json"))["agents"]
    now = [agent["verdict"][f"current_{key}"] for key in ("strategy", "servers", "single_pins")]
    assert (now, agent["search"]["count"]) == (["search", ["my-memory"], {"tracker": ["get-issue"]}], 0)
    return before


def close_the_loop_and_undo(machine, files, loaded_before):
    before = close_the_loop(machine, files, loaded_before)
    undone = machine.toolpin("apply", "--undo")
    assert undone.returncode == 0, undone.stderr
    assert [file.read_bytes() for file in files] == before


def switch_search_off(machine):
    """That is the advice for someone who minds only waiting, and allows no pins."""
    options = ["--from", machine.client, *catalog_options(machine), "--optimize", "latency", "--yes"]
    applied = machine.toolpin("apply", *options, TOOLPIN_MAX_PINS=0)
    assert applied.returncode == 0, applied.stdout + applied.stderr
    assert len(machine.run().loaded) == ALL_TOOLS, applied.stdout


def test_claude_code_switches_to_search_with_a_pinned_server_and_a_pinned_tool(install):
    machine = install("claude-code")
    settings = machine.write(".claude/settings.json", {"env": {"ENABLE_TOOL_SEARCH": "false"}})
    servers = machine.write(".mcp.json", {"mcpServers": entries(machine)})
    close_the_loop_and_undo(machine, [settings, servers], ALL_TOOLS)


def test_claude_code_is_pinned_in_the_scope_that_wins_and_then_loads_everything(install):
    machine = install("claude-code")
    local = {str(machine.project): {"mcpServers": entries(machine, "tracker")}}
    state = machine.write("~/.claude.json", {"mcpServers": entries(machine), "projects": local})
    shared = machine.write(".mcp.json", {"mcpServers": entries(machine, "tracker", "my-memory")})
    close_the_loop(machine, [state, shared], 0)
    switch_search_off(machine)


def test_copilot_switches_to_search_with_a_pinned_server_and_a_pinned_tool(install):
    machine = install("copilot")
    settings = machine.write("~/.copilot/settings.json", {"toolSearch": False})
    servers = machine.write("~/.copilot/mcp-config.json", {"mcpServers": entries(machine, type="local", tools=["*"])})
    close_the_loop_and_undo(machine, [settings, servers], ALL_TOOLS)


def test_copilot_is_pinned_in_the_scope_that_wins_and_then_loads_everything(install):
    machine = install("copilot")
    machine.write("~/.copilot/config.json", {"trustedFolders": [str(machine.project)]})
    own = machine.write("~/.copilot/mcp-config.json", {"mcpServers": entries(machine, type="local", tools=["*"])})
    shared = machine.write(".mcp.json", {"mcpServers": entries(machine, "tracker")})
    close_the_loop_and_undo(machine, [own, shared], 0)
    switch_search_off(machine)


def test_codex_gets_a_pinned_server_and_a_pinned_tool_and_then_loads_everything(install):
    machine = install("codex")
    close_the_loop_and_undo(machine, [machine.write("~/.codex/config.toml", codex_config(machine))], 0)
    switch_search_off(machine)


def test_codex_with_a_search_tool_is_pinned_in_the_scope_that_defines_each_server(install):
    machine = install("codex")
    settings = {"model": "gpt-5.5", "projects": {str(machine.project): {"trust_level": "trusted"}}}
    own = machine.write("~/.codex/config.toml", codex_config(machine, "crm", "my-memory", **settings))
    shared = machine.write(".codex/config.toml", codex_config(machine, "tracker"))
    close_the_loop_and_undo(machine, [own, shared], 0)
