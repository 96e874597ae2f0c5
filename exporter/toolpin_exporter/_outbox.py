"""The background: one thread cuts captures down to lines, another sends them.

They are apart so that prompts do not pile up in memory while the collector is slow.
"""

import random
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable

from toolpin_exporter._capture import Capture
from toolpin_exporter._catalogs import Catalogs
from toolpin_exporter._collector import UnavailableError
from toolpin_exporter._line_queue import LineQueue
from toolpin_exporter._lines import Line, make_line
from toolpin_exporter._origins import Origins
from toolpin_exporter._sinks import Receipt, RefusedError, Sink
from toolpin_exporter._termination import flush_on_sigterm
from toolpin_exporter._warnings import log

MAX_CAPTURE_BYTES = 128 << 20
MAX_LINE_BYTES = 32 << 20
CUT_BYTES = 8 << 20  # holding more makes the application allocate fresh pages for every request
CUT_SECONDS = 1.0
BATCH_LINES = 500
BATCH_BYTES = 2 << 20
BATCH_SECONDS = 1.0
FIRST_RETRY_SECONDS = 0.5
LAST_RETRY_SECONDS = 30.0
EXIT_SECONDS = 3.0
COUNTS = ("recorded", "sent", "queued", "dropped", "rejected", "unreadable", "retries")


