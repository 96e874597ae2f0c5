"""One line on standard error that says what a slow command is doing. It shows only in a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SHOWN_FROM = time.monotonic() + 2  # every command imports this module as it starts
_LEAST_DELAY = 0.3  # seconds, so that a quick step late in a command does not flicker
_REDRAW_SECONDS = 0.1

Report = Callable[[int, int], None]


@dataclass
class _Step:
    label: str
    done: int = 0
    total: int = 0  # 0 while it is unknown

    def report(self, done: int, total: int) -> None:
        self.done, self.total = done, total


_steps: list[_Step] = []


@contextmanager
def working(label: str) -> Iterator[Report]:
    """Marks a step that prints and asks nothing. It may report how much is done, and how much there is in all.

    It is a decorator too. Steps nest, and the innermost shows. A server works in other threads, so it shows none.
    """
    step, ended = _Step(label), threading.Event()
    if threading.current_thread() is not threading.main_thread() or not sys.stderr.isatty():
        yield step.report
        return
    drawing = None if _steps else threading.Thread(target=_draw, args=(step, ended), daemon=True)
    _steps.append(step)
    if drawing:
        drawing.start()
    try:
        yield step.report
    finally:
        _steps.pop()
        if drawing:
            ended.set()
            drawing.join()


def _draw(outermost: _Step, ended: threading.Event) -> None:
    if ended.wait(max(_SHOWN_FROM - time.monotonic(), _LEAST_DELAY)):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("line")
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while not ended.is_set():
            step = [outermost, *_steps][-1]
            spinner.text = f"{step.label}: {step.done / step.total:.0%}" if step.total else step.label
            live.update(spinner, refresh=True)
            ended.wait(_REDRAW_SECONDS)
