"""Editing JSON in place, so that its comments, order and layout stay. Comments and trailing commas are allowed."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from toolpin.client_settings.edits import Edit
from toolpin_collector.mcp_catalog.settings_text import without_comments, without_trailing_commas

_BETWEEN = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def edit(text: str, changes: Iterable[Edit]) -> str:
    # New text follows the file in this, so that a value that is moved or copied keeps its spelling.
    escaped = text.isascii() and "\\u" in text
    for change in changes:
        text = _edit(text, change, escaped)
    return text


def _edit(text: str, change: Edit, escaped: bool) -> str:
    bare = without_comments(text)
    strict = without_trailing_commas(bare)
    opening = len(strict) - len(strict.lstrip())
    *parents, key = change.path
    for parent in parents:
        opening = {member.key: member for member in _members(strict, opening)}[parent].value
    members = _members(strict, opening)
    if change.action == "insert":
        return _insert(text, bare, opening, members, key, change.value, escaped)
    member = {member.key: member for member in members}[key]
    if change.action == "replace":
        return text[: member.value] + _dumps(change.value, escaped) + text[member.end :]
    return _remove(text, bare, members, member)


def _skip(text: str, at: int) -> int:
    return match.end() if (match := _BETWEEN.match(text, at)) else at


def _members(strict: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    at = _skip(strict, opening + 1)
    while strict[at] not in "]}":
        key, after_key = _DECODER.raw_decode(strict, at) if strict[opening] == "{" else (len(members), at)
        value = _skip(strict, after_key)
        members.append(_Member(key, at, value, _DECODER.raw_decode(strict, value)[1]))
        at = _skip(strict, members[-1].end)
    return members


def _indent_before(bare: str, at: int) -> str | None:
    """None unless `at` starts its line."""
    lead = bare[bare.rfind("\n", 0, at) + 1 : at]
    return None if lead.strip() else lead


def _dumps(value: Any, escaped: bool, indent: str | None = None, step: str = "  ") -> str:
    if indent is None or not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=escaped)
    inner = indent + step
    lines = [f"{inner}{_dumps(key, escaped)}: {_dumps(each, escaped, inner, step)}" for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _insert(
    text: str, bare: str, opening: int, members: list[_Member], key: str | int, value: Any, escaped: bool
) -> str:
    step = match[1] if (match := re.search(r'\n([ \t]+)"', bare)) else "  "
    if members:
        indent = _indent_before(bare, members[-1].start)
    else:
        line = bare[bare.rfind("\n", 0, opening) + 1 : opening]
        outer = line[: len(line) - len(line.lstrip())]
        indent = outer + step if isinstance(key, str) else None
    added = (f"{_dumps(key, escaped)}: " if isinstance(key, str) else "") + _dumps(value, escaped, indent, step)
    gap = " " if indent is None else f"\n{indent}"
    if not members:
        closing = "" if indent is None or "\n" in bare[opening : _skip(bare, opening + 1)] else f"\n{outer}"
        return text[: opening + 1] + (gap.strip(" ") if indent is None else gap) + added + closing + text[opening + 1 :]
    if isinstance(key, int) and key < len(members):
        return text[: members[key].start] + added + "," + gap + text[members[key].start :]
    end = members[-1].end
    comma = _COMMA.match(bare, end)
    after = comma.end() if comma else end
    # A comment at the end of the last member's line stays with that member.
    line_end = bare.find("\n", after)
    if indent is not None and line_end >= 0 and not bare[after:line_end].strip():
        rest = text[after:line_end]
        after = line_end if rest.count("/*") == rest.count("*/") else after
    if comma:
        return text[:after] + gap + added + "," + text[after:]
    return text[:end] + "," + text[end:after] + gap + added + text[after:]


def _remove(text: str, bare: str, members: list[_Member], member: _Member) -> str:
    comma = _COMMA.match(bare, member.end)
    cuts = [(member.start, member.end)]
    if comma:
        cuts.append((comma.end() - 1, comma.end()))
    elif len(members) > 1:
        before = bare.index(",", members[-2].end)
        cuts.insert(0, (before, before + 1))
    start = member.start - sum(end - begin for begin, end in cuts if begin < member.start)
    for begin, end in reversed(cuts):
        text = text[:begin] + text[end:]
    head, tail = text[:start].rstrip(" \t"), text[start:].lstrip(" \t")
    if head.endswith("\n"):
        return head + tail[1:] if tail.startswith("\n") else text[:start] + tail
    return text[:start] + tail if comma else head + text[start:]
