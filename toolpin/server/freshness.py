"""How current the standing analysis is, and when the next should not wait for the schedule."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from toolpin_collector.errors import UserError
from toolpin_collector.records import Record

_GROWTH = 0.1  # less new traffic than this seldom moves a verdict
_IMPORTED_SECONDS = 300  # older traffic is from logs, and whoever imports them is waiting for the verdict
_QUIET_SECONDS = 1  # so that an import is analysed whole
_BUSY_SECONDS = 30
_BUSY_SHARE = 0.1  # of the time, at most, that these extra analyses take while traffic keeps coming


class Failure(NamedTuple):
    time: datetime
    cause: str


class Freshness:
    def __init__(self) -> None:
        self.analyses = 0
        self.failures = 0
        self.failure: Failure | None = None  # of the last analysis
        self.seconds: float | None = None  # that the last one took to succeed
        self.running = False
        self._arrived: Counter[str] = Counter()  # requests by agent, since the last analysis began
        self._imported = False
        self._last_arrival = self._last_end = time.monotonic()

    @property
    def waiting_requests(self) -> int:
        return sum(dict(self._arrived).values())

    def observe(self, records: list[Record]) -> None:
        self._arrived.update(record.agent for record in records)
        live = time.time() - _IMPORTED_SECONDS
        self._imported |= any(record.start is not None and record.start < live for record in records)
        self._last_arrival = time.monotonic()

    def is_due(self, analyzed: Mapping[str, int]) -> bool:
        """`analyzed` is each agent's requests in the standing analysis."""
        grown = any(count > _GROWTH * analyzed.get(agent, 0) for agent, count in dict(self._arrived).items())
        now, took = time.monotonic(), self.seconds or 0
        rest = took if now - self._last_arrival >= _QUIET_SECONDS else max(_BUSY_SECONDS, took / _BUSY_SHARE)
        return (grown or self._imported) and now - self._last_end >= rest

    @contextmanager
    def analysis(self) -> Iterator[None]:
        self._arrived, self._imported, self.running = Counter(), False, True
        began = time.monotonic()
        try:
            yield
        except Exception as error:
            # Only toolpin's own messages are sure to quote no traffic.
            cause = str(error) if isinstance(error, UserError) else f"The server's log has the {type(error).__name__}."
            self.failure = Failure(datetime.now(UTC), cause)
            self.failures += 1
            raise
        else:
            self.failure, self.seconds = None, time.monotonic() - began
        finally:
            self.analyses += 1
            self.running, self._last_end = False, time.monotonic()
