"""Turning a matplotlib figure into SVG that can sit inside a page."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, MaxNLocator

from toolpin.views.words.text import one_line
from toolpin_analysis.display import Unit

# Each becomes the style sheet's variable of that name, so that a chart follows the reader's theme.
_THEME = {
    "ink": "#1c2430",
    "muted": "#5d6877",
    "rule": "#e3e6ea",
    "pale": "#b8c0cb",
    "accent": "#0a6f61",
    "bad": "#b3261e",
    "paper": "#fefefe",
}
INK, MUTED, RULE, PALE, ACCENT, BAD, PAPER = _THEME.values()
# Charts are drawn at about a phone's width, in points, so their text stays readable there.
WIDTH = 360
Point = tuple[float, float]

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "toolpin",
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "font.family": "DejaVu Sans",
    "font.size": 11,
    "axes.edgecolor": PALE,
    "axes.labelcolor": MUTED,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
_DRAWING = threading.Lock()  # matplotlib's settings are global, and pages are served from threads


def svg(height: float, description: str, draw: Callable[[Canvas], None]) -> Markup:
    with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The reader's browser draws the text, so matplotlib's own font need not have every script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Canvas(figsize=(WIDTH / 72, height / 72), dpi=72)
        draw(canvas)
        written = io.StringIO()
        canvas.savefig(written, format="svg", transparent=True)
    # The header holds a date, outside addresses and a style for every element; group ids would repeat in a page.
    body = re.sub(r'<g id="[^"]*"', "<g", written.getvalue().partition("</defs>")[2])
    body = re.sub(r">\s+<", "><", body)
    for name, color in _THEME.items():
        body = re.sub(f'(fill|stroke): {color}(?=[;"])', rf"\1: var(--{name})", body)
    label = escape(one_line(description))
    return Markup(f'<svg viewBox="0 0 {WIDTH} {height:g}" role="img" aria-label="{label}">{body}')


def plot_area(canvas: Canvas, y_label: str, y_unit: Unit, bottom: float, top: float = 28) -> Axes:
    """Quiet axes, with the y label written level above them."""
    height = canvas.get_figheight() * 72
    axes = canvas.add_axes((52 / WIDTH, bottom / height, 1 - 66 / WIDTH, 1 - (bottom + top) / height))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(length=0, pad=6)
    axes.grid(axis="y", color=RULE, linewidth=0.8)
    axes.set_axisbelow(True)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: y_unit(value)))
    canvas.text(0, 1 - 12 / height, y_label, color=MUTED)
    return axes


def label_points(axes: Axes, labels: list[tuple[str, Point, str]], line: list[Point]) -> None:
    """Writes each (text, point, colour) as near its point as it can without covering the line or another label."""
    on_page = axes.transData.transform
    covered = [on_page([at for _, at, _ in labels])]
    covered += [np.linspace(on_page(start), on_page(end), 24) for start, end in pairwise(line)]
    for text, at, color in labels:
        (x, y), half = on_page(at), 3.4 * len(text)
        others = np.concatenate(covered) - (x, y)
        places = [(dx, dy) for dy in (12, 0, -14, 26, 40) for dx in (half + 9, -half - 9, 0)]
        places = [(dx, dy) for dx, dy in places if axes.bbox.x0 + half < x + dx < WIDTH - half]
        places = [(dx, dy) for dx, dy in places if axes.bbox.y0 + 6 < y + dy < axes.bbox.y1 + 6]
        dx, dy = min(places, key=lambda place: (abs(others - place) < (half + 3, 9)).all(axis=1).sum())
        covered += [np.linspace((x + dx - half, y + dy + edge), (x + dx + half, y + dy + edge), 24) for edge in (-4, 4)]
        axes.annotate(
            text,
            at,
            (dx, dy),
            textcoords="offset points",
            ha="center",
            va="center",
            color=color,
            weight="normal" if color == MUTED else "bold",
            arrowprops={"arrowstyle": "-", "color": PALE, "lw": 0.7} if dy > 12 else None,
            annotation_clip=False,
        )
