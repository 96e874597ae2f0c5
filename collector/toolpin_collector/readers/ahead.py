"""Reading files in other processes, ahead of the one that stores them."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from typing import Generic, TypeVar

Task = TypeVar("Task")

# Starting a process in each way takes as long as reading this much.
_BYTES_WORTH_A_PROCESS = {"fork": 4 * 2**20, "spawn": 16 * 2**20}
_LARGEST_FILE = 64 * 2**20  # a larger one is streamed, since a worker returns all its records at once
_MOST_BYTES_AHEAD = 256 * 2**20
_MOST_PROCESSES = 8
_NICENESS = 5  # so that the command keeps a core while it loads its libraries


class ReadAhead(Generic[Task]):
    """Starts at once on `tasks`, each given with the size of its file. They must be taken in that order."""

    def __init__(self, read: Callable[[Task], bytes], tasks: Iterable[tuple[Task, int]]) -> None:
        self._read = read
        self._waiting = deque((task, size) for task, size in tasks if 0 < size <= _LARGEST_FILE)
        self._started: deque[tuple[Task, int, Future[bytes]]] = deque()
        self._bytes_ahead = 0
        total, cores = sum(size for _, size in self._waiting), os.cpu_count() or 1
        method = _start_method()
        workers = min(total // _BYTES_WORTH_A_PROCESS[method], len(self._waiting), cores, _MOST_PROCESSES)
        self._pool = None
        if workers and cores > 1:
            self._pool = ProcessPoolExecutor(workers, get_context(method), _follow_parent)
        self._start_more()

    def take(self, task: Task) -> bytes | None:
        """None for a task that is left to the caller."""
        if not self._started or self._started[0][0] != task:
            return None
        _, size, future = self._started.popleft()
        self._bytes_ahead -= size
        self._start_more()
        result = future.result()
        if not self._started:  # the analysis can use the workers' memory
            self.close()
        return result

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _start_more(self) -> None:
        while self._pool and self._waiting and self._bytes_ahead < _MOST_BYTES_AHEAD:
            task, size = self._waiting.popleft()
            self._started.append((task, size, self._pool.submit(self._read, task)))
            self._bytes_ahead += size


def _start_method() -> str:
    """A fork has the readers loaded already. It can deadlock beside other threads, such as DuckDB's, and on macOS."""
    alone = sys.platform == "linux" and threading.active_count() == 1 and "duckdb" not in sys.modules
    return "fork" if alone else "spawn"


def _follow_parent() -> None:
    """The parent answers an interrupt, and a worker ends with it even if it is killed."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
