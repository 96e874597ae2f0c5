import subprocess
import sys

import duckdb
import pytest

from tests.support.stored import batch_of, count_rows, record
from toolpin_collector.errors import UserError
from toolpin_collector.store import Store


@pytest.mark.parametrize("name", ["main.duckdb", "records.duckdb", 'it\'s "ours" 100%.db', "검색.duckdb"])
def test_a_store_of_any_name_can_be_written_and_copied(tmp_path, name):
    with Store(tmp_path / name) as store:
        store.writer.write(batch_of(record("a")))
        store.backup(tmp_path / f"copy of {name}")
    with Store(tmp_path / f"copy of {name}") as copy:
        assert count_rows(copy) == 1


@pytest.mark.parametrize("name", ["log.jsonl", "log.json", "log.csv", "log.txt", "log.duckdb"])
def test_a_log_named_as_the_store_is_refused_and_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"agent": "support"}\n')
    with pytest.raises(UserError, match="name another file"):
        Store(tmp_path / name)
    assert (tmp_path / name).read_text() == '{"agent": "support"}\n'


def test_another_programs_database_is_refused(tmp_path):
    with duckdb.connect(tmp_path / "theirs.duckdb") as theirs:
        theirs.execute("CREATE TABLE orders (id INTEGER)")
    with pytest.raises(UserError, match="not a toolpin store"):
        Store(tmp_path / "theirs.duckdb")


@pytest.mark.parametrize(
    "change", ["UPDATE alembic_version SET version_num = '9999'", "INSERT INTO alembic_version VALUES ('0000_branch')"]
)
def test_a_store_from_a_newer_toolpin_is_refused(store, change):
    with store.database.transaction() as connection:
        connection.execute(change)
    store.close()
    with pytest.raises(UserError, match="newer toolpin"):
        Store(store.path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UserError, match=r"Cannot open .*absent"):
        Store(tmp_path / "absent" / "s.duckdb")


def test_a_second_process_is_told_to_use_the_url(store):
    command = [sys.executable, "-m", "toolpin", "prune", "--keep-days", "1", "--db", store.path]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 1
    assert finished.stderr.startswith("Another process holds") and "--url" in finished.stderr


def test_a_slow_query_draws_no_progress_bar(tmp_path):
    program = """
import pathlib
from toolpin_collector.store import Store
with Store(pathlib.Path("new.duckdb"), temporary=True) as store, store.database.connect() as connection:
    print(connection.execute("SELECT current_setting('enable_progress_bar')").fetchone()[0])
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "False\n"
