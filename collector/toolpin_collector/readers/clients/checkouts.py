"""Which project a folder is a checkout of. Git says so while the folder exists, and afterwards only its path can."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_MOST_BYTES = 65_536
_MAIN_BRANCHES = ("main", "master")
_FOLDERS_OF_PROJECTS = re.compile(
    r"(?i)code|src|dev|git|work(space)?s?|projects?|repos?|documents|developer|tmp|srv|opt"
)
_WORKTREES = re.compile(r"(?i)(?P<of>.*?)[._-]*((git[._-]?)?worktrees?|(?<![^._-])wts?)|(?P<conductor>conductor)")
# These hold worktrees only if the folder inside is named after the branch.
_MAYBE_WORKTREES = re.compile(r"(?i)(?P<of>.*?)[._-]*((?<![^._-])(trees|branches)|\.git)")
_AN_ID = re.compile(r"(?=.*\d)[0-9a-f-]{4,}")
_GIT_FOLDER = re.compile(r"gitdir: *(.+?)[\\/]worktrees[\\/][^\\/]+\s*")
_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?^\s*url *= *(\S+)', re.MULTILINE)


class OnDisk(NamedTuple):
    main_checkout: str | None = None  # where the folder is a worktree
    origin: str | None = None


@lru_cache(maxsize=1024)
def on_disk(folder: str) -> OnDisk:
    """Nothing is known of a folder that is gone, or that is on another machine."""
    git = Path(folder) / ".git"
    if not git.is_absolute() or git.anchor.startswith(("//", "\\\\")):
        return OnDisk()
    main = None
    if linked := _GIT_FOLDER.fullmatch(_text_of(git)):
        git = git.parent / linked[1]
        main = git.parent.name if git.name.startswith(".") else git.name.removesuffix(".git")
    origin = _ORIGIN.search(_text_of(git / "config"))
    return OnDisk(main, origin[1] if origin else None)


def _text_of(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as opened:
            return opened.read(_MOST_BYTES).decode(errors="replace")
    except (OSError, ValueError):
        return ""


def project_of_worktree(parts: list[str], branch: str | None) -> str | None:
    """Recognises the usual layouts of worktrees. `parts` is the path below the home folder."""
    project = _by_layout(parts, branch)
    return None if project and _FOLDERS_OF_PROJECTS.fullmatch(project) else project


def _by_layout(parts: list[str], branch: str | None) -> str | None:
    for at, part in enumerate(parts[:-1]):
        if marker := _WORKTREES.fullmatch(part):
            if marker["conductor"]:
                if parts[at + 1] == "workspaces" and len(parts) > at + 3:
                    return parts[at + 2]
            elif project := _around_marker(parts[:at], marker["of"], parts[at + 1 :], branch):
                return project
        elif (marker := _MAYBE_WORKTREES.fullmatch(part)) and _is_branch(parts[at + 1 :], branch):
            return _around_marker(parts[:at], marker["of"], parts[at + 1 :], branch)
    return _beside_branch(parts, branch)


def _is_branch(parts: list[str], branch: str | None) -> bool:
    steps = (branch or "").split("/")
    return parts in (steps, steps[-1:], ["-".join(steps)])


def _around_marker(above: list[str], named: str, below: list[str], branch: str | None) -> str | None:
    """The project is in the marker's own name, as in `shop.worktrees/fix`, or below it, or else above it."""
    if named and not named.startswith("."):
        return named
    if len(below) == 2 and _is_branch(below[:1], branch):  # a folder for each task, which holds its checkouts
        return below[1]
    # A branch with slashes makes several folders, and a tool may put a date before the first.
    depth = len(branch.split("/")) if branch and "/".join(below).endswith(branch) else 1
    above = [part for part in above if not part.startswith(".")]
    if names := [part for part in below[:-depth] if not _AN_ID.fullmatch(part)]:
        return names[0]
    if len(below) > depth:
        return below[-1]
    if beside := _beside_branch(below, branch):
        return beside
    return above[-1] if above else None


def _beside_branch(parts: list[str], branch: str | None) -> str | None:
    """Finds the project `shop` in `shop/main`, `shop/fix/login` and `shop-fix-login`."""
    if not (branch and parts):
        return None
    steps = branch.split("/")
    if parts[-len(steps) :] == steps:
        return parts[-len(steps) - 1] if len(parts) > len(steps) and (steps[1:] or branch in _MAIN_BRANCHES) else None
    for ending in () if branch in _MAIN_BRANCHES or _is_branch(parts[-1:], branch) else ("-".join(steps), steps[-1]):
        if found := re.fullmatch(rf"(.*[^._@+-])[._@+-]+{re.escape(ending)}", parts[-1]):
            return found[1]
    return None
