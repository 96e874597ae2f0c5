"""The MCP servers in a Claude Code, Copilot CLI or Codex config."""

import json
import os
import re
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from toolpin_collector.errors import UserError
from toolpin_collector.records import MAX_NAME_LENGTH

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)")


class Server(msgspec.Struct):
    """The keys of all three clients. Values are as written: variables are expanded only to connect."""

    type: str | None = None
    command: str | None = None
    args: list[str | int | float] = []
    cwd: str | None = None
    env: dict[str, str | int | float] = {}
    env_vars: list[str] = []
    url: str | None = None
    headers: dict[str, str] = {}
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str | None = None
    enabled: bool = True
    disabled: bool = False
    tools: Any = None  # Copilot's list of enabled tools; in Codex, a table of settings
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] = []

    @property
    def action(self) -> str:
        """What connecting does, without the environment, headers and the parts of a URL that may hold a secret."""
        if self.command:
            names = f"  (sets {', '.join(self.env)})" if self.env else ""
            return f"start {shlex.join([self.command, *map(str, self.args)])}{names}"
        address = urlsplit(self.url or "")
        return f"connect to {address.scheme}://{address.netloc.rpartition('@')[2]}" if address.netloc else "connect"

    def offers(self, tool: str) -> bool:
        allowed = self.tools if isinstance(self.tools, list) and "*" not in self.tools else self.enabled_tools
        return tool not in self.disabled_tools and (allowed is None or tool in allowed)

    def expanded_env(self) -> dict[str, str]:
        passed_on = {name: os.environ[name] for name in self.env_vars if name in os.environ}
        return passed_on | {name: expand(str(value)) for name, value in self.env.items()}

    def expanded_headers(self) -> dict[str, str]:
        headers = self.http_headers | {name: expand(value) for name, value in self.headers.items()}
        headers |= {name: os.environ[key] for name, key in self.env_http_headers.items() if key in os.environ}
        if self.bearer_token_env_var:
            headers["Authorization"] = f"Bearer {expand('${' + self.bearer_token_env_var + '}')}"
        return headers


class UnsetVariable(Exception):
    pass


@dataclass(frozen=True)
class Config:
    servers: dict[str, Server]
    problems: dict[str, str]  # by server


def expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        braced, default, bare = match.groups()
        if bare:
            return os.environ.get(bare, match[0])  # an unset one may be meant for a shell
        if braced not in os.environ and default is None:
            raise UnsetVariable(braced)
        return os.environ.get(braced) or default or ""

    return _VARIABLE.sub(value, text)


def read_configs(paths: list[Path]) -> Config:
    """Of two servers with one name, the first stands."""
    entries: dict[str, Any] = {}
    for path in paths:
        for name, entry in _entries(path).items():
            entries.setdefault(name, entry)
    config = Config({}, {})
    for name, entry in entries.items():
        try:
            server = _server(name, entry)
        except ValueError as error:
            config.problems[name] = str(error)
            continue
        if server.enabled and not server.disabled:
            config.servers[name] = server
    return config


def _server(name: str, entry: Any) -> Server:
    if not 0 < len(name) <= MAX_NAME_LENGTH or not isinstance(entry, dict):
        raise ValueError("its entry is not a named table of settings")
    try:
        server = msgspec.convert({key: value for key, value in entry.items() if value is not None}, Server)
    except msgspec.ValidationError as error:
        raise ValueError(f"its entry has a value of the wrong type ({error})") from None
    if not (server.command or server.url):
        raise ValueError("its entry has neither a command nor a url")
    if not server.command and not re.match(r"https?://[^\[\s]|https?://\[[\w:.]+\]|\$", server.url or ""):
        raise ValueError("its url does not start with http:// or https:// and a host")
    return server


def _entries(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
        document = json.loads(text) if text.lstrip().startswith(("{", "//", "/*")) else tomllib.loads(text)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UserError(f"Cannot read {path}: save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON or TOML: {error}.") from error
    # ~/.claude.json keeps a project's own servers under its folder.
    projects = document.get("projects")
    local = projects.get(str(Path.cwd())) if isinstance(projects, dict) else None
    owners = [owner for owner in (document, local) if isinstance(owner, dict)]
    tables = [owner.get(key) for owner in owners for key in ("servers", "mcp_servers", "mcpServers")]
    return {name: entry for table in tables if isinstance(table, dict) for name, entry in table.items()}
