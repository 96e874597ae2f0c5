"""`toolpin catalog`, against real MCP servers."""

import json
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import command
from tests.support.spans import event as log_event
from tests.support.spans import listening, logs
from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.actions import action_of
from toolpin_collector.mcp_catalog.config import read_configs
from toolpin_collector.mcp_catalog.listing import list_tools

SERVER = str(Path(__file__).with_name("mcp_server.py"))
STDIO = {"command": sys.executable, "args": [SERVER, "stdio"]}
# It needs no library, so it starts in a hundredth of the time.
PAGING_SERVER = """
import json, sys
pages = json.loads(sys.argv[1])
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}
for message in map(json.loads, sys.stdin):
    name, following = pages[message.get("params", {}).get("cursor", "first")]
    page = {"tools": [{"name": name, "inputSchema": {"type": "object"}}], "nextCursor": following}
    result = {"initialize": hello, "tools/list": page}.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""


@pytest.fixture(scope="module")
def url():
    with listening([sys.executable, SERVER, "http"]) as address:
        yield address


def paging(pages):
    """A server that answers each cursor with one tool and the next cursor."""
    return {"command": sys.executable, "args": ["-ISc", PAGING_SERVER, json.dumps(pages)]}


def toolpin(folder, *arguments, answer=""):
    return command.toolpin(folder, *arguments, stdin=answer, TEST_PREFIX="jira")


def config(folder, **servers):
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return folder / "mcp.json"


def marking(path, then="pass"):
    code = f"import os, time; open({str(path)!r}, 'w').write(str(os.getpid())); {then}"
    return {"command": sys.executable, "args": ["-c", code]}


def test_listed_tools_are_sized_and_define_the_names_in_a_log(tmp_path):
    config(tmp_path, jira=STDIO | {"env": {"PREFIX": "${TEST_PREFIX}", "TOKEN": "SECRET"}}, gone={"command": "./gone"})
    done = toolpin(tmp_path, "catalog", "mcp.json", "--json", "--timeout", "120", answer="y\n")
    (server,) = json.loads(done.stdout)["servers"]
    assert [each["name"] for each in server["tools"]] == [f"jira_{number}" for number in (4, 3, 2, 1, 0)]
    assert server["tokens"] == sum(each["tokens"] for each in server["tools"]) > 500
    assert (done.returncode, done.stderr.count("Warning"), f"{SERVER} stdio" in done.stderr) == (0, 1, True)
    assert "SECRET" not in done.stdout + done.stderr

    used = {"session.id": "s", "tool_name": "mcp__jira__jira_1", "model": "claude-opus-5"}
    events = logs(*(log_event(n, used, f"claude_code.{name}") for n, name in enumerate(("api_request", "tool_result"))))
    toolpin(tmp_path, "import", "-", answer=json.dumps(events))
    (agent,) = json.loads(toolpin(tmp_path, "recommend", "--json", "--since", "2020-01-01").stdout)["agents"]
    assert {each["name"]: each["calls"] for each in agent["tools"]} == {
        f"mcp__jira__jira_{n}": n == 1 for n in range(5)
    }
    assert "definitions" not in {gap["code"] for gap in agent["gaps"]}


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_nothing_starts_without_a_yes(tmp_path, answer):
    config(tmp_path, one=marking(tmp_path / "started"))
    done = toolpin(tmp_path, "catalog", "mcp.json", answer=answer)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (1, ["mcp.json"])
    assert "one: start" in done.stderr


def test_a_server_that_hangs_costs_one_warning_and_is_stopped(tmp_path, url):
    web = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": "Bearer SECRET"}}
    config(tmp_path, stuck=marking(tmp_path / "pid", "time.sleep(600)"), web=web)
    done = toolpin(tmp_path, "catalog", "mcp.json", "--yes", "--timeout", "4")
    (warning,) = [line for line in done.stderr.splitlines() if line.startswith(("Warning", "Traceback"))]
    assert warning.startswith("Warning: skipped stuck: no answer within 4 s")
    assert (done.returncode, "Stored 5 tools of 1 server" in done.stdout) == (0, True)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_codex_and_copilot_settings_and_each_way_to_fail(tmp_path, monkeypatch, url):
    monkeypatch.setenv("TEST_TOKEN", "SECRET")
    (tmp_path / "config.toml").write_text(
        f'[mcp_servers.codex]\nurl = "{url}/mcp"\nbearer_token_env_var = "TEST_TOKEN"\n'
        'disabled_tools = ["tool_0"]\n'
        '[mcp_servers.off]\ncommand = "off"\nenabled = false\n'
    )
    token = {"Authorization": "Bearer $TEST_TOKEN"}
    copilot = config(
        tmp_path,
        copilot={"type": "http", "url": f"{url}/mcp", "headers": token, "tools": ["tool_3"]},
        older={"type": "sse", "url": f"{url}/sse", "headers": token, "tools": ["*"]},
        locked={"url": f"{url}/mcp?key=SECRET"},
        unset={"url": f"{url}/mcp", "headers": {"Authorization": "${TEST_UNSET}"}},
        loop=paging({"first": ("a", "2"), "2": ("b", "2")}),
        crash={"command": sys.executable, "args": ["-c", "print('SECRET')"]},
    )
    servers = read_configs([tmp_path / "config.toml", copilot]).servers
    results = list_tools(servers, 120)
    assert action_of(servers["locked"]) == f"connect to {url}"
    assert {name: found if isinstance(found, str) else len(found) for name, found in results.items()} == {
        "codex": 4,
        "copilot": 1,
        "older": 1,
        "locked": "it answered 401 (put a token in its headers: toolpin cannot sign in with OAuth)",
        "unset": "the environment variable TEST_UNSET is not set",
        "loop": "its pages of tools go round in a circle",
        "crash": "it stopped or gave no tool list (run its command by hand to see why)",
    }


def test_claude_codes_servers_for_this_project_are_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    projects = {str(Path.cwd()): {"mcpServers": {"here": STDIO}}, "/other": {"mcpServers": {"there": STDIO}}}
    (tmp_path / "claude.json").write_text(
        json.dumps({"mcpServers": {"user": STDIO, "bad": {"args": 1}}, "projects": projects})
    )
    found = read_configs([tmp_path / "claude.json"])
    assert (list(found.servers), list(found.problems)) == (["user", "here"], ["bad"])


def test_a_broken_config_names_the_line(tmp_path):
    (tmp_path / "mcp.json").write_text('{"mcpServers":\n {"a": }}')
    with pytest.raises(UserError, match="line 2"):
        read_configs([tmp_path / "mcp.json"])


def test_an_empty_cursor_may_lead_on_or_back_to_the_start(tmp_path):
    on = paging({"first": ("a", ""), "": ("b", "3"), "3": ("c", None)})
    back = paging({"first": ("a", "2"), "2": ("b", "3"), "3": ("c", ""), "": ("a", "2")})
    listed = list_tools(read_configs([config(tmp_path, on=on, back=back)]).servers, 120)
    for name in ("on", "back"):
        assert [each["name"] for each in listed[name]] == ["a", "b", "c"]
