"""The report of any week, made on request by the calendar of whoever holds the store."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

from toolpin.backend.weekly_calendar import WEEK, due, week_of, window
from toolpin.settings import Settings
from toolpin.views.report import Report, build_report
from toolpin_analysis.model.result import Result
from toolpin_collector.errors import UserError

Recommend = Callable[[datetime | None, datetime | None, str | None], Result]


def report_on(recommend: Recommend, settings: Settings, day: date | None, agent: str | None) -> Report:
    """With no `day`, as of now, or as of the last traffic where all of it is older than the window."""
    now = datetime.now(UTC)
    week = week_of(day, settings) if day else None
    if week and week > now.astimezone(settings.report_timezone).date():
        raise UserError(f"The week of {week} has not begun: name an earlier one with --week.")
    until = min(due(week, settings), now) if week else now
    result = recommend(*window(until, settings), agent) if week else recommend(None, None, agent)
    if result.older and not (result.agents or week):
        until = max(each.last_seen for each in result.older) + timedelta(minutes=1)
        result = recommend(*window(until, settings), agent)
        result.notes.append(f"There is no traffic after {until:%Y-%m-%d}, so this report is as of that day.")
    if not result.agents:
        whose = f" from {agent!r}" if agent else ""
        missing = f"There is no traffic{whose} in the {settings.window_days} days to {until:%Y-%m-%d}"
        remedy = (
            "leave out --week for the latest traffic" if week else "check --agent" if agent else "import some first"
        )
        raise UserError(" ".join([f"{missing}: {remedy}.", *build_report(result).notes]))
    return build_report(result, recommend(*window(until - WEEK, settings), agent), week=week)
