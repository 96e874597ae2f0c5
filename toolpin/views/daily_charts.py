"""Cost, waiting, success and cache hits by day, with the changes marked."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from functools import lru_cache
from math import nan
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.figure import Figure as Canvas

from toolpin.views.drawing import ACCENT, BAD, MUTED, PALE, svg
from toolpin.views.plot import Plot
from toolpin.views.words.dates import day, day_and_month
from toolpin_analysis import display
from toolpin_analysis.comparison.changes.journal import is_quiet
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.times import DAY

_MEASURES: tuple[tuple[str, str, display.Unit], ...] = (
    ("cost_usd", "Cost per session", display.usd),
    ("search_seconds", "Waiting for searches per session", display.seconds),
    ("success_ratio", "Sessions that succeed", display.percent),
    ("cache_hit_ratio", "Prompt tokens read from the cache", display.percent),
)
_LABEL_WIDTH = 0.17  # This much of the axis is taken by a change's date.
_LONGEST_JOINED_GAP = 4  # The line runs across a long weekend, but not across a longer silence.


class Line(NamedTuple):
    points: tuple[tuple[date, float], ...]
    color: str


class Marker(NamedTuple):
    at: datetime
    color: str
    labelled: bool


def daily_charts(cohort: CohortResult, earlier: Sequence[CohortResult], changes: Sequence[Change]) -> list[Markup]:
    """They share one time axis. A measure that is unknown or zero throughout gets no chart."""
    cohorts = [(cohort, ACCENT), *((each, MUTED) for each in earlier)]
    days = [each.day for one, _ in cohorts for each in one.days]
    first, last = min(days), max(days)
    ranked = sorted(changes, key=lambda change: (change.status != "worse", is_quiet(change)))
    markers = tuple(_marker(each) for each in ranked if first <= each.at.astimezone(UTC).date() <= last)
    drawn = []
    for key, title, unit in _MEASURES:
        lines = tuple(Line(points, color) for one, color in cohorts if (points := _points(one, key)))
        values = [value for line in lines for _, value in line.points]
        if values[1:] and (any(values) or key == "success_ratio"):
            figure = getattr(cohort.strategies.current, key, None)
            basis = f" ({figure.basis})" if figure and figure.basis != "measured" else ""
            drawn.append(_chart(title + basis, unit, lines, markers, first, last))
    return drawn


def _points(cohort: CohortResult, key: str) -> tuple[tuple[date, float], ...]:
    return tuple((each.day, value) for each in cohort.days if (value := getattr(each, key)) is not None)


def _marker(change: Change) -> Marker:
    if is_quiet(change):
        return Marker(change.at, PALE, labelled=False)
    return Marker(change.at, BAD if change.status == "worse" else MUTED, labelled=True)


@lru_cache(maxsize=512)
def _chart(
    title: str, unit: display.Unit, lines: tuple[Line, ...], markers: tuple[Marker, ...], first: date, last: date
) -> Markup:
    start, end = _noon(first) - DAY / 2, _noon(last) + DAY / 2
    steps = min((last - first).days, 3)
    ticks = [first + (last - first) * step // steps for step in range(steps + 1)]
    highest = 1 if unit is display.percent else max(value for line in lines for _, value in line.points)

    def draw(canvas: Canvas) -> None:
        plot = Plot(canvas, (start, end), (0, highest * 1.06), top=42)
        plot.y_axis(title, unit)
        plot.x_axis((_noon(tick), day_and_month(tick)) for tick in ticks)
        for line in lines:
            plot.line(*_with_gaps(line), color=line.color, lw=1.5, marker="o", ms=2.5)
        taken: list[float] = []
        for marker in markers:
            place = (marker.at.timestamp() - start) / (end - start)
            label = ""
            if marker.labelled and all(abs(place - other) > _LABEL_WIDTH for other in taken):
                taken.append(place)
                label = day_and_month(marker.at)
            plot.mark_moment(marker.at.timestamp(), marker.color, label)

    points = sorted(point for line in lines for point in line.points)
    ends = " to ".join(f"{unit(value)} on {day(when)}" for when, value in (points[0], points[-1]))
    marked = display.names((day(each.at) for each in markers), 5)
    return svg(190, f"{title}, by day: from {ends}. Changes: {marked}.", draw)


def _with_gaps(line: Line) -> tuple[list[float], list[float]]:
    times: list[float] = []
    values: list[float] = []
    for when, value in line.points:
        if times and _noon(when) - times[-1] > _LONGEST_JOINED_GAP * DAY:
            times.append(nan)
            values.append(nan)
        times.append(_noon(when))
        values.append(value)
    return times, values


def _noon(when: date) -> float:
    return datetime.combine(when, time(12), UTC).timestamp()
