"""Writing a backup so that its name never holds half of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toolpin.run.scratch import scratch_folder
from toolpin_collector.errors import UserError


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Gives a scratch path, which becomes `path` once the block has filled it."""
    try:
        if path.exists():
            raise UserError(f"{path} already exists: name a new file for the backup.")
        with scratch_folder(path.parent) as folder:
            scratch = folder / "backup.duckdb"
            yield scratch
            scratch.rename(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
