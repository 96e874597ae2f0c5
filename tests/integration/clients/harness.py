"""The real coding clients, each with an empty home, a dummy key, and no network but loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.integration.clients import scripted_model
from tests.integration.clients.sandbox import MOUNTS, URL
from tests.support.command import toolpin
from toolpin.demo.servers import catalog

HERE = Path(__file__).parent
BINARIES = {
    "claude-code": "clients/node_modules/@anthropic-ai/claude-code-linux-x64/claude",
    "copilot": "clients/node_modules/@github/copilot-linux-x64/copilot",
    "codex": "clients/node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex",
}
_LOGS = (".claude/projects/*/*.jsonl", ".copilot/session-state/*/events.jsonl", ".codex/sessions/**/*.jsonl")
PROMPT = "Do the day's chores."


def _tools(*servers):
    return [
        {
            "name": tool["name"].replace("get_issue", "get-issue"),
            "description": tool["description"],
            "inputSchema": tool["input_schema"] | {"required": []},
        }
        for tool in catalog(*servers, prefixed=False)
    ]


# Made-up servers, large, middling and small. Codex spells my-memory and the tool get-issue with an underscore.
SERVERS = {"tracker": _tools("repo", "helpdesk", "monitor"), "crm": _tools("crm"), "my-memory": _tools("shop")[:2]}


class Session(NamedTuple):
    requests: list[dict]
    called: list[str]  # as the servers saw it
    output: str

    @property
    def loaded(self):
        """The servers' tools that were loaded before any search, under the names that the client gave them."""
        first = next(request for request in self.requests if scripted_model.offered(request))
        members = tuple(tool["name"].replace("-", "_") for tools in SERVERS.values() for tool in tools)
        return {name for name in scripted_model.loaded(first) if name.replace("-", "_").endswith(members)}


class Machine:
    """One person's home and project, with one client installed."""

    def __init__(self, client, binary, root, cache):
        self.client, self._binary, self._root, self._cache = client, binary, root, cache
        self.home, self.project = root / "home/ada", root / "home/ada/shop"
        self.project.mkdir(parents=True)
        for name, tools in SERVERS.items():
            self.catalog(name).write_text(json.dumps({"tools": tools}))

    def catalog(self, server):
        return self._root / f"{server}.json"

    def server(self, name):
        """The entry that starts it, in the keys that all three clients share."""
        return {"command": sys.executable, "args": ["-IS", str(HERE / "mcp_server.py"), str(self.catalog(name))]}

    def write(self, path, content):
        """`path` starts with ~/ or /etc/, or lies in the project. Only the client sees the files for /etc."""
        file = self.home / path[2:] if path.startswith("~/") else self.project / path
        if path.startswith("/etc/"):
            file = self._root / path[1:]
        assert file.is_relative_to(self._root)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")
        return file

    def run(self, *calls, arguments=(), through=(), **variables):
        """One session, in which the model calls these tools. `through` is a command that starts the client."""
        usual, own = _LAUNCHERS[self.client]()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
        job = {
            "command": [*through, self._binary, *usual, *arguments],
            "variables": {"HOME": str(self.home), "XDG_CACHE_HOME": str(self._cache), "PATH": path, **own, **variables},
            "folder": str(self.project),
            "calls": calls,
            "etc": str(self._root / "etc") if (self._root / "etc").exists() else None,
            "mounts": str(MOUNTS.readlink()),
        }
        namespaces = ["--map-root-user", "--net", "--mount", "--propagation", "private"]
        isolated = ["unshare", *namespaces, sys.executable, "-m", "tests.integration.clients.sandbox"]
        done = subprocess.run(
            isolated,
            cwd=HERE.parents[2],
            env={"PATH": f"{os.defpath}:/usr/sbin:/sbin"},
            input=json.dumps(job),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        outcome = json.loads(done.stdout)
        assert outcome["code"] == 0, outcome["output"]
        return Session(outcome["requests"], self._take_calls(), outcome["output"])

    def logs(self):
        return {log for pattern in _LOGS for log in self.home.glob(pattern)}

    def toolpin(self, *arguments, **variables):
        """In the project's folder, with this home and none of the developer's own."""
        moved = dict.fromkeys(("CLAUDE_CONFIG_DIR", "COPILOT_HOME", "CODEX_HOME", "XDG_STATE_HOME"), "")
        return toolpin(self.project, *arguments, HOME=self.home, **moved, **variables)

    def _take_calls(self):
        called = []
        for file in self._root.glob("*.calls"):
            called += file.read_text().split()
            file.unlink()
        return sorted(called)


def _claude_code():
    allowed = ",".join(f"mcp__{server}" for server in SERVERS)
    variables = {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return ["-p", PROMPT, "--model", "claude-sonnet-4-6", "--allowedTools", allowed], variables


def _copilot():
    provider = {"TYPE": "anthropic", "BASE_URL": URL, "API_KEY": "dummy"}
    variables = {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
    return ["-p", PROMPT, "--allow-all-tools"], {
        **variables,
        "COPILOT_OFFLINE": "true",
        "COPILOT_MODEL": "claude-sonnet-4.6",
    }


def _codex():
    provider = f'{{name = "mock", base_url = "{URL}/v1", env_key = "MOCK_KEY", wire_api = "responses"}}'
    overrides = ["-c", 'model_provider = "mock"', "-c", f"model_providers.mock = {provider}"]
    return ["exec", "--skip-git-repo-check", *overrides, PROMPT], {"MOCK_KEY": "dummy"}


_LAUNCHERS = {"claude-code": _claude_code, "copilot": _copilot, "codex": _codex}
