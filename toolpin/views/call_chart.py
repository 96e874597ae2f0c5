"""A tool's calls by day."""

from datetime import date
from functools import lru_cache

from markupsafe import Markup
from matplotlib.figure import Figure as Canvas

from toolpin.views.drawing import ACCENT, MUTED, svg
from toolpin.views.plot import Plot
from toolpin.views.words.dates import day, day_and_month
from toolpin_analysis import display


@lru_cache(maxsize=256)
def calls_chart(days: tuple[tuple[date, int], ...], edited: tuple[date, ...]) -> Markup:
    """`days` are at least two, in order. Each of `edited` is marked."""
    first, last = days[0][0], days[-1][0]
    steps = min((last - first).days, 3)
    ticks = [first + (last - first) * step // steps for step in range(steps + 1)]
    busiest, most = max(days, key=lambda each: each[1])

    def draw(canvas: Canvas) -> None:
        across = (first.toordinal() - 0.6, last.toordinal() + 0.6)
        plot = Plot(canvas, across, (0, max(most, 1) * 1.05))
        plot.y_axis("Calls per day", display.count, whole=True)
        plot.x_axis((tick.toordinal(), day_and_month(tick)) for tick in ticks)
        width = min(220 / ((last - first).days + 1), 24)
        for when, count in days:
            plot.line([when.toordinal()] * 2, (0, count), color=ACCENT, lw=width, solid_capstyle="butt", zorder=0.5)
        for when in edited:
            plot.mark_moment(when.toordinal(), MUTED)

    return svg(170, f"Calls per day from {day(first)} to {day(last)}. The most were {most:,} on {day(busiest)}.", draw)
