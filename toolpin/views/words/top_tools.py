"""The tools that most sessions call, for the chart and for its Markdown table."""

from typing import NamedTuple

from toolpin.views.words.advice import pin_plan
from toolpin_analysis.configs.pinned import Pinned
from toolpin_analysis.model.result import CohortResult

MOST_BARS = 8


class Bar(NamedTuple):
    name: str
    share: float  # of sessions
    pinned: bool  # once the advice is followed
    note: str


def top_tools(cohort: CohortResult) -> list[Bar]:
    """Pins get a place first: behind a coding client's built-in tools they would never show."""
    plan = pin_plan(cohort)
    moves = [] if plan is None else [("pin", plan.add), ("unpin", plan.drop), ("pinned", plan.keep)]
    if by_task := cohort.verdict.task_pins:
        tools = {name for pins in (cohort.verdict.pins, *by_task.values()) for name in pins}
        moves = [("pin" if cohort.verdict.change else "pinned", Pinned(tuple(tools)))]
    bars = []
    for tool in cohort.tools:
        if tool.sessions:
            note = next((note for note, some in moves if some.holds(tool.name, tool.server)), "")
            bars.append(Bar(tool.name, tool.sessions / cohort.sessions, note in ("pin", "pinned"), note))
    shown = sorted(bars, key=lambda bar: (not (bar.note and bar.name in cohort.verdict.pins), -bar.share))[:MOST_BARS]
    return sorted(shown, key=lambda bar: -bar.share)
