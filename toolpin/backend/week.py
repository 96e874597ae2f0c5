"""The report of any week, made on request by the calendar of whoever holds the store."""

from collections.abc import Callable
from datetime import UTC, date, datetime

from toolpin.backend.weekly_calendar import WEEK, due, week_of, window
from toolpin.settings import Settings
from toolpin.views.report import Report, build_report
from toolpin_analysis.model.result import Result
from toolpin_collector.errors import UserError

Recommend = Callable[[datetime | None, datetime | None, str | None], Result]


def report_on(recommend: Recommend, settings: Settings, day: date | None, agent: str | None) -> Report:
    """With no `day`, as of now."""
    now = datetime.now(UTC)
    week = week_of(day, settings) if day else None
    if week and week > now.astimezone(settings.report_timezone).date():
        raise UserError(f"The week of {week} has not begun: name an earlier one with --week.")
    until = min(due(week, settings), now) if week else now
    result = recommend(*window(until, settings), agent) if week else recommend(None, None, agent)
    if not result.agents:
        whose = f" from {agent!r}" if agent else ""
        missing = f"There is no traffic{whose} in the {settings.window_days} days to {until:%Y-%m-%d}"
        raise UserError(" ".join([f"{missing}: choose another --week, or import some.", *result.notes]))
    return build_report(result, recommend(*window(until - WEEK, settings), agent), week=week)
