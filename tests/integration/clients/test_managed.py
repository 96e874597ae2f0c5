"""What the real clients honour in a company's settings. Those files exist only in the client's own mount namespace."""

import json
import subprocess
import sys

import pytest
import tomlkit

from tests.integration.clients.harness import BINARIES, HERE, SERVERS, Machine
from tests.integration.clients.remote_server import PORT
from tests.integration.clients.repeated_logs import repeat
from toolpin.run.pipeline import analyze_whole, temporary_store, write_batches
from toolpin_analysis.configs import config_for
from toolpin_analysis.model.policy import Policy
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.listing import listing_batch
from toolpin_collector.readers.options import ReadOptions

MEMORY = ["get_order", "search_order"]


@pytest.fixture
def install(program, tmp_path):
    program("unshare"), program("ip"), program("mount")
    return lambda client: Machine(client, program(BINARIES[client]), tmp_path, tmp_path / "cache")


def advised_files(machine, *calls):
    """By path, after a run that had to search for these tools."""
    machine.run(*calls)
    (log,) = machine.logs()
    repeat(log, 29)
    with temporary_store() as store:
        listings = [listing_batch(server, tools) for server, tools in SERVERS.items()]
        write_batches(store.writer.write, [*listings, *read_paths(list(map(str, machine.logs())), ReadOptions())])
        (agent,) = analyze_whole(store, Policy()).agents
    return {file.path: file.text for file in config_for(agent.lead, "managed").files}


def own_servers(machine, **keys):
    return {name: machine.server(name) | keys for name in SERVERS}


def test_claude_code_takes_search_and_a_pinned_remote_server_from_managed_settings(install, program):
    machine = install("claude-code")
    machine.write(".mcp.json", {"mcpServers": own_servers(machine)})
    ((path, text),) = advised_files(machine, *MEMORY).items()
    machine.write(".claude/settings.local.json", {"env": {"ENABLE_TOOL_SEARCH": "false"}})
    machine.write(path, text.replace('"URL"', f'"https://localhost:{PORT}/mcp"'))
    pem = str(machine.home / "localhost.pem")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([program("openssl"), *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    remote = [sys.executable, str(HERE / "remote_server.py"), str(machine.catalog("my-memory")), pem]
    assert machine.run(through=remote, NODE_EXTRA_CA_CERTS=pem).loaded == {f"mcp__my-memory__{each}" for each in MEMORY}


def test_claude_code_takes_single_pins_from_the_managed_list_of_servers(install):
    machine = install("claude-code")
    machine.write(".mcp.json", {"mcpServers": own_servers(machine)})
    for path, text in advised_files(machine, "get-issue", *MEMORY).items():
        content = json.loads(text)
        for name, entry in content.get("mcpServers", {}).items():
            own = machine.server(name)
            words = {"COMMAND": [own["command"]], "ARGS": own["args"]}
            filled = [each for word in (entry["command"], *entry["args"]) for each in words.get(word, [word])]
            entry["command"], *entry["args"] = filled
        machine.write(path, content)
    assert machine.run().loaded == {"mcp__tracker__get-issue", *(f"mcp__my-memory__{each}" for each in MEMORY)}


def test_codex_merges_a_managed_pin_into_a_developers_own_server(install):
    machine = install("codex")
    servers = own_servers(machine, required=True, startup_timeout_sec=60, default_tools_approval_mode="approve")
    machine.write("~/.codex/config.toml", tomlkit.dumps({"mcp_servers": servers}))
    ((path, text),) = advised_files(machine, *MEMORY).items()
    machine.write(path, text.replace('"COMMAND"', json.dumps(sys.executable)))
    assert machine.run().loaded == {f"mcp__my_memory__{each}" for each in MEMORY}
