"""Where each client looks for its servers and settings from one folder, the place that wins first."""

import os
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from toolpin.client_settings.edits import Table
from toolpin.client_settings.files import SettingsFile
from toolpin_collector.client_logs import home_of
from toolpin_collector.mcp_catalog.settings_text import read_content

Scope = Literal["local", "project", "user"]


class Place(NamedTuple):
    """A table in a file."""

    file: SettingsFile
    keys: tuple[str, ...]
    scope: Scope

    @property
    def table(self) -> Table:
        """If the file lacks the table, this is an empty one that is not attached to the file."""
        return table_at(self.file.data, self.keys)


def table_at(data: Any, keys: tuple[str, ...]) -> Table:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def repository_root(folder: Path) -> Path:
    """Outside a repository, this is the folder itself."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def _main_checkout(folder: Path) -> Path:
    """Clients file what they know of a git worktree under the checkout that it was made from."""
    root = repository_root(folder)
    link = os.fsdecode(read_content(root / ".git") or b"") if (root / ".git").is_file() else ""
    main = re.fullmatch(r"gitdir: (.*/)\.git/worktrees/[^/]+", link.strip())
    return (root / main[1]).resolve() if main else root


def server_places(client: str, folder: Path) -> list[Place]:
    return {"claude-code": _claude_code, "copilot": _copilot, "codex": _codex}[client](home_of(client), folder)


def switch_places(client: str, folder: Path) -> list[Place]:
    """Where search can be turned on or off."""
    user = home_of(client) / "settings.json"
    if client == "copilot":
        return [Place(SettingsFile(user), (), "user")]
    # A repository's local settings win over a subfolder's or a worktree's. A home that is in git is no project.
    local = [folder] if (main := _main_checkout(folder)) == Path.home() else [main, folder]
    paths: dict[Path, Scope] = {each / ".claude/settings.local.json": "local" for each in local}
    paths |= {folder / ".claude/settings.json": "project", user: "user"}
    return [Place(SettingsFile(path), ("env",), scope) for path, scope in paths.items()]


def _claude_code(home: Path, folder: Path) -> list[Place]:
    state = SettingsFile((home if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json")
    shared = [each / ".mcp.json" for each in (folder, *folder.parents)]
    return [
        Place(state, ("projects", _main_checkout(folder).as_posix(), "mcpServers"), "local"),
        *(Place(SettingsFile(path), ("mcpServers",), "project") for path in shared if path.exists()),
        Place(state, ("mcpServers",), "user"),
    ]


def _copilot(home: Path, folder: Path) -> list[Place]:
    trusted = SettingsFile(home / "config.json").data.get("trustedFolders")
    servers = []
    if isinstance(trusted, list) and any(folder.is_relative_to(Path(str(each)).resolve()) for each in trusted):
        for each in _up_to_root(folder):
            # Of the two, a folder's first is read and its second is not.
            for path in [path for path in (each / ".mcp.json", each / ".github/mcp.json") if path.exists()][:1]:
                file = SettingsFile(path)
                servers.append(Place(file, ("mcpServers",) if "mcpServers" in file.data else (), "project"))
    return [*servers, Place(SettingsFile(home / "mcp-config.json"), ("mcpServers",), "user")]


def _codex(home: Path, folder: Path) -> list[Place]:
    user = SettingsFile(home / "config.toml")
    levels = (table_at(user.data, ("projects", str(each))).get("trust_level") for each in _up_to_root(folder))
    trusted = next(filter(None, levels), None) == "trusted"
    paths = [each / ".codex/config.toml" for each in _up_to_root(folder)] if trusted else []
    projects = [SettingsFile(path) for path in paths if path.exists() and path.resolve() != user.path.resolve()]
    servers = [Place(file, ("mcp_servers",), "project") for file in projects]
    return [*servers, Place(user, ("mcp_servers",), "user")]


def _up_to_root(folder: Path) -> list[Path]:
    root = repository_root(folder)
    return [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
