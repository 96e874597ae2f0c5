"""The keys that a change wrote, and how to put them back in a file whose other keys have changed since.

An earlier value is kept only if the diff showed it. Any other is found again where the change left a copy of it.
"""

import hashlib
import json
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import msgspec

from toolpin.client_settings.edits import Table
from toolpin.client_settings.scopes import Place, table_at

_Steps = list[str | int]


class _Shown(msgspec.Struct, tag=True):
    value: Any


class _Copy(msgspec.Struct, tag=True):
    source: _Steps  # from the place's table


class _List(msgspec.Struct, tag=True):
    items: list["_Recipe"]


class _Entry(msgspec.Struct, tag=True):
    members: dict[str, "_Recipe"]


_Recipe = _Shown | _Copy | _List | _Entry


class OwnKey(msgspec.Struct):
    table: list[str]  # the keys that lead to the place
    steps: list[str]  # from there: a setting, a server's entry, or a key of that entry
    old_digest: str | None  # None where the key was absent
    new_digest: str | None
    old: _Recipe | None
    new_table: bool


class KeyChanged(Exception):
    """Names a key that no longer holds what toolpin wrote."""


def own_keys(place: Place, shown: str) -> Iterator[OwnKey]:
    old, new = table_at(place.file.original, place.keys), place.table
    new_table = bool(place.keys) and place.keys[-1] not in table_at(place.file.original, place.keys[:-1])
    for steps in _changed(old, new):
        before, after = (table_at(table, tuple(steps[:-1])) for table in (old, new))
        key = steps[-1]
        recipe = None
        if key in before:
            # The entry's own values come first, then those of entries with a like name, as a server's second has.
            names = sorted(new, key=lambda name: (name != steps[0], not steps[0].startswith(name)))
            recipe = _recipe(before[key], list(_sources(new, names)), shown, is_entry=len(steps) == 1)
        yield OwnKey(list(place.keys), steps, _digest(before, key), _digest(after, key), recipe, new_table)


def put_back(data: Table, written: Table, key: OwnKey) -> None:
    """Changes `data`. `written` is the same file before any key was put back."""
    *parents, name = path = [*key.table, *key.steps]
    holder = table_at(data, tuple(parents))
    if _digest(holder, name) == key.old_digest:
        return
    try:
        if _digest(holder, name) != key.new_digest:
            raise LookupError
        if key.old_digest is None:
            del holder[name]
        else:
            reduce(getitem, parents, data)[name] = _made(key.old, table_at(written, tuple(key.table)))
            # A whole entry is a copy of another, and follows it, for instance to a new token.
            if _digest(holder, name) != key.old_digest and not isinstance(key.old, _Entry):
                raise LookupError
    except (LookupError, TypeError):
        raise KeyChanged(".".join(path)) from None
    if key.new_table and not holder:
        del table_at(data, tuple(key.table[:-1]))[key.table[-1]]


def _changed(old: Table, new: Table) -> Iterator[list[str]]:
    for name in old | new:
        before, after = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from ([name, key] for key in before | after if _digest(before, key) != _digest(after, key))
        elif _digest(old, name) != _digest(new, name):
            yield [name]


def _digest(table: Table, key: str) -> str | None:
    if key not in table:
        return None
    return hashlib.sha256(json.dumps(table[key], sort_keys=True, default=str).encode()).hexdigest()


def _sources(table: Table, names: list[str]) -> Iterator[tuple[_Steps, Any]]:
    """The values that can be copied back. It skips tables of headers and variables, whose keys can be secrets."""
    for name in names:
        for key, value in table_at(table, (name,)).items():
            yield [name, key], value
            if isinstance(value, list):
                for index, item in enumerate(value):
                    yield [name, key, index], item


def _recipe(value: Any, sources: list[tuple[_Steps, Any]], shown: str, is_entry: bool = False) -> _Recipe | None:
    """None if the value has a part that may be a secret, and that is nowhere else."""
    if _is_shown(value, shown):
        return _Shown(value)
    if source := next((steps for steps, each in sources if each == value and type(each) is type(value)), None):
        return _Copy(source)
    if isinstance(value, list):
        items = [_recipe(item, sources, shown) for item in value]
        return None if None in items else _List(list(filter(None, items)))
    if isinstance(value, dict) and is_entry:
        members = {key: _recipe(member, sources, shown) for key, member in value.items()}
        return None if None in members.values() else _Entry({key: each for key, each in members.items() if each})
    return None


def _is_shown(value: Any, shown: str) -> bool:
    if isinstance(value, list):
        return all(_is_shown(item, shown) for item in value)
    if isinstance(value, str):
        return json.dumps(value) in shown
    return value is None or isinstance(value, bool)


def _made(recipe: _Recipe | None, table: Table) -> Any:
    match recipe:
        case _Shown():
            return recipe.value
        case _Copy():
            found: Any = table
            return reduce(getitem, recipe.source, found)
        case _List():
            return [_made(item, table) for item in recipe.items]
        case _Entry():
            return {key: _made(member, table) for key, member in recipe.members.items()}
    raise LookupError
