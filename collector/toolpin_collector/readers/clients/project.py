"""Naming a coding client's agent after its repository, and never after a person."""

import os
import re
from typing import NamedTuple

from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.records import MAX_NAME_LENGTH

_HOMES = re.compile(r"(?i)home\w*|users?|u")
_OWN_HOME = os.path.expanduser("~")  # noqa: PTH111 - Path.home() raises in a container whose user has no home
_WORKTREE = re.compile(r"[\\/]\.(claude[\\/])?worktrees[\\/].*")


class Agent(NamedTuple):
    name: str
    naming: int

    def subagent(self, kind: str | None) -> "Agent":
        return Agent(f"{self.name}/{kind or 'subagent'}"[:MAX_NAME_LENGTH], self.naming)


def agent_for(options: ReadOptions, folder: str | None, repository: str | None = None) -> Agent:
    """`repository` is an address or `owner/name`. Rules match its name, or its owner and name."""
    owned = _parts((repository or "").replace(":", "/").rstrip("/").removesuffix(".git"))[-2:]
    name = owned[-1] if len(owned) == 2 else _project(folder or "")
    facts = [name, "/".join(owned)] if name and len(owned) == 2 else [name] if name else []
    return Agent(*options.name_agent(logged=name, facts={"repository": facts}))


def _project(folder: str) -> str | None:
    parts = _parts(_WORKTREE.sub("", folder))
    if not parts or parts[-1].endswith(":") or parts[-1] in ("root", "~") or parts == _parts(_OWN_HOME):
        return None
    users = {parts[at + 1] for at in range(len(parts) - 1) if _HOMES.fullmatch(parts[at])}
    return None if parts[-1] in users else parts[-1]


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", path) if part]
