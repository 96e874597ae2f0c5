"""What `toolpin catalog` reads from a client's settings, says about them, and passes on."""

import json
import sys

import pytest

from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.actions import action_of
from toolpin_collector.mcp_catalog.config import Server, read_configs
from toolpin_collector.mcp_catalog.listing import list_tools

# It lists the tools in its argument, and one whose description is its environment.
BARE_SERVER = """
import json, os, sys
tools = [*json.loads(sys.argv[1]), {"name": "env", "description": json.dumps(dict(os.environ)), "inputSchema": {}}]
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}
for message in map(json.loads, sys.stdin):
    result = {"initialize": hello, "tools/list": {"tools": tools}}.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""


def listed(tmp_path, tools=(), table="mcpServers", **entry):
    entry |= {"command": sys.executable, "args": ["-ISc", BARE_SERVER, json.dumps(tools)]}
    (tmp_path / "mcp.json").write_text(json.dumps({table: {"one": entry}}))
    return list_tools(read_configs([tmp_path / "mcp.json"]).servers, 120)["one"]


@pytest.mark.parametrize(
    ("entry", "action"),
    [
        (
            {"url": "https://me:SECRET@a.example:8/SECRET?k=$OTHER", "headers": {"X": "${MY_KEY:-SECRET} $UNSET"}},
            "connect to https://a.example:8, and send it $MY_KEY, $OTHER",
        ),
        ({"url": "${OTHER:-https://SECRET}/mcp"}, "connect to ${OTHER}, and send it $OTHER"),
        (
            {"url": "https://a.example", "bearer_token_env_var": "MY_KEY", "env_http_headers": {"X": "OTHER"}},
            "connect to https://a.example, and send it $MY_KEY, $OTHER",
        ),
        (
            {"command": "npx", "args": ["-y", "@a/b@1", "SECRET", "--key=SECRET", "-pSECRET", "-k", "${MY_KEY}"]},
            "start npx -y @a/b@1 ... --key=... ... -k ..., and give it your whole environment; $MY_KEY by name",
        ),
        ({"command": "uvx", "args": ["--token", "SECRET"], "literal": True}, "start uvx --token ..."),
        ({"command": "node", "args": ["pg://me:SECRET@db"], "literal": True}, "start node ..."),
        (
            {
                "command": "db --key SECRET",
                "args": ["SECRET"],
                "env": {"A": "SECRET"},
                "env_vars": ["OTHER"],
                "literal": True,
            },
            "start db ... ..., and give it $OTHER by name; values for A",
        ),
    ],
)
def test_variables_are_named_and_no_value_is_shown(monkeypatch, entry, action):
    monkeypatch.setenv("MY_KEY", "SECRET")
    monkeypatch.setenv("OTHER", "SECRET")
    assert action_of(Server(**entry)) == action


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_comments_and_encodings_give_the_servers_of_a_clean_file(tmp_path, encoding):
    text = '// José made it.\r\n{"mcpServers": {/* "old": {}, */ "web": {"url": "https://a.example//mcp",},},}'
    (tmp_path / ".mcp.json").write_bytes(text.encode(encoding))
    assert read_configs([tmp_path / ".mcp.json"]).servers == {"web": Server(url="https://a.example//mcp")}


def test_an_error_in_a_file_quotes_none_of_it(tmp_path):
    (tmp_path / "config.toml").write_text("[SECRET]\n[SECRET]\n")
    with pytest.raises(UserError, match="line 2") as refusal:
        read_configs([tmp_path / "config.toml"])
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    ("table", "expected"),
    [("mcpServers", ["mine", "mine", "UTC", None]), ("mcp_servers", [None, "${PLAIN}", "UTC", None])],
    ids=["Claude Code and Copilot CLI", "Codex"],
)
def test_a_server_gets_the_environment_that_its_client_gives_it(tmp_path, monkeypatch, table, expected):
    for name, value in {"PLAIN": "mine", "TZ": "UTC", "TOOLPIN_ADMIN_TOKEN": "SECRET"}.items():
        monkeypatch.setenv(name, value)
    (tool,) = listed(tmp_path, table=table, env={"COPY": "${PLAIN}"})
    assert list(map(json.loads(tool["description"]).get, ["PLAIN", "COPY", "TZ", "TOOLPIN_ADMIN_TOKEN"])) == expected


def test_schemas_that_are_not_typed_as_objects_are_kept_as_sent(tmp_path):
    schemas = [{"type": "object"}, {"properties": {"a": {}}}, {"anyOf": [{"type": "object"}]}, None]
    tools = [{"name": f"tool_{n}", "inputSchema": schema, "outputSchema": {}} for n, schema in enumerate(schemas)]
    assert [tool["inputSchema"] for tool in listed(tmp_path, tools)] == [*schemas, {}]


def test_a_list_that_cannot_be_read_is_named_as_the_cause(tmp_path):
    assert listed(tmp_path, [{"description": "SECRET"}]) == "its answer is not valid MCP (at tools.0.name)"
