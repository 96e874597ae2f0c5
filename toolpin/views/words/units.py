"""How to write a difference in a measure, with its sign."""

from toolpin_analysis import display


def _signed(unit: display.Unit) -> display.Unit:
    return lambda value: ("+" if value and value > 0 and unit(value) != unit(0) else "") + unit(value)


def _points(share: float | None) -> str:
    return display.UNKNOWN if share is None else f"{display.count(100 * share)} pt"


DIFFERENCES = {name: _signed(unit) for name, unit in (display.UNITS | {"share": _points}).items()}
