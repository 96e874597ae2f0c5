"""Naming a coding client's agent after its repository, and never after a person."""

import os
import re
from typing import NamedTuple

from toolpin_collector.readers.clients.checkouts import on_disk, project_of_worktree
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.records import MAX_NAME_LENGTH, NAMED_BY_USER
from toolpin_collector.same_project import Place

_HOMES = re.compile(r"(?i)home(s|dirs?|\d*)|users?|u")
_OWN_HOME = os.path.expanduser("~")  # noqa: PTH111 - Path.home() raises in a container whose user has no home
_WORKTREE = re.compile(r"[\\/]\.(claude[\\/])?worktrees[\\/].*")
_HOST = re.compile(r"\w[\w+.-]*://[^/]*|[^/\\]*:")


class Agent(NamedTuple):
    name: str
    naming: int
    place: str | None = None
    parent_session: str | None = None

    def subagent(self, kind: str | None, parent_session: str | None) -> "Agent":
        name = f"{self.name}/{kind or 'subagent'}"[:MAX_NAME_LENGTH]
        return self._replace(name=name, parent_session=parent_session)


def agent_for(options: ReadOptions, folder: str | None, repository: str | None = None, branch: object = None) -> Agent:
    """`repository` is an address or `owner/name`. Rules match its name, or its owner and name."""
    folder, owned = folder or "", repository_path(repository or "")
    checkout = _WORKTREE.sub("", folder)
    if not _project(_parts(checkout), _home(_parts(checkout))):
        checkout = folder  # the worktrees of all projects are kept together
    parts, git = _parts(checkout), on_disk(checkout)
    home, own_branch = _home(parts), branch if isinstance(branch, str) and checkout == folder else None
    main = None if owned else git.main_checkout
    if not (owned or main or git.origin):
        main = project_of_worktree(parts[len(home) :], own_branch)
    main = None if main in home else main
    name = owned[-1] if owned else main or _project(parts, home)
    repositories = [name, "/".join(owned)] if name and owned else [name] if name else []
    agent, naming = options.name_agent(logged=name, fields={"repository": repositories})
    if naming == NAMED_BY_USER:
        return Agent(agent, naming)
    if not name:
        return Agent(agent, naming, str(Place.of("/".join(home), "", "", "")))
    parent = parts[-2] if len(parts) > len(home) + 1 and parts[-2] not in home else ""
    origin = "/".join(owned or repository_path(git.origin or "")).lower()
    place = Place.of("/".join(home), "/".join(parts), origin, parent, worktree=bool(main))
    return Agent(agent, naming, str(place))


def repository_path(address: str) -> list[str]:
    """The owner and the name, the name alone if there is no owner, or nothing if the address names no repository."""
    host = _HOST.match(address)
    parts = _parts(address[host.end() if host else 0 :].rstrip("/").removesuffix(".git"))[-2:]
    named = len(parts) >= (1 if host else 2) and any(letter.isalnum() for letter in parts[-1])
    return parts if named else []


def _home(parts: list[str]) -> list[str]:
    """The start of the path that is someone's home, if any is."""
    if (own := _parts(_OWN_HOME)) and parts[: len(own)] == own:
        return own
    for at, part in enumerate(parts[:-1]):
        if _HOMES.fullmatch(part) and parts[at + 1].lower() != "users":
            return parts[: at + 2]
    return parts[:1] if parts[:1] in (["root"], ["~"]) else []


def _project(parts: list[str], home: list[str]) -> str | None:
    is_personal = not parts or parts[-1].endswith(":") or parts[-1] in ("root", "~", *home[-1:])
    return None if is_personal else parts[-1]


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", path) if part]
