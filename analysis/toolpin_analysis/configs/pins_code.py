"""How a Python snippet holds its pins: one set, or also a set for each task."""

from collections.abc import Callable, Iterable
from textwrap import indent
from typing import NamedTuple

from toolpin_analysis.configs.advice import Advice
from toolpin_analysis.configs.quoting import python_set
from toolpin_analysis.model.usage import ToolUse


class PinsCode(NamedTuple):
    constants: str  # whole lines
    chosen: str  # an expression for the pins of this request
    parameter: str  # what with_advice takes after the tools


def pins_code(advice: Advice, items: Callable[[list[ToolUse]], Iterable[object]], name: str = "PINS") -> PinsCode:
    """`items` gives what the snippet lists for some pins."""
    shared = f"{name} = {python_set(items(advice.pins))}\n"
    if not advice.task_pins:
        return PinsCode(shared, name, "")
    sets = ((task, python_set(items(advice.tools_named(pins)))) for task, pins in advice.task_pins.items())
    entries = indent("".join(f"{task!r}: {pins},\n" for task, pins in sets), "    ")
    return PinsCode(f"{shared}TASK_{name} = {{\n{entries}}}\n", f"TASK_{name}.get(task, {name})", ", task=None")
