"""Turning a matplotlib figure into SVG that can sit inside a page."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure as Canvas

from toolpin.views.words.text import one_line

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
