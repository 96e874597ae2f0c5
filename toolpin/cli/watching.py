"""`import --watch`: storing logs as they grow, through times when the store cannot be reached."""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import chain

from toolpin.backend import Backend
from toolpin.views import terminal
from toolpin_analysis.display import printable_lines
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.follow import follow
from toolpin_collector.readers.options import ReadOptions

_RETRY_SECONDS = 15

Opener = Callable[[], AbstractContextManager[Backend]]


def watch_logs(open_backend: Opener, listings: list[Batch], paths: list[str], options: ReadOptions) -> Ingest:
    """Runs until SIGINT or SIGTERM. The store is opened for each batch, so other commands can use it in between."""
    stop = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop.set())
    with open_backend() as backend:
        backend.write(Batch())  # a store that cannot be opened fails now, not in a retry loop
    print("Following the logs. Press Ctrl-C to stop.", file=sys.stderr)
    total = Ingest()
    for batch in chain(listings, follow(paths, options, stop)):
        ingest = _write_patiently(open_backend, batch, stop)
        if ingest.accepted or ingest.outcomes or ingest.rejected:
            terminal.print_ingest(ingest, stderr=True)
        total.add(ingest)
    return total


def _write_patiently(open_backend: Opener, batch: Batch, stop: threading.Event) -> Ingest:
    while True:
        try:
            with open_backend() as backend:
                return backend.write(batch)
        except UserError as error:
            print(f"{printable_lines(str(error))} Trying again in {_RETRY_SECONDS} s.", file=sys.stderr)
            if stop.wait(_RETRY_SECONDS):
                raise
