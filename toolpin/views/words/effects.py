"""A saving in words: money, waiting and context."""

from collections.abc import Callable
from typing import NamedTuple

from toolpin_analysis import display
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.figure import Basis, Figure, weakest

BASIS_WORDS: dict[Basis, str] = {"measured": "", "estimated": "about", "assumed": "assumed"}


class Effect(NamedTuple):
    """One side of a saving, worded by its sign so that no reader has to decode a minus."""

    size: Figure | None
    unit: display.Unit
    words: str
    loss: bool

    @property
    def span(self) -> str:
        """Its range. One that reaches the other side of zero says so in words too."""
        size = self.size
        if size is None or size.low >= 0 or self.unit(size.low) == self.unit(0):
            return display.span(size, self.unit)
        less = "fewer" if self.unit is display.tokens else "less"
        other, own = (less, "more") if self.words.startswith("more") else ("more", less)
        return f"{self.unit(-size.low)} {other} to {self.unit(size.high)} {own}"

    @property
    def noticeable(self) -> bool:
        return self.size is not None and self.unit(self.size.value) != self.unit(0)


class _Side(NamedTuple):
    pick: Callable[[Saving], Figure | None]
    unit: display.Unit
    less: str
    more: str
    neither: str


# The score is left out on purpose: it ranks, and would be taken for money.
_SIDES = (
    _Side(lambda saving: saving.cost_usd, display.usd, "less billed", "more billed", "billed"),
    _Side(lambda saving: saving.search_seconds, display.hours, "less waiting", "more waiting", "waiting"),
    _Side(
        lambda saving: saving.context_tokens,
        display.tokens,
        "fewer definition tokens over all requests",
        "more definition tokens over all requests",
        "definition tokens over all requests",
    ),
)


def effects(*savings: Saving) -> list[Effect]:
    """Money, waiting and context, each added up over the savings that state it."""
    found = []
    for side in _SIDES:
        known = [figure for saving in savings if (figure := side.pick(saving))]
        if not known:
            found.append(Effect(None, side.unit, side.neither, False))
            continue
        whose = f", for {len(known)} of {len(savings)} changes" if len(known) < len(savings) else ""
        found.append(difference(added(known), side.unit, side.less + whose, side.more + whose))
    return found


def marked(figure: Figure | None, unit: display.Unit) -> str:
    """The value after a word for its basis: "3.5 s", "about 3.5 s" or "assumed 3.5 s"."""
    if figure is None:
        return display.UNKNOWN
    return f"{BASIS_WORDS[figure.basis]} {unit(figure.value)}".strip()


def difference(saving: Figure, unit: display.Unit, less: str = "less", more: str = "more") -> Effect:
    if (saving.value or saving.low + saving.high) < 0:
        return Effect(saving.times(-1), unit, more, saving.value < 0)
    return Effect(saving, unit, less, False)


def added(figures: list[Figure]) -> Figure:
    """Such figures share assumptions, so their errors need not cancel: the ends are added as they are."""
    value, low, high = (sum(column) for column in zip(*((f.value, f.low, f.high) for f in figures), strict=True))
    return Figure(value, low, high, weakest(*(figure.basis for figure in figures)))
