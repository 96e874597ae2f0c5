"""The analysis keeps time in seconds since 1970, and a result keeps it as datetimes."""

from datetime import UTC, datetime

DAY = 86_400


def moment_of(epoch_seconds: float) -> datetime:
    """Cut to the second."""
    return datetime.fromtimestamp(int(epoch_seconds), UTC)
