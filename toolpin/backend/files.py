"""Writing a backup, which never takes the place of another file."""

from contextlib import AbstractContextManager
from pathlib import Path

from toolpin_collector.errors import UserError
from toolpin_collector.output_files import replacing


def new_file(path: Path) -> AbstractContextManager[Path]:
    if path.exists():
        raise UserError(f"{path} already exists: name a new file for the backup.")
    return replacing(path)
