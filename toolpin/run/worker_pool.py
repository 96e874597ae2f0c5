"""Worker processes that are handed Arrow tables in files. Through a pipe, that took a third of a large analysis."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import pyarrow as pa

from toolpin.start_up import start_up
from toolpin_collector.rows import with_null_columns
from toolpin_collector.scratch import scratch_folder

_Result = TypeVar("_Result")


@contextmanager
def worker_pool(workers: int) -> Iterator[Executor]:
    with scratch_folder() as folder, _Pool(workers, folder) as pool:
        for _ in range(workers):  # each then loads the analysis while the first agent is read
            pool.submit(_load_analysis)
        yield pool


def _load_analysis() -> None:
    import_module("toolpin_analysis.recommend")


class _Pool(ProcessPoolExecutor):
    def __init__(self, workers: int, folder: Path) -> None:
        # Forking a process that has DuckDB's threads can deadlock.
        super().__init__(workers, get_context("spawn"), initializer=start_up)
        self._folder = folder

    def submit(self, task: Callable[..., _Result], /, *arguments: Any, **options: Any) -> Future[_Result]:
        pickler = _TablesInFiles(message := BytesIO(), self._folder)
        pickler.dump((task, arguments, options))
        return super().submit(_run, message.getvalue())


class _TablesInFiles(pickle.Pickler):
    def __init__(self, message: BytesIO, folder: Path) -> None:
        super().__init__(message)
        self._folder = folder

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, pa.Table):
            return NotImplemented
        path = self._folder / uuid4().hex
        filled = value.select([n for n, column in enumerate(value.columns) if column.null_count < len(column)])
        with pa.ipc.new_file(str(path), filled.schema) as writer:
            writer.write_table(filled)
        return _take_table, (path, value.schema)


def _take_table(path: Path, schema: pa.Schema) -> pa.Table:
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    with suppress(PermissionError):  # Windows keeps a mapped file, which then goes with the folder
        path.unlink()
    return with_null_columns(table, schema)


def _run(message: bytes) -> Any:
    task, arguments, options = pickle.loads(message)
    return task(*arguments, **options)
