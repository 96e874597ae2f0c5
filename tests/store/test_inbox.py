"""A server's small commits wait in `inbox`. Nothing but their speed may show that."""

import shutil
from random import Random

import duckdb
import pyarrow as pa
import pytest

from tests.support.stored import add_catalog, batch_of, count_rows, record
from toolpin_collector.records import Call
from toolpin_collector.rows import to_rows
from toolpin_collector.store import Store, inbox
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.parquet import write_export
from toolpin_collector.store.reading import Reader


@pytest.fixture
def served(tmp_path):
    with Store(tmp_path / "served.duckdb", serving=True) as store:
        yield store


def as_it_lies(store, sql):
    with store.database.connect(reads_records=False) as connection:
        return fetch(connection, sql)[0].to_pylist()


def waiting(store):
    return as_it_lies(store, "SELECT count(*) FROM inbox")[0]


def rows_of(store):
    with store.database.connect() as connection:
        return fetch(connection, "SELECT * EXCLUDE (imported) FROM records").to_pylist()


def as_if_killed(store):
    copy = shutil.copy(store.path, store.path.with_name("killed.duckdb"))
    shutil.copy(store.database.log, f"{copy}.wal")
    return copy


def test_a_server_stores_and_answers_as_an_import_does(served, tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "_MOST_BYTES", 30_000)
    chance, waited = Random(1), 0
    with Store(tmp_path / "imported.duckdb") as imported:
        for step in range(24):
            # Some are repeats, some are copies that add a count, and some batches are too large to wait.
            first = 1000 * (chance.randrange(step + 1) if chance.random() < 0.3 else step)
            size, output = chance.choice([1, 3, 3, 201]), chance.choice([None, 5])
            batch = batch_of(*(record(first + n, output=output, calls=[Call("refund")]) for n in range(size)))
            assert served.writer.write(batch) == imported.writer.write(batch)
            waited += waiting(served) > 0
        assert rows_of(served) == rows_of(imported)
    assert 0 < waited < 24


def test_rows_that_a_killed_server_left_waiting_are_read_and_not_taken_twice(served):
    served.writer.write(batch_of(record(1), record(2)))
    assert waiting(served) == 1
    with Store(as_if_killed(served), serving=True) as restarted:
        assert restarted.writer.write(batch_of(record(2), record(3))).duplicates == 1
        assert count_rows(restarted) == 3


def test_rows_left_by_a_toolpin_with_fewer_columns_and_fields_are_read(served):
    rows = to_rows([record(1)], 5.0).drop_columns(["warms_cache", "calls"])
    rows = rows.append_column("calls", pa.array([[{"name": "refund"}]]))
    with served.database.connect() as connection:
        connection.execute("INSERT INTO inbox VALUES (?)", [inbox._packed(rows)])
    with Store(as_if_killed(served)) as upgraded:
        (row,) = rows_of(upgraded)
    assert (row["agent"], row["warms_cache"], row["calls"][0]["name"]) == ("support", None, "refund")


def test_waiting_rows_are_renamed_deleted_and_pruned_with_the_rest(served):
    served.writer.write(batch_of(record(1, agent="old")))
    served.writer.rename_agent("old", "new")
    served.writer.write(batch_of(record(2, agent="trial")))
    served.writer.delete_agents(["trial"])
    served.writer.write(batch_of(record(3, start=1e9)))
    assert served.writer.prune(1.1e9) == 1
    assert [row["agent"] for row in rows_of(served)] == ["new"]


def test_no_row_waits_behind_a_newer_tool_list_which_an_export_would_pass(served):
    served.writer.write(batch_of(record(1)))
    add_catalog(batch := batch_of(), "refund")
    served.writer.write(batch)
    assert as_it_lies(served, "SELECT count(*) FROM records") == [1]


def test_rows_that_cannot_be_moved_are_read_and_exported_with_the_rest(served, monkeypatch, tmp_path):
    def fail(*_):
        raise duckdb.IOException("No space left on device")

    served.writer.write(batch_of(record(1)))
    assert count_rows(served) == 1
    served.writer.write(batch_of(record(2)))
    with monkeypatch.context() as full_disk:
        full_disk.setattr(inbox, "create", fail)
        assert [len(each.rows) for each in served.reader.traffic()] == [2]
        (export := tmp_path / "export").mkdir()
        write_export(served.database, {}, export)
        assert [len(each.rows) for each in Reader(served.database, [export]).traffic()] == [2]
        assert waiting(served) == 1
    assert count_rows(served) == 2


def test_a_closed_store_has_every_row_in_records(served):
    served.writer.write(batch_of(record(1)))
    served.close()
    with duckdb.connect(served.path) as other_program:
        assert other_program.execute("SELECT count(*) FROM records").fetchall() == [(1,)]
