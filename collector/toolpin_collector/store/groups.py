"""Fetching the rows of several groups of agents, one group at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from toolpin_collector.rows import ROW_SCHEMA, take_rows, with_null_columns
from toolpin_collector.store.arrow import as_table, fetch, stream
from toolpin_collector.store.connections import Connection

_MOST_SCANS = 2
_ROWS_A_PIECE = 3000  # Smaller pieces are slow to write, and larger ones need batches that take much memory.


def fetch_groups(connection: Connection, rows: str, groups: list[list[str]]) -> Iterator[pa.Table]:
    """`rows` is SQL for the rows of the period, each with its `owner`.

    A query decodes every row of the period, whichever it keeps. So many groups share one, and wait on disk.
    """
    if len(groups) <= _MOST_SCANS:
        query = f"FROM ({rows}) WHERE owner IN (SELECT unnest($names))"
        yield from (fetch(connection, query, names=names) for names in groups)
        return
    places = pa.Table.from_pylist([{"owner": name, "turn": n} for n, names in enumerate(groups) for name in names])
    schema = fetch(connection, f"FROM ({rows}) LIMIT 0").schema
    query = f"SELECT owner, turn, {_columns_in_use(connection)} FROM ({rows}) JOIN turns USING (owner)"
    with TemporaryFile() as file:
        with as_table(connection, "turns", places):
            turns = _spool(stream(connection, query, _ROWS_A_PIECE * len(groups)), file)
        spooled = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        for turn in range(len(groups)):
            batches = map(spooled.get_batch, np.flatnonzero(turns == turn).tolist())
            yield with_null_columns(pa.Table.from_batches(batches).combine_chunks(), schema)


def split_by_owner(rows: pa.Table) -> dict[str, pa.Table]:
    """Each agent's rows, in the order that they had."""
    owners, own = rows["owner"].combine_chunks().dictionary_encode(), rows.drop_columns("owner")
    if len(owners.dictionary) > 1:
        own = take_rows(own, np.argsort(owners.indices.to_numpy(), kind="stable"))
    counts = np.bincount(owners.indices.to_numpy())
    return dict(zip(owners.dictionary.to_pylist(), map(own.slice, np.cumsum(counts) - counts, counts), strict=True))


def _columns_in_use(connection: Connection) -> str:
    """About half hold only nulls, which cost as much to move as values. Lists cost as much to count as to move."""
    plain = [field.name for field in ROW_SCHEMA if not pa.types.is_list(field.type)]
    counts = fetch(connection, f"SELECT count(COLUMNS({plain})) FROM traffic").to_pylist()[0]
    return ", ".join(f'"{name}"' for name in ROW_SCHEMA.names if counts.get(name) != 0)


def _spool(batches: pa.RecordBatchReader, file: IO[bytes]) -> NDArray[np.int64]:
    """Writes each batch in pieces of one turn, while the next is read. Returns the turn of each piece."""
    turns: list[int] = []
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(file, batches.schema, options=options) as writer, ThreadPoolExecutor(1) as thread:

        def write(batch: pa.RecordBatch) -> None:
            own = batch["turn"].to_numpy()
            ordered = take_rows(pa.table(batch), np.argsort(own, kind="stable"))
            present, counts = np.unique(own, return_counts=True)
            for piece in map(ordered.slice, np.cumsum(counts) - counts, counts):
                writer.write_table(piece)
            turns.extend(present)

        writing = thread.submit(lambda: None)
        for batch in batches:
            writing.result()
            writing = thread.submit(write, batch)
        writing.result()
    return np.array(turns)
