"""Times in words."""

from datetime import UTC, date, datetime

from toolpin_analysis.display import plural


def day(moment: date) -> str:
    if isinstance(moment, datetime) and moment.tzinfo:
        moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y}"


def day_and_month(moment: date) -> str:
    return day(moment).rpartition(" ")[0]


def minute(moment: datetime) -> str:
    return f"{day(moment)} at {moment.astimezone(UTC):%H:%M} UTC"


def ago(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    for length, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= length:
            return f"{plural(seconds // length, unit)} ago"
    return "just now"
