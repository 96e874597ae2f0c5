"""Numbers and names as plain text, shared by the terminal, the findings and the reports."""

import math
from collections.abc import Callable, Iterable

from toolpin_analysis.model.figure import Figure

UNKNOWN = "unknown"
Unit = Callable[[float | None], str]


def count(n: float | None) -> str:
    """A tally, in full. A mean of tallies keeps two digits: 1,204 but 1.8."""
    return _written(n, lambda size: f"{size:,.0f}" if size >= 10 else _digits(size, 2, most_decimals=2))


def tokens(x: float | None) -> str:
    """Three digits, with no unit: 842, 16,400, 13.1M."""

    def write(size: float) -> str:
        for scale, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
            if _rounded(size, 3) >= scale:
                return _digits(size / scale, 3, most_decimals=2) + suffix
        return _digits(size, 3, most_decimals=0)

    return _written(x, write)


def usd(x: float | None) -> str:
    """$1,230, $45, $4.20, $0.042. Less than a hundredth of a cent is $0."""

    def write(size: float) -> str:
        if _rounded(size, 3) >= 10:
            return "$" + _digits(size, 3, most_decimals=0)
        if _rounded(size, 2) >= 0.1:
            return f"${size:.2f}"
        return "$" + _digits(size, 2, most_decimals=4)

    return _written(x, write)


def seconds(x: float | None) -> str:
    """0.42 s, 3.5 s, 37 s."""
    return _written(x, lambda size: _digits(size, 2 if size < 100 else 3, most_decimals=2) + " s")


def hours(seconds: float | None) -> str:
    """A long wait, in hours once it reaches one: 40 s, 12 min, 3.4 h, 1,250 h."""

    def write(size: float) -> str:
        if round(size) < 60:
            return _digits(size, 2, most_decimals=1) + " s"
        if round(size / 60) < 60:
            return _digits(size / 60, 2, most_decimals=1) + " min"
        return _digits(size / 3600, 2 if size < 360_000 else 3, most_decimals=1) + " h"

    return _written(seconds, write)


def percent(share: float | None) -> str:
    """0.815 is 82%. Only none is 0% and only all is 100%."""

    def write(size: float) -> str:
        if 0 < size < 0.01:
            return "<1%"
        return ">99%" if 0.99 < size < 1 else f"{size:,.0%}"

    return _written(share, write)


# By the `unit` of a measure. A score has none, because it would be taken for money.
UNITS: dict[str, Unit] = {"tokens": tokens, "usd": usd, "seconds": seconds, "count": count, "share": percent}


def span(f: Figure | None, unit: Unit) -> str:
    """The range, or "" where both ends read the same."""
    if f is None or unit(f.low) == unit(f.high):
        return ""
    return f"{unit(f.low)} to {unit(f.high)}"


def figure(f: Figure | None, unit: Unit) -> str:
    """The value with its range: 3.5 s (2.1 s to 5 s)."""
    if f is None:
        return UNKNOWN
    ends = span(f, unit)
    return f"{unit(f.value)} ({ends})" if ends else unit(f.value)


def names(items: Iterable[str], limit: int | None = None) -> str:
    """Reads "a, b and c"; past the limit, "a, b and 7 more"; for an empty list, "none"."""
    shown = list(items)
    if limit is not None and len(shown) > limit + 1:
        shown = [*shown[:limit], f"{len(shown) - limit:,} more"]
    if len(shown) < 2:
        return shown[0] if shown else "none"
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def plural(n: float, word: str) -> str:
    """The count with its noun: 1 tool, 3 searches, 2 queries."""
    number = count(n)
    if number == "1":
        return f"1 {word}"
    if word.endswith(("s", "x", "ch", "sh")):
        return f"{number} {word}es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{number} {word[:-1]}ies"
    return f"{number} {word}s"


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, this keeps the case of any name in the text."""
    return text[:1].upper() + text[1:]


def sentence(clause: str) -> str:
    return f"{capitalized(clause)}."


def printable(text: str) -> str:
    """Spells out control characters, so that a name from a log cannot steer a terminal or start a line of its own."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def printable_lines(message: str) -> str:
    """As `printable`, for a message of several lines. Later lines are indented, so none can pass for a message."""
    return "\n  ".join(map(printable, message.split("\n")))


def _written(x: float | None, write: Callable[[float], str]) -> str:
    if x is None or not math.isfinite(x):
        return UNKNOWN
    text = write(abs(x))
    return f"-{text}" if x < 0 and text != write(0) else text


def _rounded(size: float, digits: int) -> float:
    return float(f"{size:.{digits}g}")


def _digits(size: float, digits: int, most_decimals: int) -> str:
    shown = size if size < 10 ** (digits - most_decimals) else _rounded(size, digits)  # rounds once, not twice
    text = f"{shown:,.{most_decimals}f}"
    return text.rstrip("0").rstrip(".") if most_decimals else text