class Outbox:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.origins = Origins()
        self.reset()
        flush_on_sigterm(self.flush_at_exit)

    def reset(self) -> None:
        """Start empty. After a fork, the queue is the parent's to send, and its threads and lock holders are gone."""
        # Reentrant, because the garbage collector may close a stream, and so submit, on a thread that holds it.
        self._lock = threading.RLock()
        self._captured = threading.Condition(self._lock)  # wakes the cutting thread
        self._changed = threading.Condition(self._lock)  # wakes the sending thread and flush()
        self._captures: deque[tuple[int, Capture, int]] = deque()  # number, capture, size
        self._capture_bytes = 0
        self._queue = LineQueue()
        self._counts: Counter[str] = Counter()
        self._sending: list[Line] = []
        self._flushes = 0
        self._urgent = False
        self._unstarted = [self._cut_forever, self._send_forever]
        self._warned: set[str] = set()

    def submit(self, capture: Capture, size: int) -> None:
        with self._lock:
            if self._unstarted:
                self._start()
            self._counts["recorded"] += 1
            if self._capture_bytes + size > MAX_CAPTURE_BYTES:
                self._lose("dropped", "the queue is full")
                return
            self._captures.append((self._counts["recorded"], capture, size))
            self._capture_bytes += size
            if len(self._captures) == 1 or self._capture_bytes > CUT_BYTES:
                self._captured.notify()

    def unreadable(self, error: Exception) -> None:
        with self._lock:
            self._counts["recorded"] += 1
            self._lose("unreadable", f"it could not be read ({type(error).__name__})")

    def counts(self) -> dict[str, int]:
        with self._lock:
            return {name: self._counts[name] for name in COUNTS} | {"queued": self._queued()}

    def flush(self, timeout: float, patient: bool = True) -> bool:
        """Wait for what is queued now. Unless patient, give up at the first failure."""
        with self._lock:
            target, retries = self._counts["recorded"], self._counts["retries"]

            def done() -> bool:
                oldest = self._sending or self._queue.lines
                return oldest[0].number > target if oldest else not self._captures or self._captures[0][0] > target

            self._flushes += 1
            self._urgent = not done()
            self._captured.notify()
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: done() or (not patient and self._counts["retries"] > retries), timeout)
            finally:
                self._flushes -= 1
            return done()

    def flush_at_exit(self) -> None:
        if not self.flush(EXIT_SECONDS, patient=False):
            self._warn("exit", f"exchanges for {self._sink} not sent before exit: {self._queued()}")

    def _queued(self) -> int:
        counts = self._counts
        return counts["recorded"] - counts["sent"] - counts["dropped"] - counts["rejected"] - counts["unreadable"]

    def _start(self) -> None:
        while self._unstarted:
            threading.Thread(target=self._unstarted[-1], name="toolpin-exporter", daemon=True).start()
            self._unstarted.pop()
        flush_on_sigterm(self.flush_at_exit)  # a forked child starts without the handler
        # A multiprocessing child ends with os._exit, which skips atexit.
        if (workers := sys.modules.get("multiprocessing.util")) and sys.modules["multiprocessing"].parent_process():
            workers.Finalize(None, self.flush_at_exit, exitpriority=0)

    def _lose(self, count: str, reason: str, amount: int = 1) -> None:
        self._counts[count] += amount
        self._warn(count, f"an exchange was not recorded: {reason}. stats() counts any further ones as '{count}'")

    def _warn(self, topic: str, text: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            log.warning("toolpin: %s", text)

    def _wait(self, ready: Callable[[], object], timeout: float) -> None:
        with self._lock:
            self._changed.wait_for(ready, timeout)

    def _sending_is_due(self) -> bool:
        return bool(self._flushes) or len(self._queue.lines) >= BATCH_LINES or self._queue.size >= BATCH_BYTES

    def _cut_forever(self) -> None:
        catalogs = Catalogs()
        while True:
            with self._lock:
                self._captured.wait_for(lambda: self._captures)
                self._captured.wait_for(lambda: self._flushes or self._capture_bytes > CUT_BYTES, CUT_SECONDS)
            for _ in range(len(self._captures)):
                self._cut_one(catalogs)
            with self._lock:
                self._changed.notify_all()

    def _cut_one(self, catalogs: Catalogs) -> None:
        number, capture, size = self._captures[0]
        line: Line | str
        try:
            line = make_line(number, capture, catalogs)
            if line.origin:
                self.origins.note(line.origin)
        except Exception as error:
            line = type(error).__name__  # its message may quote the exchange
        with self._lock:
            self._captures.popleft()
            self._capture_bytes -= size
            if isinstance(line, str):
                self._lose("unreadable", f"it could not be read ({line})")
                return
            self._queue.add(line)
            while self._queue.size > MAX_LINE_BYTES:
                self._settle([self._queue.pop_oldest()], lost="dropped", reason="the queue is full")

    def _put_back(self, lines: list[Line]) -> None:
        """End the sending in progress, and queue these lines first."""
        self._sending = []
        self._queue.put_first(lines)

    def _settle(self, lines: list[Line], lost: str | None = None, reason: str = "") -> None:
        first_sendings = sum(not line.repeat for line in lines)
        if lost:
            self._lose(lost, reason, first_sendings)
        else:
            self._counts["sent"] += first_sendings

    def _take_batch(self, limit: int) -> list[Line]:
        with self._lock:
            self._changed.wait_for(lambda: self._queue.lines)
            self._urgent = False
            batch = self._sending = []
            size, catalogs = 0, set()
            while self._queue.lines and len(batch) < limit and size < BATCH_BYTES:
                batch.append(line := self._queue.pop_oldest())
                size += len(line.json)
                if line.catalog and line.catalog.digest not in catalogs and self._sink.lacks(line.catalog):
                    catalogs.add(line.catalog.digest)
                    size += len(line.catalog.json)
            return batch

    def _send_forever(self) -> None:
        limit, pause = BATCH_LINES, FIRST_RETRY_SECONDS
        while True:
            batch = self._take_batch(limit)
            try:
                self._delivered(batch, self._sink.send(batch))
                limit, pause = min(2 * limit, BATCH_LINES), FIRST_RETRY_SECONDS
                self._wait(self._sending_is_due, BATCH_SECONDS)
            except RefusedError as error:
                limit = max(len(batch) // 2, 1)
                self._refused(batch, error)
            except Exception as error:
                self._back_off(batch, error, pause)
                pause = min(2 * pause, LAST_RETRY_SECONDS)

    def _delivered(self, batch: list[Line], receipt: Receipt) -> None:
        with self._lock:
            self._settle(batch)
            if rejected := min(len(receipt.rejections), sum(not line.repeat for line in batch)):
                self._counts["sent"] -= rejected
                self._lose("rejected", f"the collector said {receipt.rejections[0][:200]!r}", rejected)
            self._put_back(receipt.again)
            self._warned.discard("unavailable")
            self._changed.notify_all()

    def _refused(self, batch: list[Line], error: RefusedError) -> None:
        """Puts a refused batch back. Smaller batches follow, until the line at fault stands alone."""
        with self._lock:
            if len(batch) > 1:
                self._put_back(batch)
            else:
                self._put_back([])
                self._settle(batch, lost="rejected", reason=f"the collector answered {error}")
                self._changed.notify_all()

    def _back_off(self, batch: list[Line], error: Exception, pause: float) -> None:
        known = error if isinstance(error, UnavailableError) else UnavailableError(type(error).__name__)
        with self._lock:
            self._put_back(batch)
            self._counts["retries"] += 1
            self._changed.notify_all()
        self._warn("unavailable", f"cannot send to {self._sink} ({known}); exchanges are queued and will be retried")
        time.sleep(min(known.retry_after, LAST_RETRY_SECONDS))
        # A generator of its own leaves the application's seeded one alone.
        self._wait(lambda: self._urgent, pause * random.SystemRandom().uniform(0.5, 1.0))
