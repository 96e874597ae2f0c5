"""A tool's calls by day."""

from datetime import date
from functools import lru_cache

from markupsafe import Markup
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from toolpin.views.drawing import ACCENT, MUTED, plot_area, svg
from toolpin.views.words.dates import day, day_and_month
from toolpin_analysis import display


@lru_cache(maxsize=256)
def calls_chart(days: tuple[tuple[date, int], ...], edited: tuple[date, ...]) -> Markup:
    """`days` are at least two, in order. Each of `edited` is marked."""
    first, last = days[0][0], days[-1][0]
    steps = min((last - first).days, 3)
    ticks = [first + (last - first) * step // steps for step in range(steps + 1)]

    def draw(canvas: Canvas) -> None:
        axes = plot_area(canvas, "Calls per day", display.count, bottom=24)
        places, calls = zip(*((when.toordinal(), count) for when, count in days), strict=True)
        axes.vlines(places, 0, calls, color=ACCENT, lw=min(220 / ((last - first).days + 1), 24))
        for when in edited:
            axes.axvline(when.toordinal(), color=MUTED, lw=1, ls="dashed")
        axes.set(xlim=(places[0] - 0.6, places[-1] + 0.6), ylim=(0, None))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
        axes.set_xticks([tick.toordinal() for tick in ticks], list(map(day_and_month, ticks)))

    busiest, most = max(days, key=lambda each: each[1])
    return svg(170, f"Calls per day from {day(first)} to {day(last)}. The most were {most:,} on {day(busiest)}.", draw)
