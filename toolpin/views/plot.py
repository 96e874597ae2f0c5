"""Quiet axes on a canvas. matplotlib's own take twice as long to draw, mostly on ticks that we do not show."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, IdentityTransform

from toolpin.views.drawing import MUTED, PALE, RULE, WIDTH, Point
from toolpin_analysis.display import Unit

Limits = tuple[float, float]
_LEFT, _RIGHT, _TICK_PAD = 52, 14, 6
_IN_POINTS = IdentityTransform()


def round_values(limits: Limits, whole: bool = False) -> list[float]:
    """A few, within the limits."""
    values = MaxNLocator(4, steps=[1, 2, 5, 10], integer=whole).tick_values(*limits)
    return [float(value) for value in values if limits[0] <= value <= limits[1]]


class Plot:
    """`bottom` and `top` are its margins, in points."""

    def __init__(self, canvas: Canvas, across: Limits, up: Limits, bottom: float = 24, top: float = 28) -> None:
        self._canvas, self._across, self._up = canvas, across, up
        self._box = Bbox.from_extents(_LEFT, bottom, WIDTH - _RIGHT, canvas.bbox.height - top)
        self._onto_page = BboxTransform(Bbox.from_extents(across[0], up[0], across[1], up[1]), self._box)

    def y_axis(self, label: str, unit: Unit, whole: bool = False) -> None:
        """The label is written level, above the plot."""
        self._write(label, (0, self._canvas.bbox.height - 12))
        for value in round_values(self._up, whole):
            self.line(self._across, (value, value), color=RULE, lw=0.8, zorder=0)
            level = self._on_page((self._across[0], value))[1]
            self._write(unit(value), (_LEFT - _TICK_PAD, level), ha="right", va="center_baseline")

    def x_axis(self, ticks: Iterable[tuple[float, str]], label: str = "") -> None:
        self.line(self._across, (self._up[0], self._up[0]), color=PALE, lw=0.8, zorder=1)
        for value, text in ticks:
            self._write(text, (self._on_page((value, 0))[0], self._box.y0 - _TICK_PAD), ha="center", va="top")
        if label:
            self._write(label, (self._box.intervalx.mean(), self._box.y0 - 24), ha="center", va="top")

    def line(self, xs: Sequence[float], ys: Sequence[float], clipped: bool = False, **style: Any) -> None:
        line = self._canvas.add_artist(Line2D(xs, ys, transform=self._onto_page, **style))
        line.set_clip_box(self._box if clipped else None)

    def band(self, xs: Sequence[float], lows: Sequence[float], highs: Sequence[float], color: str) -> None:
        outline = [*zip(xs, lows, strict=True), *zip(xs[::-1], highs[::-1], strict=True)]
        band = Polygon(outline, transform=self._onto_page, color=color, alpha=0.15, lw=0)
        self._canvas.add_artist(band).set_clip_box(self._box)

    def mark_moment(self, x: float, color: str, label: str = "") -> None:
        self.line((x, x), self._up, color=color, lw=1, ls="dashed", zorder=1)
        if label:
            place = min(self._on_page((x, 0))[0], self._box.x1 - 9)
            self._write(label, (place, self._box.y1 + 4), color, ha="center", size=10)

    def label_points(self, labels: list[tuple[str, Point, str]], line: list[Point]) -> None:
        """Writes each (text, point, colour) as near its point as it can without covering the line or another label."""
        on_page, box = self._on_page, self._box
        covered = [np.array([on_page(at) for _, at, _ in labels])]
        covered += [np.linspace(on_page(start), on_page(end), 24) for start, end in pairwise(line)]
        for text, at, color in labels:
            (x, y), half = on_page(at), 3.4 * len(text)
            others = np.concatenate(covered)
            places = [(x + dx, y + dy) for dy in (12, 0, -14, 26, 40) for dx in (half + 9, -half - 9, 0)]
            places = [(px, py) for px, py in places if box.x0 + half < px < WIDTH - half]
            places = [(px, py) for px, py in places if box.y0 + 6 < py < box.y1 + 6]
            px, py = min(places, key=lambda place: (abs(others - place) < (half + 3, 9)).all(axis=1).sum())
            covered += [np.linspace((px - half, py + edge), (px + half, py + edge), 24) for edge in (-4, 4)]
            self._write(text, (px, py), color, ha="center", va="center", weight="normal" if color == MUTED else "bold")
            if py - y > 13:  # A distant label is tied to its point.
                self._canvas.add_artist(Line2D((x, px), (y, py - 7), transform=_IN_POINTS, color=PALE, lw=0.7))

    def _on_page(self, at: Point) -> Point:
        x, y = self._onto_page.transform(at)
        return float(x), float(y)

    def _write(self, text: str, at: Point, color: str = MUTED, **style: Any) -> None:
        self._canvas.text(*at, text, transform=_IN_POINTS, color=color, **style)
