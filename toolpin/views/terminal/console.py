"""Printing text and tables. Names from logs are always shown as plain text, never as markup or escapes."""

import sys

import msgspec
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from toolpin.views.words.effects import difference, marked
from toolpin_analysis import display
from toolpin_analysis.model.document import to_json
from toolpin_analysis.model.figure import Figure

LIST_PRICES = "Dollars are at list price, unless your settings give other prices."
_WIDEST = 120


def open_console() -> Console:
    console = Console(highlight=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    return console


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(to_json(value)) + b"\n")


def text(words: str, style: str = "") -> Text:
    """The style ends with the words, and does not pass to text that is added after them."""
    return Text.styled(display.printable(words), style)


def print_next(console: Console, command: str | None) -> None:
    if command:
        console.print(text("Next: ", "dim") + text(command, "bold cyan"), soft_wrap=True)


def moved(saved: Figure | None, unit: display.Unit) -> str:
    if saved is None:
        return display.UNKNOWN
    effect = difference(saved, unit)
    return f"{marked(effect.size, unit)} {effect.words}" if effect.noticeable else "same"


def figures_table(first: str, *figures: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, caption=" ")
    table.add_column(text(first), overflow="fold")
    for heading in figures:
        table.add_column(text(heading), justify="right", overflow="fold")
    return table


def print_table(console: Console, table: RenderableType) -> None:
    """The spaces that pad each row are removed, because they would wrap when pasted into a narrower window."""
    for segments in console.render_lines(table, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
