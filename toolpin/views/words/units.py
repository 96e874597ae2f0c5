"""How to write a measure, and a difference in it."""

from toolpin_analysis import display


def _signed(unit: display.Unit) -> display.Unit:
    return lambda value: ("+" if value and value > 0 and unit(value) != unit(0) else "") + unit(value)


def _points(share: float | None) -> str:
    return display.UNKNOWN if share is None else f"{display.count(100 * share)} pt"


UNITS: dict[str, display.Unit] = {
    "tokens": display.tokens,
    "usd": display.usd,
    "seconds": display.seconds,
    "count": display.count,
    "share": display.percent,
}
DIFFERENCES = {name: _signed(unit) for name, unit in (UNITS | {"share": _points}).items()}
