"""Sections at a terminal."""

from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from toolpin.views.blocks import (
    Amount,
    Badge,
    Block,
    Bullets,
    Entries,
    Gain,
    Listing,
    Muted,
    Names,
    Paragraph,
    Section,
    Span,
    Table,
    blocks_in_text,
)
from toolpin.views.subjects import Subject
from toolpin.views.terminal.console import figures_table, print_table, text
from toolpin.views.words.effects import Effect, marked
from toolpin_analysis import display
from toolpin_analysis.model.advice import ConfigFile

_TONES = {"lead": "bold", "small": "dim", "notice": "yellow"}
_BADGES = {"better": "green", "worked": "green", "worse": "yellow", "harmful": "red", "invalid": "red", "urgent": "red"}


def print_sections(console: Console, sections: Iterable[Section]) -> None:
    for section in sections:
        blocks = blocks_in_text(section)
        if blocks and section.heading:
            console.print()
            console.print(text(section.heading, "bold"), soft_wrap=True)
        for block in blocks:
            if isinstance(block, Paragraph):
                console.print(_paragraph(block), soft_wrap=True)
            else:
                print_table(console, _block(block, console.width))


def _block(block: Block, width: int) -> RenderableType:
    match block:
        case Bullets():
            return _list(("-", text(item)) for item in block.items)
        case Gain():
            return _gain(block)
        case Entries():
            return _list(
                (
                    "-",
                    Text(" ").join([*map(_paragraph, entry.paragraphs), *([_gain(entry.gain)] if entry.gain else [])]),
                )
                for entry in (*block.items, block.rest)
                if entry
            )
        case Names():
            return _list((label, text(display.names(names))) for label, _, names in block.groups if names)
        case Table():
            table = figures_table(block.corner, *block.headings)
            table.caption = None
            # A name gets copied into the next command, so the other columns wrap first.
            table.columns[0].no_wrap = block.wide_titles and max(len(row.title) for row in block.rows) <= width // 3
            for row in block.rows:
                table.add_row(_over(text(row.title), row.note), *map(_cell, row.cells))
            return table
        case Listing():
            cells = (zip(block.headings, row, strict=True) for row in block.rows)
            return _list((heading, _paragraph(cell)) for row in cells for heading, cell in row if cell.spans)
        case ConfigFile():
            return Text("\n").join(map(text, block.text.splitlines()))
    raise TypeError(f"{type(block).__name__} cannot be shown at a terminal.")


def _list(items: Iterable[tuple[str, Text]]) -> Grid:
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for item in items:
        grid.add_row(*item)
    return grid


def _paragraph(paragraph: Paragraph) -> Text:
    return Text(" ", _TONES.get(paragraph.tone, "")).join(map(_span, paragraph.spans))


def _gain(gain: Gain) -> Text:
    return text(f"{gain.period}: ") + Text("; ").join(map(_span, gain.effects)) + Text(".")


def _span(span: Span) -> Text:
    match span:
        case Amount() | Effect():
            value, ends = _value_and_range(span)
            return text(f"{value} ({ends})" if ends else value)
        case Badge():
            return text(f"{span.words}.", _BADGES.get(span.style, "bold"))
        case Muted():
            return text(span.words)
        case Subject():
            return text(f"{span.name}:", "bold")
    return text(span)


def _cell(cell: str | Amount | Effect) -> Text:
    if isinstance(cell, str):
        return text(cell)
    value, ends = _value_and_range(cell)
    return _over(text(value), ends)


def _value_and_range(shown: Amount | Effect) -> tuple[str, str]:
    if isinstance(shown, Effect):
        return f"{marked(shown.size, shown.unit)} {shown.words}", shown.span
    return marked(shown.figure, shown.unit), shown.span


def _over(main: Text, under: str) -> Text:
    return main + Text("\n") + text(under, "dim") if under else main
