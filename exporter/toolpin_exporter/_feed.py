"""The collector's latest word on one agent. A thread keeps asking, so only a process that has just begun waits."""

import threading
import time
from urllib.parse import urlencode

import msgspec

from toolpin_exporter import _promoted
from toolpin_exporter._collector import Collector, UnavailableError
from toolpin_exporter._experiments import Answer, Experiment
from toolpin_exporter._warnings import warn_once

REFRESH_SECONDS = 15.0  # how long a stopped experiment may go on taking new sessions
FIRST_WAIT_SECONDS = 0.9
_FROZEN_SECONDS = 60.0  # a process that runs asks more often than this


class Feed:
    """A feed goes by the wall clock, because the monotonic one stands still while a serverless process is frozen."""

    def __init__(self, collector: Collector, agent: str, patient: bool) -> None:
        """`patient` is False where this process has waited for the collector in vain before."""
        self.collector = collector
        self._path = f"/v1/assignments?{urlencode({'agent': agent})}"
        self._source = f"{collector}{collector.prefix}{self._path}"
        self._latest: tuple[float, Answer] | None = None
        self._promoted = _promoted.recall(self._source)
        self._last_asked = time.time()
        self._wait_until = time.monotonic() + (FIRST_WAIT_SECONDS if patient else 0)
        self.closed = False
        self.start()

    def start(self) -> None:
        self._asked = threading.Condition()
        self._wanted = threading.Event()
        threading.Thread(target=self._ask_forever, name="toolpin-assignments", daemon=True).start()

    @property
    def unanswered(self) -> bool:
        return self._latest is None and time.monotonic() >= self._wait_until

    def live(self, wait: float | None) -> list[Experiment]:
        """A running experiment lapses with the answer, since nothing could stop it. A promoted setup does not."""
        if not (answer := self._fresh()):
            self._await_answer(wait)
            answer = self._fresh()
        return answer.live if answer else self._promoted

    def _await_answer(self, wait: float | None) -> None:
        with self._asked:
            if abs(time.time() - self._last_asked) > _FROZEN_SECONDS:
                self._last_asked, self._wait_until = time.time(), time.monotonic() + FIRST_WAIT_SECONDS
                self._wanted.set()
            seconds = self._wait_until - time.monotonic() if wait is None else wait
            if seconds > 0 and not self._fresh():
                self._wanted.set()
                self._asked.wait(seconds)

    def _fresh(self) -> Answer | None:
        latest = self._latest
        return latest[1] if latest and abs(time.time() - latest[0]) <= latest[1].max_age_seconds else None

    def _ask_forever(self) -> None:
        while not self.closed:
            try:
                self._ask()
            except Exception as error:
                reason = error if isinstance(error, UnavailableError) else "the answer is not an assignment"
                warn_once(f"cannot read assignments from {self.collector} ({reason})")
            with self._asked:
                self._last_asked, self._wait_until = time.time(), 0
                self._wanted.clear()
                self._asked.notify_all()
            self._wanted.wait(REFRESH_SECONDS)

    def _ask(self) -> None:
        asked = time.time()
        response, body = self.collector.request("GET", self._path)
        if response.status != 200:
            raise UnavailableError.of(response)
        answer = msgspec.json.decode(body, type=Answer)
        promoted = [each for each in answer.live if each.state == "promoted"]
        if promoted != self._promoted:
            _promoted.keep(self._source, promoted)
        self._latest, self._promoted = (asked, answer), promoted
