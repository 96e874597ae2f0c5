"""Answers that are files, which are made on request and deleted once they are sent."""

import tarfile
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from toolpin_collector.scratch import scratch_folder
from toolpin_collector.store import Store


def made_file(store: Store, name: str, media_type: str, make: Callable[[Path], None]) -> Response:
    # Beside the store, because the system's folder for temporary files is often memory.
    with ExitStack() as stack:
        path = stack.enter_context(scratch_folder(store.path.parent)) / name
        make(path)
        sent = BackgroundTask(stack.pop_all().close)
    return FileResponse(path, media_type=media_type, filename=name, background=sent)


def pack(write: Callable[[Path], object], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as files, tarfile.open(path, "w") as archive:
        write(Path(files))
        for table in Path(files).iterdir():
            archive.add(table, table.name)
