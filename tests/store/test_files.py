"""Who can read what toolpin writes, and what a failed write leaves behind."""

import os
import stat
import threading

import duckdb
import pytest

from tests.support.command import toolpin
from tests.support.load import lines
from tests.support.stored import batch_of, count_rows, record
from toolpin_collector.errors import UserError
from toolpin_collector.output_files import replacing, write_file
from toolpin_collector.store import Store


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(folder):
    return [path.name for path in folder.rglob("*") if mode(path) & 0o077]


def test_the_store_and_each_new_log_are_private(tmp_path):
    with Store(tmp_path / "s.duckdb") as store:
        for name in "ab":
            with store.database.connect() as connection:
                connection.execute("CHECKPOINT")
            store.writer.write(batch_of(record(name)))
            assert store.database.log.exists() and open_to_others(tmp_path) == []


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o660, 0o660)])
def test_an_open_store_is_closed_and_one_shared_with_a_group_stays_so(tmp_path, before, after):
    Store(tmp_path / "s.duckdb").close()
    (tmp_path / "s.duckdb").chmod(before)
    with Store(tmp_path / "s.duckdb") as store:
        store.writer.write(batch_of(record("a", start=1), record("b")))
        assert mode(store.database.log) == after
        store.writer.prune(2)
        assert mode(store.path) == after


def test_backups_and_exports_are_private_and_an_earlier_export_becomes_so(tmp_path):
    assert toolpin(tmp_path, "import", "-", stdin=lines([0]).decode()).returncode == 0
    for command in (["backup", "copy.duckdb"], ["export", "out", "--csv", "a.csv"]):
        assert toolpin(tmp_path, *command).returncode == 0
    assert list(tmp_path.rglob("*.parquet")) and open_to_others(tmp_path) == []
    for path in (tmp_path / "out").rglob("*"):
        path.chmod(0o755)
    (tmp_path / "shared").mkdir(0o750)
    for folder in ("out", "shared"):
        toolpin(tmp_path, "export", folder)
    assert open_to_others(tmp_path / "out") == []
    assert {mode(path) for path in (tmp_path / "shared").rglob("*")} == {0o750, 0o640}


@pytest.mark.parametrize("size", [0, 4096, 8192])
def test_a_store_that_was_cut_short_at_its_birth_opens(tmp_path, size):
    duckdb.connect(tmp_path / "s.duckdb").close()
    os.truncate(tmp_path / "s.duckdb", size)
    with Store(tmp_path / "s.duckdb") as store:
        assert store.writer.write(batch_of(record("a"))).accepted == 1


def test_a_failed_write_leaves_the_last_file_and_nothing_else(tmp_path):
    report = tmp_path / "report.html"
    write_file(report, b"last week")
    with pytest.raises(UserError, match=r"report\.html: No space left"), replacing(report) as draft:
        draft.write_bytes(b"this")
        raise OSError(28, "No space left on device")
    assert (list(tmp_path.iterdir()), report.read_bytes(), mode(report)) == ([report], b"last week", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    reading = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_file(pipe, b"a,b")
    assert (os.read(reading, 10), pipe.is_fifo()) == (b"a,b", True)
    os.close(reading)


def test_pruning_shrinks_the_file_and_loses_nothing_that_is_written_meanwhile(tmp_path):
    with Store(tmp_path / "s.duckdb", serving=True) as store:
        store.writer.write(batch_of(*(record(n, start=1, model=os.urandom(100).hex()) for n in range(15_000))))
        store.documents.put("store", "id", b"mine")
    full = store.size()

    def write():
        for n in range(8):
            store.writer.write(batch_of(record(f"new {n}")))
            store.documents.put("note", str(n), b"")

    with Store(store.path, serving=True) as store:
        (writing := threading.Thread(target=write)).start()
        assert store.writer.prune(2) == 15_000
        writing.join()
    with Store(store.path) as store:
        assert (count_rows(store), len(store.documents.names("note"))) == (8, 8)
        assert store.documents.get("store", "id").body == b"mine" and store.size() < full


def test_a_file_that_something_still_writes_to_is_not_replaced(store):
    store.writer.write(batch_of(record("old", start=1)))
    with Store(store.path) as other:
        store.writer.prune(2)
        other.writer.write(batch_of(record("new")))
    store.close()
    with Store(store.path) as again:
        assert count_rows(again) == 1
