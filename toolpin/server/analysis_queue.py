"""Analyses take turns on one thread, which bounds memory. Equal requests share one."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from toolpin_collector.ingest.limits import Refusal, overloaded

MAX_WAITING = 32
_Answer = TypeVar("_Answer")


@dataclass
class _Turn:
    outcome: Future[Any] = field(default_factory=Future)
    began_at: Hashable = None  # the version of the inputs, once it runs


class AnalysisQueue:
    """`version` must change whenever an answer could. Work on the queue must not wait for the queue."""

    def __init__(self, version: Callable[[], Hashable]) -> None:
        self._version = version
        self._turns: dict[Hashable, _Turn] = {}
        self._lock = threading.Lock()
        self._closed = False
        self._thread = ThreadPoolExecutor(1, "analysis")

    def __len__(self) -> int:
        return len(self._turns)

    def submit(self, question: Hashable, work: Callable[[], _Answer]) -> Future[_Answer]:
        """An equal question that is waiting is shared. So is a running one, if nothing has changed since it began."""
        with self._lock:
            self._refuse_if_closed()
            turn = self._turns.get(question)
            if turn is None and len(self._turns) >= MAX_WAITING:
                raise overloaded(f"{MAX_WAITING} different analyses waiting")
            if turn is None or turn.began_at not in (None, self._version()):
                turn = self._turns[question] = _Turn()
                turn.outcome.set_running_or_notify_cancel()  # one caller that gives up must not cancel it for the rest
                self._thread.submit(self._run, question, turn, work)
            return turn.outcome

    def close(self) -> None:
        """Waits for the one that is running, and refuses the rest."""
        with self._lock:
            self._closed = True
        self._thread.shutdown()

    def _run(self, question: Hashable, turn: _Turn, work: Callable[[], object]) -> None:
        try:
            try:
                with self._lock:
                    self._refuse_if_closed()
                    turn.began_at = self._version()
                answer = work()
            finally:
                with self._lock:
                    if self._turns.get(question) is turn:
                        del self._turns[question]
        except Exception as error:
            turn.outcome.set_exception(error)
        else:
            turn.outcome.set_result(answer)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Refusal(503, "The server is shutting down: ask again shortly.")
