"""The MCP servers in a Claude Code, Copilot CLI or Codex config."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.settings_text import decode, parse, read_content
from toolpin_collector.records import MAX_NAME_LENGTH
from toolpin_collector.variables import is_own

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)")
_SERVER_TABLES = ("servers", "mcp_servers", "mcpServers")
_CODEX_TABLE = "mcp_servers"
# Codex passes these on, beside those that the MCP SDK always does, such as PATH and HOME.
_CODEX_VARIABLES = ("LANG", "LC_ALL", "TMPDIR", "TZ")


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
    literal: bool = False  # toolpin's own mark for Codex, which expands no variable and passes few on

    def offers(self, tool: str) -> bool:
        allowed = self.tools if isinstance(self.tools, list) and "*" not in self.tools else self.enabled_tools
        return tool not in self.disabled_tools and (allowed is None or tool in allowed)

    def variables(self) -> list[str]:
        """The environment variables whose values the server gets because its settings name them."""
        if self.command:
            texts, named = [self.command, *self.args, self.cwd, *self.env.values()], list(self.env_vars)
        else:
            texts = [self.url, *self.headers.values()]
            named = [*self.env_http_headers.values(), self.bearer_token_env_var or ""]
        if not self.literal:
            named += (match[1] or match[3] for text in texts for match in _VARIABLE.finditer(str(text)))
        return sorted(os.environ.keys() & named)

    def expanded(self, value: object) -> str:
        return str(value) if self.literal else _VARIABLE.sub(_value_of, str(value))

    def environment(self) -> dict[str, str]:
        """Claude Code and Copilot CLI pass on all of their own. The tokens in toolpin's are no server's business."""
        if self.literal:
            names = [*_CODEX_VARIABLES, *self.env_vars]
        else:
            names = [*(name for name in os.environ if not is_own(name)), *self.env_vars]
        passed_on = {name: os.environ[name] for name in names if name in os.environ}
        return passed_on | {name: self.expanded(value) for name, value in self.env.items()}

    def expanded_headers(self) -> dict[str, str]:
        headers = self.http_headers | {name: self.expanded(value) for name, value in self.headers.items()}
        headers |= {name: os.environ[key] for name, key in self.env_http_headers.items() if key in os.environ}
        if variable := self.bearer_token_env_var:
            if variable not in os.environ:
                raise UnsetVariable(variable)
            headers["Authorization"] = f"Bearer {os.environ[variable]}"
        return headers


class UnsetVariable(Exception):
    pass


@dataclass(frozen=True)
class Config:
    servers: dict[str, Server]
    problems: dict[str, str]  # by server


def _value_of(variable: re.Match[str]) -> str:
    braced, default, bare = variable.groups()
    if bare:
        return os.environ.get(bare, variable[0])  # an unset one may be meant for a shell
    if braced not in os.environ and default is None:
        raise UnsetVariable(braced)
    return os.environ.get(braced) or default or ""


def without_defaults(text: str) -> str:
    return _VARIABLE.sub(lambda variable: f"${{{variable[1]}}}" if variable[1] else variable[0], text)


def read_configs(paths: list[Path]) -> Config:
    """Of two servers with one name, the first stands."""
    entries: dict[str, tuple[Any, bool]] = {}
    for path in paths:
        for name, entry in _entries(path).items():
            entries.setdefault(name, entry)
    config = Config({}, {})
    for name, entry in entries.items():
        try:
            server = _server(name, *entry)
        except ValueError as error:
            config.problems[name] = str(error)
            continue
        if server.enabled and not server.disabled:
            config.servers[name] = server
    return config


def _server(name: str, entry: Any, literal: bool) -> Server:
    if not 0 < len(name) <= MAX_NAME_LENGTH or not isinstance(entry, dict):
        raise ValueError("its entry is not a named table of settings")
    stated = {key: value for key, value in entry.items() if value is not None}
    try:
        server = msgspec.convert(stated | {"literal": literal}, Server)
    except msgspec.ValidationError as error:
        raise ValueError(f"its entry has a value of the wrong type ({error})") from None
    if not (server.command or server.url):
        raise ValueError("its entry has neither a command nor a url")
    if not server.command and not re.match(r"https?://[^\[\s]|https?://\[[\w:.]+\]|\$", server.url or ""):
        raise ValueError("its url does not start with http:// or https:// and a host")
    return server


def _entries(path: Path) -> dict[str, tuple[Any, bool]]:
    """Each server's entry, and whether it is Codex's."""
    if (content := read_content(path)) is None:
        raise UserError(f"Cannot read {path}: there is no such file.")
    document = parse(path, decode(content))
    # ~/.claude.json keeps a project's own servers under its folder.
    projects = document.get("projects")
    local = projects.get(str(Path.cwd())) if isinstance(projects, dict) else None
    owners = [owner for owner in (document, local) if isinstance(owner, dict)]
    tables = [(key, owner[key]) for owner in owners for key in _SERVER_TABLES if isinstance(owner.get(key), dict)]
    if not tables:  # Copilot CLI also takes a file that holds nothing but servers
        entries = {name: entry for name, entry in document.items() if isinstance(entry, dict)}
        tables = [("", {name: entry for name, entry in entries.items() if entry.keys() & {"command", "url"}})]
    return {name: (entry, key == _CODEX_TABLE) for key, table in tables for name, entry in table.items()}
