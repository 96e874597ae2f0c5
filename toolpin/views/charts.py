"""The charts. Each is drawn from plain values, so that a page seen again costs no drawing."""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Rectangle

from toolpin.views.drawing import ACCENT, INK, MUTED, PALE, PAPER, RULE, Point, svg
from toolpin.views.plot import Plot, round_values
from toolpin.views.words.setups import advised_figures, has_curve
from toolpin.views.words.text import shortened
from toolpin.views.words.top_tools import Bar, top_tools
from toolpin.views.words.units import DIFFERENCES
from toolpin_analysis import display
from toolpin_analysis.model.advice import SetupFigures
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.figure import Basis, Figure
from toolpin_analysis.model.result import CohortResult

_LINES: dict[Basis, str] = {"measured": "solid", "estimated": "dashed", "assumed": "dotted"}
_ROW = 31


class Mark(NamedTuple):
    label: str
    at: Point
    color: str
    shape: str


def top_tools_chart(cohort: CohortResult) -> Markup | None:
    bars = top_tools(cohort)
    return _bars(tuple(bars)) if bars else None


@lru_cache(maxsize=256)
def _bars(bars: tuple[Bar, ...]) -> Markup:
    height = _ROW * len(bars)

    def draw(canvas: Canvas) -> None:
        for row, bar in enumerate(bars):
            top = 1 - row * _ROW / height
            name = shortened(bar.name, 40 if bar.note else 48)
            canvas.text(0, top - 13 / height, name)
            share = display.percent(bar.share)
            canvas.text(1, top - 13 / height, f"{bar.note} · {share}" if bar.note else share, ha="right", color=MUTED)
            for length, color in ((1, RULE), (bar.share, ACCENT if bar.pinned else PALE)):
                canvas.add_artist(Rectangle((0, top - 24 / height), length, 6 / height, facecolor=color))

    said = ", ".join(f"{bar.name} {display.percent(bar.share)}" for bar in bars)
    return svg(height, f"Share of sessions that call each tool: {said}", draw)


def curve_chart(cohort: CohortResult) -> Markup | None:
    timing, sizing = cohort.strategies.search.search_seconds, cohort.strategies.search.definition_tokens
    if not (has_curve(cohort) and timing and sizing):
        return None
    strategies = cohort.strategies
    now, advised, everything = _point(strategies.current), _point(advised_figures(cohort)), _point(strategies.load_all)
    marks = []
    if now:
        marks.append(Mark("now" if cohort.verdict.strategy == "unknown" or advised else "now, advised", now, INK, "D"))
    if advised:
        marks.append(Mark("advised", advised, ACCENT, "o"))
    if everything and everything != advised and cohort.verdict.current_strategy != "load_all":
        marks.append(Mark("load all", everything, MUTED, "s"))
    points = tuple((point.pins, (point.definition_tokens, point.search_seconds)) for point in cohort.curve)
    return _curve(points, tuple(marks), timing.basis, sizing.basis)


def _point(figures: SetupFigures | None) -> Point | None:
    if figures is None or figures.definition_tokens is None or figures.search_seconds is None:
        return None
    return figures.definition_tokens.value, figures.search_seconds.value


@lru_cache(maxsize=256)
def _curve(points: tuple[tuple[int, Point], ...], marks: tuple[Mark, ...], timing: Basis, sizing: Basis) -> Markup:
    places = [at for _, at in points]
    widest, tallest = (max(side) or 1 for side in zip(*places, *(mark.at for mark in marks), strict=True))
    ends = [Mark(display.plural(pins, "pin"), at, MUTED, "") for pins, at in (points[0], points[-1])]

    def draw(canvas: Canvas) -> None:
        plot = Plot(canvas, across := (0, widest * 1.06), (0, tallest * 1.14), bottom=44)
        plot.y_axis(f"Search time per session ({timing})", display.seconds)
        ticks = [(value, display.tokens(value)) for value in round_values(across)]
        plot.x_axis(ticks, f"Definition tokens in context ({sizing})")
        xs, ys = zip(*places, strict=True)
        plot.line(xs, ys, color=MUTED, lw=1, ls=_LINES[timing], marker="o", ms=3)
        for mark in marks:
            size = 11 if mark.shape == "o" else 8
            plot.line([mark.at[0]], [mark.at[1]], marker=mark.shape, color=mark.color, ms=size, mec=PAPER, zorder=4)
        plot.label_points([(mark.label, mark.at, mark.color) for mark in [*marks, *ends[: len(points)]]], places)

    said = "; ".join(
        f"{mark.label}: {display.tokens(mark.at[0])} tokens, {display.seconds(mark.at[1])}" for mark in [*marks, *ends]
    )
    return svg(250, f"Search time against context. {said}", draw)


def difference_charts(experiment: Experiment) -> list[Markup]:
    measures = {measure.code: measure for measure in experiment.measures if measure.unit != "score"}
    drawn = []
    for series in experiment.series:
        points = tuple((point.time, point.difference) for point in series.points)
        if series.code in measures and len({time for time, _ in points}) > 1:
            measure, last = measures[series.code], points[-1][1]
            # The first ranges are so wide that they would flatten the rest.
            margin = max(last.high - last.low, abs(last.value) / 2)
            limits = (min(last.low, 0) - margin, max(last.high, 0) + margin)
            title = f"{measure.label.capitalize()}: treatment minus control"
            drawn += [_over_time(points, title, DIFFERENCES[measure.unit], "measured", limits)] if margin else []
    return drawn


@lru_cache(maxsize=256)
def _over_time(
    points: tuple[tuple[datetime, Figure], ...], title: str, unit: display.Unit, basis: Basis, limits: Point
) -> Markup:
    times = [moment.timestamp() for moment, _ in points]
    first, last = points[0][0], points[-1][0]
    steps = min((last.date() - first.date()).days, 3)
    ticks = [first + (last - first) * step / (steps or 1) for step in range((steps or 1) + 1)]
    labels = [f"{tick.day} {tick:%b}" if steps else f"{tick:%H:%M}" for tick in ticks]
    values, lows, highs = zip(*((figure.value, figure.low, figure.high) for _, figure in points), strict=True)

    def draw(canvas: Canvas) -> None:
        margin = (times[-1] - times[0]) / 20
        plot = Plot(canvas, across := (times[0] - margin, times[-1] + margin), limits)
        plot.y_axis(title, unit)
        plot.x_axis(zip((tick.timestamp() for tick in ticks), labels, strict=True))
        plot.band(times, lows, highs, ACCENT)
        plot.line(across, (0, 0), color=MUTED, lw=0.8)
        plot.line(times, values, clipped=True, color=ACCENT, lw=1.5, ls=_LINES[basis], marker="o", ms=2.5)

    return svg(180, f"{title}: from {unit(values[0])} to {unit(values[-1])}", draw)
