"""Keeping users' text as text: on one line, in Markdown, and in a chart."""

import re
import unicodedata

from markupsafe import Markup

# Control characters, line separators, and the marks that reverse the text after them.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Underscores inside a word start nothing, so most tool names need no backslash.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#@]|(?<!\w)_+|_+(?!\w)|^[-+=]|:(?=//)")
_CODE = re.compile(r"(?<![^\s(])`([^`]+)`(?!\w)")


def one_line(text: object) -> str:
    return _UNSEEN.sub(" ", str(text))


def markdown(value: object) -> str:
    """`Markup` is Markdown already."""
    if isinstance(value, Markup):
        return value
    escaped = _MARKDOWN.sub(lambda found: "".join(f"\\{sign}" for sign in found[0]), one_line(value).strip())
    return re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", escaped)


def with_code(note: str) -> Markup:
    """HTML for a note that puts a command or a setting between backticks."""
    parts = _CODE.split(one_line(note))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def fenced(code: str, language: str) -> Markup:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return Markup(f"{fence}{language}\n{code.rstrip()}\n{fence}")


def shortened(name: str, columns: int) -> str:
    """Cuts from the middle: long tool names share their start and differ at the end."""
    name = one_line(name)
    width = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in name)
    if width <= columns:
        return name
    kept = len(name) * (columns - 1) // width
    return f"{name[: kept // 3]}…{name[kept // 3 - kept :]}"
