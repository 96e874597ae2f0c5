"""How each client's entry for a server says to load all of it, some of its tools, or none."""

import copy
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolpin.client_settings.edits import Table
from toolpin.client_settings.scopes import Place
from toolpin_analysis.configs.claude_code import WRAPPER, wrapper_arguments
from toolpin_collector.client_logs import PINNED_SUFFIX


class CannotPin(Exception):
    """The message is a clause that follows the server's name. The entry is left as it was."""


def pin_with_wrapper(place: Place, name: str, whole: bool, tools: list[str], changing: bool) -> list[str]:
    """For Claude Code. `changing` means that the advice pins or releases part of this server. Returns notes."""
    entry = place.table[name]
    command, arguments = entry.get("command"), _list(entry, "args")
    wrapped = isinstance(command, str) and Path(command).stem == WRAPPER and "--" in arguments[:-1]
    own = arguments[arguments.index("--") + 1 :] if wrapped else [command, *arguments]
    notes = []
    if tools:
        if not isinstance(command, str):
            raise CannotPin(
                "is a remote server, and Claude Code can pin single tools only of one that it starts. "
                "For the best choice of whole servers, run this with TOOLPIN_SINGLE_PINS=false"
            )
        shared = place.scope == "project"
        entry["command"] = command if wrapped else _wrapper_command(shared)
        entry["args"] = [*wrapper_arguments(tools), *own]
        notes.append(f"{name} will start through {WRAPPER}. Its tools keep their names and permission rules.")
        if shared:
            notes.append(
                f"Everyone who uses {place.file.path.name} needs {WRAPPER} (from toolpin-exporter) as written."
            )
    elif wrapped:
        entry["command"], entry["args"] = own[0], own[1:]
    # False defers even the tools that are marked, whether by the wrapper or by the server itself.
    if tools:
        entry.pop("alwaysLoad", None)
    elif changing or entry.get("alwaysLoad"):
        entry["alwaysLoad"] = whole
    return notes


def _wrapper_command(shared: bool) -> str:
    """A whole path, since the client's PATH may differ from ours, except in a file that other people use."""
    on_path = shutil.which(WRAPPER)
    if path := on_path or shutil.which(WRAPPER, path=sysconfig.get_path("scripts")):
        return WRAPPER if shared and on_path else str(Path(path).absolute())
    raise CannotPin(f"needs {WRAPPER} to pin single tools. Install toolpin-exporter, which has it")


@dataclass(frozen=True)
class ListedTwice:
    """Copilot CLI and Codex, where a second entry with only the chosen tools is pinned whole."""

    only: str  # the key that lists the tools to offer
    without: str  # the key that lists the tools to leave out
    pin_key: str

    def __call__(self, place: Place, name: str, whole: bool, tools: list[str], changing: bool) -> list[str]:
        second_name = name + PINNED_SUFFIX
        entry, second = copy.deepcopy(place.table[name]), place.table.get(second_name)
        if second is not None and not _same_server(entry, second):
            raise CannotPin(f"and {second_name} differ in command, args or url. Make them the same, or rename one")
        self._offer(entry, _list(second or {}, self.only), tools)
        self._set_pinned(entry, whole)
        notes = []
        if tools:
            if second is None:
                second = {key: copy.deepcopy(value) for key, value in entry.items() if key != self.without}
            if sorted(_list(second, self.only)) != tools:
                second[self.only] = tools
            self._set_pinned(second, True)
            place.table[second_name] = second
            notes.append(
                f"{name} will run twice. Repeat for {second_name} any permission rule or sign-in that names it."
            )
        elif second is not None:
            del place.table[second_name]
        place.table[name] = entry
        return notes

    def _offer(self, entry: Table, pinned_now: list[str], tools: list[str]) -> None:
        """Takes `tools` out of the first entry, and gives it back those that leave the second."""
        left_out, allowed = _list(entry, self.without), _list(entry, self.only)
        limited = self.only in entry and "*" not in allowed
        for tool in tools:
            if tool not in pinned_now and (tool in left_out or (limited and tool not in allowed)):
                raise CannotPin(f"has {tool} turned off, and pinning it would turn it on")
        released = [tool for tool in pinned_now if tool not in tools]
        if limited:
            entry[self.only] = [*allowed, *(tool for tool in released if tool not in allowed)]
        added = [tool for tool in tools if tool not in left_out and (not limited or tool in allowed)]
        if kept := [*(tool for tool in left_out if tool not in released), *added]:
            entry[self.without] = kept
        elif left_out:
            del entry[self.without]

    def _set_pinned(self, entry: Table, pinned: bool) -> None:
        if self.pin_key == "deferTools":
            if pinned or entry.get(self.pin_key) == "never":
                entry[self.pin_key] = "never" if pinned else "auto"
        elif pinned != ("deferred" in (surfaces := _list(entry, self.pin_key))):
            entry[self.pin_key] = (
                [*surfaces, "deferred"] if pinned else [each for each in surfaces if each != "deferred"]
            )


def _same_server(entry: Table, other: Any) -> bool:
    return isinstance(other, dict) and all(entry.get(key) == other.get(key) for key in ("command", "args", "url"))


def _list(entry: Table, key: str) -> list[str]:
    value = entry.get(key) or []
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise CannotPin(f"has a value for {key} that is not a list of strings")
    return value
