"""What a view shows, as data. A section is built once, and each format has a thin renderer for these blocks.

Every string here is plain text. The renderers escape it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from markupsafe import Markup
from msgspec import Struct

from toolpin.views.subjects import Subject
from toolpin.views.words.effects import Effect
from toolpin_analysis import display
from toolpin_analysis.model.advice import ConfigFile
from toolpin_analysis.model.figure import Figure


class Amount(Struct, frozen=True):
    """A figure, shown with its basis and its range."""

    figure: Figure | None
    unit: display.Unit
    ranged: bool = True  # A long list reads better without ranges.

    @property
    def span(self) -> str:
        return display.span(self.figure, self.unit) if self.ranged else ""


class Link(NamedTuple):
    """A link to one of the server's pages. Other formats leave it out."""

    words: str
    page: str
    query: Mapping[str, object]


class Badge(Struct, frozen=True):
    """A status in a word or two. `style` is a class of the style sheet."""

    words: str
    style: str


class Muted(Struct, frozen=True):
    words: str


# A Subject is shown by name, and as a link where its page has an address.
Span = str | Amount | Effect | Badge | Muted | Subject


class Paragraph:
    """Its spans are joined by spaces, and empty ones are left out."""

    def __init__(self, *spans: Span | None, tone: Literal["", "lead", "small", "notice"] = "") -> None:
        self.spans = [span for span in spans if span]
        self.tone = tone


class Bullets(Struct, frozen=True):
    """Words between backticks are code."""

    items: Sequence[str]
    tone: Literal["muted", "small"] = "muted"


class Gain(Struct, frozen=True):
    """What a change does to money, waiting and context. `period` is such as "Per week"."""

    period: str
    effects: Sequence[Effect]


class Entry(Struct, frozen=True):
    """One item of a list: a few paragraphs, and what it would gain."""

    paragraphs: Sequence[Paragraph]
    gain: Gain | None = None
    links: Sequence[Link] = ()


class Entries(Struct, frozen=True):
    items: Sequence[Entry]
    ranked: bool = False
    rest: Entry | None = None  # it stands for those that are left out


class Names(Struct, frozen=True):
    """Lists of tools or servers, each with a label and a class of the style sheet."""

    groups: Sequence[tuple[str, str, Sequence[str]]]


class Row(Struct, frozen=True):
    title: str
    cells: Sequence[str | Amount | Effect]
    note: str = ""
    advised: bool = False
    link: Link | None = None  # for its title


class Table(Struct, frozen=True):
    corner: str
    headings: Sequence[str]
    rows: Sequence[Row]
    wide_titles: bool = False


class Charts(Struct, frozen=True):
    """Only HTML draws them, because drawing is slow. Text shows `instead`."""

    draw: Callable[[], Sequence[Markup | None]]
    caption: str = ""
    instead: Table | None = None


class Listing(Struct, frozen=True):
    """A table of words, where a `Table` is one of figures."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Paragraph]]


class Dated(Struct, frozen=True):
    """Something that happened. `style` is that of a badge, and a link can lead to its `anchor`."""

    when: str
    shown: "Section"
    style: str = ""
    anchor: str = ""
    more: "Section | None" = None


class Timeline(Struct, frozen=True):
    items: Sequence[Dated]


Block = Paragraph | Bullets | Gain | Entries | Names | Table | Listing | Timeline | Charts | ConfigFile


class Section:
    """Missing blocks are left out, and a section with none is not shown.

    `given` is a user's name that follows the title. In HTML, a `folded` section opens on a click, and two `half` ones
    share a line. Only HTML has room for an `extra` one.
    """

    def __init__(
        self,
        title: str,
        *blocks: Block | None,
        given: str = "",
        layout: Literal["whole", "half", "folded", "extra"] = "whole",
    ) -> None:
        self.title, self.given, self.layout = title, given, layout
        self.blocks = [block for block in blocks if block and not _is_empty(block)]

    def __bool__(self) -> bool:
        return bool(self.blocks)

    @property
    def heading(self) -> str:
        return f"{self.title} {self.given}".strip()


def blocks_in_text(section: Section) -> list[Block]:
    """The blocks for a format that cannot draw: a chart becomes its table, and a timeline becomes paragraphs."""
    if section.layout == "extra":
        return []
    return [each for block in section.blocks for each in _in_text(block)]


def _in_text(block: Block) -> Iterator[Block]:
    if isinstance(block, Timeline):
        for item in block.items:
            yield Paragraph(item.when, tone="lead")
            yield from (each for part in (item.shown, item.more) if part for each in blocks_in_text(part))
    elif not isinstance(block, Charts):
        yield block
    elif block.instead:
        yield block.instead


def _is_empty(block: Block) -> bool:
    match block:
        case Paragraph():
            return not block.spans
        case Bullets() | Entries() | Timeline():
            return not block.items
        case Names():
            return not any(names for _, _, names in block.groups)
        case Table() | Listing():
            return not (block.rows and block.headings)
    return False
