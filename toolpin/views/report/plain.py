"""Sections as Markdown, and as the plain text of a message."""

from collections.abc import Callable, Iterable, Iterator

from markupsafe import Markup

from toolpin.views.blocks import (
    Amount,
    Badge,
    Block,
    Bullets,
    Entries,
    Entry,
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
from toolpin.views.words import text
from toolpin.views.words.effects import Effect, marked
from toolpin_analysis import display
from toolpin_analysis.model.advice import ConfigFile

_MOST_NAMES = 30


class PlainText:
    """`address` gives the page of a subject, which then follows its entry."""

    def __init__(self, address: Callable[[Subject], str] | None = None) -> None:
        self._address = address

    def write(self, sections: Iterable[Section]) -> Markup:
        parts: list[str] = []
        for section in sections:
            blocks = blocks_in_text(section)
            if blocks and section.heading:
                parts.append(self.heading(section.heading))
            parts += map(self.block, blocks)
        return Markup("\n\n".join(parts))

    def escape(self, words: str) -> str:
        return text.one_line(words)

    def heading(self, words: str) -> str:
        return self.escape(words)

    def strong(self, escaped: str) -> str:
        return escaped

    def value(self, amount: Amount) -> str:
        return self.escape(marked(amount.figure, amount.unit))

    def block(self, block: Block) -> str:
        match block:
            case Paragraph():
                return self.paragraph(block)
            case Bullets():
                return "\n".join(f"- {self.escape(item)}" for item in block.items)
            case Gain():
                return f"{self.escape(block.period)}: {'; '.join(map(self.span, block.effects))}."
            case Entries():
                return "\n".join(self._entries(block))
            case Names():
                listed = ((label, display.names(names, _MOST_NAMES)) for label, _, names in block.groups if names)
                return "\n".join(f"- {label}: {self.escape(names)}" for label, names in listed)
            case Table():
                return "\n".join(self._table(block))
            case Listing():
                return "\n".join(self._listing(block))
            case ConfigFile():
                code = str(text.fenced(block.text, block.language))
                return f"{self.escape(block.path)}:\n\n{code}" if block.path else code
        raise TypeError(f"{type(block).__name__} cannot be written as text.")

    def paragraph(self, paragraph: Paragraph) -> str:
        return " ".join(map(self.span, paragraph.spans))

    def span(self, span: Span) -> str:
        match span:
            case Amount():
                return self.value(span) + self._range(span.span)
            case Effect():
                return f"{self.value(Amount(span.size, span.unit))} {self.escape(span.words)}{self._range(span.span)}"
            case Badge():
                return self.strong(f"{self.escape(span.words)}.")
            case Muted():
                return self.escape(span.words)
            case Subject():
                return f"{self.strong(self.escape(span.name))}:"
        return self.escape(span)

    def _range(self, ends: str) -> str:
        return f" ({self.escape(ends)})" if ends else ""

    def _entries(self, entries: Entries) -> Iterator[str]:
        for number, entry in enumerate(entries.items, 1):
            yield f"{f'{number}.' if entries.ranked else '-'} {self._entry(entry)}"
            yield from self._addresses(entry.paragraphs)
        if entries.rest:
            yield f"\n{self._entry(entries.rest)}"

    def _entry(self, entry: Entry) -> str:
        return " ".join(self.block(part) for part in (*entry.paragraphs, entry.gain) if part)

    def _listing(self, listing: Listing) -> Iterator[str]:
        for row in listing.rows:
            first, *rest = zip(listing.headings, map(self.paragraph, row), strict=True)
            yield f"- {first[1]}"
            yield from (f"    {self.escape(heading)}: {cell}" for heading, cell in rest if cell)
            yield from self._addresses(row)

    def _addresses(self, paragraphs: Iterable[Paragraph]) -> Iterator[str]:
        if self._address:
            spans = (span for paragraph in paragraphs for span in paragraph.spans)
            yield from (f"    {self._address(span)}" for span in spans if isinstance(span, Subject))

    def _table(self, table: Table) -> Iterator[str]:
        yield f"| {' | '.join(map(self.escape, [table.corner, *table.headings]))} |"
        yield "|---|" + "--:|" * len(table.headings)
        for row in table.rows:
            title = f"{row.title} ({row.note})" if row.note else row.title
            yield f"| {' | '.join(map(self.span, [title, *row.cells]))} |"


class Markdown(PlainText):
    """`address` gives the page of a subject, to which its name then links."""

    def __init__(self, level: int, address: Callable[[Subject], str] | None = None) -> None:
        super().__init__()
        self._level, self._link = level, address

    def span(self, span: Span) -> str:
        if isinstance(span, Subject) and self._link:
            return f"[{self.strong(self.escape(span.name))}](<{self._link(span)}>):"
        return super().span(span)

    def _listing(self, listing: Listing) -> Iterator[str]:
        yield f"| {' | '.join(map(self.escape, listing.headings))} |"
        yield "|" + "---|" * len(listing.headings)
        yield from (f"| {' | '.join(map(self.paragraph, row))} |" for row in listing.rows)

    def escape(self, words: str) -> str:
        return text.markdown(words)

    def heading(self, words: str) -> str:
        return f"{'#' * self._level} {self.escape(words)}"

    def strong(self, escaped: str) -> str:
        return f"**{escaped}**"

    def value(self, amount: Amount) -> str:
        shown = super().value(amount)
        return f"*{shown}*" if amount.figure and amount.figure.basis == "assumed" else shown

    def paragraph(self, paragraph: Paragraph) -> str:
        said = super().paragraph(paragraph)
        return {"lead": self.strong(said), "notice": f"> {said}"}.get(paragraph.tone, said)
