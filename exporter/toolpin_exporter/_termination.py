"""Sending what is queued on SIGTERM, which by default ends a process without running its exit handlers."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType

_flushes: set[Callable[[], None]] = set()


def flush_on_sigterm(flush: Callable[[], None]) -> None:
    """A handler of the application's stays as it is, and one that it sets later takes this one's place."""
    _flushes.add(flush)
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL and not _is_pool_worker():
        with contextlib.suppress(ValueError):  # only the main thread may set a handler
            signal.signal(signal.SIGTERM, _flush_and_end)


def _is_pool_worker() -> bool:
    """A pool ends its workers with SIGTERM and then waits without limit, so they must never miss the signal."""
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.current_process().daemon)


def _is_ours() -> bool:
    return signal.getsignal(signal.SIGTERM) is _flush_and_end


def _flush_and_end(number: int, frame: FrameType | None) -> None:
    if not _is_ours():  # a later handler passes the signal on, and decides itself whether the process ends
        return
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        for flush in list(_flushes):
            flush()
    finally:
        os.kill(os.getpid(), signal.SIGTERM)


class _Forking(threading.local):
    """Python drops a signal that reaches a child just after a fork, so it is held back until the default is back."""

    held = False

    def begin(self) -> None:
        self.held = _is_ours() and signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})

    def end(self) -> None:
        if self.held:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})

    def end_in_child(self) -> None:
        if _is_ours():
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self.end()


if hasattr(os, "register_at_fork"):
    _forking = _Forking()
    os.register_at_fork(before=_forking.begin, after_in_parent=_forking.end, after_in_child=_forking.end_in_child)
