"""Temporary folders that do not outlive a killed command for long: the next one to work there clears them."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock

_PREFIX = ".toolpin-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """In `parent`, or else with the system's temporary files. A lock beside it shows that its owner still runs."""
    parent = parent or Path(gettempdir())
    parent.stat()  # the lock would make a missing one
    clear_abandoned(parent)
    folder = parent / f"{_PREFIX}{uuid.uuid4().hex}"
    with _owning(folder, timeout=-1):
        folder.mkdir(mode=0o700)
        yield folder


def clear_abandoned(parent: Path) -> None:
    for lock in parent.glob(f"{_PREFIX}*.lock"):
        with suppress(OSError), _owning(lock.with_suffix(""), timeout=0):  # held, or another user's
            pass


@contextmanager
def _owning(folder: Path, timeout: float) -> Iterator[None]:
    """Removes the folder and its lock at the end."""
    path = Path(f"{folder}.lock")
    lock = FileLock(path, mode=0o600, thread_local=False)
    lock.acquire(timeout)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        path.unlink(missing_ok=True)
