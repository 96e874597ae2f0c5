"""An export goes on from where this store left off, and never from where another did."""

import shutil

import pyarrow.parquet as pq

from tests.support.stored import batch_of, record
from toolpin_collector.scratch import scratch_folder
from toolpin_collector.store import Store
from toolpin_collector.store.parquet import publish, read_positions, write_export


def export(store, folder):
    with scratch_folder(folder.parent) as scratch:
        write_export(store.database, read_positions(folder), scratch)
        return publish(scratch, folder)


def test_a_copy_of_a_collectors_file_skips_nothing(tmp_path):
    out = tmp_path / "out"
    with Store(tmp_path / "first.duckdb") as first:
        first.writer.write(batch_of(record("shared")))
        export(first, out)
    shutil.copy(tmp_path / "first.duckdb", tmp_path / "copy.duckdb")
    with Store(tmp_path / "first.duckdb") as first, Store(tmp_path / "copy.duckdb") as copy:
        added = []
        for turn in range(2):
            copy.writer.write(batch_of(record(f"copy-{turn}")))
            first.writer.write(batch_of(record(f"first-{turn}")))
            added += [export(first, out), export(copy, out)]
    assert added == [1, 2, 1, 1]
    files = out.glob("records/*/*.parquet")
    assert len({key for file in files for key in pq.ParquetFile(file).read()["id"].to_pylist()}) == 5


def test_a_position_is_known_by_its_rows_or_after_they_are_deleted(store, tmp_path):
    out = tmp_path / "out"
    store.writer.write(batch_of(record("kept")))
    export(store, out)
    store.documents.delete("store", ["positions"])  # as an earlier release left it
    store.writer.write(batch_of(record("gone", agent="trial")))
    assert export(store, out) == 1
    store.writer.delete_agents(["trial"])
    assert export(store, out) == 0
