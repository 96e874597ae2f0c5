"""Editing TOML in place, so that its comments, order and layout stay."""

import os
import re
from collections.abc import Iterable
from functools import reduce
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from toolpin.client_settings.edits import Edit

_LAST_COMMENTS = re.compile(r"^[ \t]*#.*\n(?:[ \t]*(?:#.*)?\n)*\Z", re.MULTILINE)


def edit(text: str, changes: Iterable[Edit]) -> str:
    return reduce(_edit, changes, text)


def _edit(text: str, change: Edit) -> str:
    document = tomlkit.parse(text)
    *parents, key = change.path
    parent: Any = document
    for name in parents:
        parent = parent[name]
    if change.action == "remove":
        del parent[key]
        return _with_last_comments(text, tomlkit.dumps(document))
    if isinstance(key, int):
        parent.insert(key, change.value)
    elif isinstance(change.value, dict) and not isinstance(parent, InlineTable):
        # Anywhere but at the end, a new header could take in the keys that follow it.
        header = tomlkit.key(list(map(str, change.path))).as_string()
        return f"{text}\n[{header}]\n" + tomlkit.dumps({name: _inline(each) for name, each in change.value.items()})
    else:
        parent[key] = _inline(change.value)
    return tomlkit.dumps(document)


def _with_last_comments(old: str, new: str) -> str:
    """tomlkit removes a table with the comments below it, though they are about what follows."""
    start = os.path.commonprefix([old, new]).rfind("\n") + 1  # noqa: RUF071 - these are texts
    comments = _LAST_COMMENTS.search(old, start, start + len(old) - len(new))
    return new[:start] + comments[0] + new[start:] if comments and old.endswith(new[start:]) else new


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table
