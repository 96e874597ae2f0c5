"""Report weeks. Each is named by its first day, and ends when its report is due."""

from datetime import UTC, date, datetime, time, timedelta
from typing import get_args

from toolpin.settings import Settings, Weekday

WEEK = timedelta(days=7)


def week_of(day: date, settings: Settings) -> date:
    return day - timedelta(days=(day.weekday() - get_args(Weekday).index(settings.report_day)) % 7)


def due(week: date, settings: Settings) -> datetime:
    return datetime.combine(week + WEEK, time(settings.report_hour), settings.report_timezone).astimezone(UTC)


def last_due_week(now: datetime, settings: Settings) -> date:
    week = week_of(now.astimezone(settings.report_timezone).date(), settings) - WEEK
    return week if due(week, settings) <= now else week - WEEK


def window(until: datetime, settings: Settings) -> tuple[datetime, datetime]:
    """A report judges as much traffic as the standing advice does: one week is often too few sessions."""
    return until - timedelta(days=min(settings.window_days, until.toordinal() - 1)), until
