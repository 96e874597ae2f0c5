"""Where the coding clients keep their logs."""

import os
from pathlib import Path
from typing import NamedTuple

from toolpin_collector.errors import UserError


class _Place(NamedTuple):
    variable: str  # the client's own, which moves its folder
    defaults: tuple[str, ...]  # under the home folder
    logs: tuple[str, ...]


_PLACES = {
    "claude-code": _Place("CLAUDE_CONFIG_DIR", (".claude", ".config/claude"), ("projects",)),
    "copilot": _Place("COPILOT_HOME", (".copilot",), ("session-state",)),
    "codex": _Place("CODEX_HOME", (".codex",), ("sessions", "archived_sessions")),
}
CLIENTS = tuple(_PLACES)
# To pin single tools, a server is listed a second time, under its own name and this, with only those tools.
PINNED_SUFFIX = "_pinned"


def usual_paths(client: str) -> list[str]:
    """The client's log folders that exist. Raises `UserError` if there is none."""
    if (place := _PLACES.get(client)) is None:
        raise UserError(f"toolpin knows no client {client!r}: choose one of {', '.join(CLIENTS)}.")
    folders = [root / logs for root in _roots(place) for logs in place.logs]
    if found := [str(folder) for folder in folders if folder.is_dir()]:
        return found
    raise UserError(f"There are no {client} logs in {folders[0]}: give their path, or set {place.variable}.")


def home_of(client: str) -> Path:
    """The folder that holds the user's own settings for the client."""
    return _roots(_PLACES[client])[0]


def _roots(place: _Place) -> list[Path]:
    moved = os.environ.get(place.variable)
    return [Path(moved).expanduser()] if moved else [Path.home() / default for default in place.defaults]
