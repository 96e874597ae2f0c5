"""The files behind the paths that a user names."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from toolpin_collector.errors import UserError

_NEVER_LOGS = frozenset({".git", "node_modules"})


class Input(NamedTuple):
    path: Path | None  # None is standard input
    size: int


def is_folder(name: str) -> bool:
    return name != "-" and Path(name).is_dir()


def inputs_at(name: str) -> list[Input]:
    if name == "-":
        return [Input(None, 0)]
    path = Path(name)
    try:
        size = path.stat().st_size
    except OSError as error:
        raise UserError(f"Cannot read {name} ({error.strerror}): give a log file, a folder of logs or -.") from None
    return sorted(_walk(path)) if path.is_dir() else [Input(path, size)]


def _walk(folder: Path) -> Iterator[Input]:
    unlisted: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        folders[:] = [name for name in folders if name not in _NEVER_LOGS]
        for path in (Path(parent, name) for name in names):
            try:
                if path.is_file():
                    yield Input(path, path.stat().st_size)
            except OSError:
                continue  # removed since the folder was listed
    yield from (Input(Path(error.filename), 0) for error in unlisted)  # opening these fails too, and is reported


def shown(name: object) -> str:
    return "standard input" if name in (None, "-") else os.fsencode(str(name)).decode(errors="replace")
