"""The smallest edits that turn one document's data into another's."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

Table = dict[str, Any]
KeyPath = tuple[str | int, ...]


class Edit(NamedTuple):
    action: Literal["insert", "replace", "remove"]
    path: KeyPath
    value: Any = None


def edits_between(old: Any, new: Any, path: KeyPath = ()) -> Iterator[Edit]:
    """To be made in the order given."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            if key in old:
                yield from edits_between(old[key], value, (*path, key))
            else:
                yield Edit("insert", (*path, key), value)
        yield from (Edit("remove", (*path, key)) for key in old if key not in new)
    elif isinstance(old, list) and isinstance(new, list):
        matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
        for kind, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
            if kind != "equal":
                added = enumerate(new[new_start:new_end], end)
                yield from (Edit("insert", (*path, index), value) for index, value in added)
                yield from (Edit("remove", (*path, index)) for index in reversed(range(start, end)))
    else:
        yield Edit("replace", path, new)
