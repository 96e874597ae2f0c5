"""The sender's word on whether a session succeeded. Nothing else about it is kept."""

import threading
import time

from toolpin_collector.readers.format import Unreadable
from toolpin_collector.records import Record, content_id

_TICK = 1e-6


class _Clock:
    """Never gives one time twice, so outcomes with no time of their own keep the order in which they were read."""

    def __init__(self) -> None:
        self._last, self._lock = 0.0, threading.Lock()

    def now(self) -> float:
        with self._lock:
            self._last = max(time.time(), self._last + _TICK)
            return self._last


_clock = _Clock()


def success_in(outcome: object) -> bool:
    success = outcome.get("success") if isinstance(outcome, dict) else None
    if not isinstance(success, bool):
        raise Unreadable('`outcome` is neither {"success": true} nor {"success": false}')
    return success


def as_outcome(record: Record, success: bool) -> Record:
    """Completes a record that has its agent, and the session, trace or response that the outcome is about."""
    record.kind, record.success = "outcome", success
    record.start = _clock.now() if record.start is None else record.start
    about = (record.session, record.previous, record.trace, record.parent_span)
    record.id = content_id(["outcome", record.agent, about, record.start, success])
    return record
