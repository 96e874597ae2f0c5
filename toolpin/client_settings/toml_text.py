"""Editing TOML in place, so that its comments, order and layout stay."""

import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from toolpin.client_settings.edits import Edit

load = tomllib.loads


def edit(text: str, change: Edit) -> str:
    document = tomlkit.parse(text)
    *parents, key = change.path
    parent: Any = document
    for name in parents:
        parent = parent[name]
    if change.action == "remove":
        del parent[key]
    elif isinstance(key, int):
        parent.insert(key, change.value)
    elif isinstance(change.value, dict) and not isinstance(parent, InlineTable):
        # Anywhere but at the end, a new header could take in the keys that follow it.
        header = tomlkit.key(list(map(str, change.path))).as_string()
        return f"{text}\n[{header}]\n" + tomlkit.dumps({name: _inline(each) for name, each in change.value.items()})
    else:
        parent[key] = _inline(change.value)
    return tomlkit.dumps(document)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table
