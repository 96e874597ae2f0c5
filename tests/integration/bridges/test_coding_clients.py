"""The real coding clients with the real FastMCP as one of their servers."""

import pytest
import tomlkit

from tests.integration.bridges.test_fastmcp import NO_PINS, SERVER
from tests.integration.clients.harness import BINARIES, Machine
from tests.support.command import json_of
from tests.support.exchanges import SECRET

STEPS = [
    ("search_tools", {"query": "read invoice"}),
    ("call_tool", {"name": "read_invoice", "arguments": {"customer": SECRET}}),
]


def connect(machine, server):
    if machine.client == "claude-code":
        machine.write(".mcp.json", {"mcpServers": {"crm": server}})
    elif machine.client == "copilot":
        machine.write(
            "~/.copilot/mcp-config.json", {"mcpServers": {"crm": server | {"tools": ["*"], "timeout": 120_000}}}
        )
    else:
        usual = {"required": True, "startup_timeout_sec": 120, "default_tools_approval_mode": "approve"}
        machine.write("~/.codex/config.toml", tomlkit.dumps({"mcp_servers": {"crm": server | usual}}))


@pytest.mark.parametrize("client", BINARIES)
def test_a_clients_log_shows_the_tools_behind_fastmcp(client, program, tmp_path):
    program("unshare"), program("ip")
    machine = Machine(client, program(BINARIES[client]), tmp_path, tmp_path / "cache")
    arguments = [str(SERVER), str(machine.write("transform.py", NO_PINS))]
    connect(machine, {"command": program("fastmcp/bin/python"), "args": arguments})
    session = machine.run(*STEPS, MCP_TIMEOUT="120000", MCP_CONNECTION_NONBLOCKING="0")
    assert f"Done for {SECRET}" in str(session.requests[-1])

    analysed = machine.toolpin("analyze", "--from", client, "--json")
    (agent,) = json_of(analysed)["agents"]
    bridged = {tool["name"]: tool["calls"] for tool in agent["tools"] if tool["bridged"]}
    assert (len(bridged), bridged["read_invoice"], sum(bridged.values())) == (5, 1, 1)
    assert (agent["verdict"]["current_strategy"], agent["bridge"]["product"]) == ("search", "fastmcp")
    assert SECRET not in analysed.stdout
