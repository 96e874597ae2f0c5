"""Advice written by hand for an agent with the servers git, docs and my-memory, and the files that define them."""

import json
from pathlib import Path

from msgspec.structs import replace

from tests.reports.made_up import agent
from toolpin.client_settings.choice import Choice
from toolpin.client_settings.dialogue import apply_advice

SECRET = "hunter2-not-a-real-token"
GIT = {"command": "git-mcp", "args": ["--key", SECRET], "env": {"TOKEN": SECRET}}
USER_FILES = {"claude-code": "~/.claude.json", "copilot": "~/.copilot/mcp-config.json", "codex": "~/.codex/config.toml"}


def advised(host, name="shop", shared=None, aliases=(), **verdict):
    servers = ("git", "docs", "my_memory" if host == "codex" else "my-memory")
    verdict = {"servers": [], "current_servers": [], "current_strategy": "search", **verdict}
    made = agent(name, tools=servers, verdict=verdict, host=host, shared=shared, aliases=list(aliases))
    tools = [replace(tool, server=tool.name, member="find") for tool in made.tools]
    return replace(made, tools=tools, cohorts=[replace(made.lead, tools=tools)])


def apply(host, for_user=False, yes=True, **verdict):
    return apply_advice(Choice(advised(host, **verdict), for_user, []), Path.cwd(), yes)


def write(path, content):
    file = Path(path).expanduser().absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content, indent=2) + "\n" if isinstance(content, dict) else content
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def servers_in(file):
    return json.loads(file.read_text())["mcpServers"]


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
