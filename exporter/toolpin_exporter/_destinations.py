"""One queue for each destination that the settings name, and what happens to the queues at exit and after a fork."""

import atexit
import functools
import os
import time
from dataclasses import dataclass
from pathlib import Path

from toolpin_exporter._collector import Collector
from toolpin_exporter._outbox import COUNTS, Outbox
from toolpin_exporter._sinks import CollectorSink, FileSink
from toolpin_exporter._warnings import warn_once

DEFAULT_URL = "http://127.0.0.1:8741"

File = str | os.PathLike[str]

outboxes: dict[object, Outbox] = {}
_collector = functools.cache(Collector)


@dataclass(frozen=True)
class Destination:
    outbox: Outbox
    collector: Collector | None  # to ask for assignments; a file has none unless a URL is given too


def _is_disabled() -> bool:
    return os.environ.get("TOOLPIN_DISABLED", "").strip().lower() not in ("", "0", "false", "no", "off")


def destination_for(url: str | None, token: str | None, file: File | None) -> Destination | None:
    """Arguments win over variables, and a file over a URL. None if nothing is to be recorded."""
    if _is_disabled():
        return None
    file = file or (None if url else os.environ.get("TOOLPIN_EXPORT_FILE"))
    url = url or os.environ.get("TOOLPIN_URL")
    token = token or os.environ.get("TOOLPIN_INGEST_TOKEN")
    try:
        if not file:
            collector = _collector(str(url or DEFAULT_URL), token)
            outbox = outboxes.get(collector) or outboxes.setdefault(collector, Outbox(CollectorSink(collector)))
            return Destination(outbox, collector)
        path = Path(file).expanduser().absolute()
        outbox = outboxes.get(path) or outboxes.setdefault(path, Outbox(FileSink(path)))
    except (ValueError, TypeError, OSError, RuntimeError) as error:
        warn_once(f"nothing is recorded: {error}")
        return None
    try:
        return Destination(outbox, _collector(str(url), token) if url else None)
    except (ValueError, TypeError):
        return Destination(outbox, None)


def flush(timeout: float = 10.0) -> bool:
    """Send what is queued, waiting at most `timeout` seconds. False if some of it is still queued."""
    deadline = time.monotonic() + timeout
    healthy_first = sorted(outboxes.values(), key=lambda outbox: outbox.counts()["retries"])
    results = [outbox.flush(max(deadline - time.monotonic(), 0)) for outbox in healthy_first]
    return all(results)


def stats() -> dict[str, int]:
    """Counts for this process. `recorded` is the sum of `sent`, `queued`, `dropped`, `rejected` and `unreadable`."""
    counts = [outbox.counts() for outbox in list(outboxes.values())]
    return {name: sum(count[name] for count in counts) for name in COUNTS}


@atexit.register
def _flush_at_exit() -> None:
    for outbox in list(outboxes.values()):
        outbox.flush_at_exit()


def _reset_after_fork() -> None:
    for outbox in outboxes.values():
        outbox.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
