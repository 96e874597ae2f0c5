"""A disk that is really full: a small tmpfs, mounted where only this test sees it."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.stored import batch_of, count_rows, record
from toolpin_collector.errors import UserError
from toolpin_collector.output_files import write_file
from toolpin_collector.store import Store


def on_a_small_disk(test, folder):
    """Runs `test` in a process of its own, since a mount namespace belongs to a process."""
    program = f"import pathlib, sys, {__name__} as tests; tests.{test.__name__}(pathlib.Path(sys.argv[1]))"
    script = 'mount -t tmpfs -o size=48m tmpfs "$1" && exec "$2" -c "$3" "$1"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", folder, sys.executable, program]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def fill(disk, leaving=0):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        file.write(bytes(shutil.disk_usage(disk).free - leaving))


def traffic(number, start):
    return batch_of(*(record(f"{number}-{n}", start=start, model=os.urandom(60).hex()) for n in range(3000)))


def first_import(disk):
    for leaving in (0, 4096, 8192, 12_288):
        fill(disk, leaving)
        with pytest.raises(UserError, match="disk is full"):
            Store(disk / f"{leaving}.duckdb")
        (disk / "filler").unlink()
        with Store(disk / f"{leaving}.duckdb") as store:
            assert store.writer.write(batch_of(record("a"))).accepted == 1


def filled_by_another_program(disk):
    with Store(disk / "s.duckdb") as store:
        for number in range(12):
            store.writer.write(traffic(number, start=number))
    write_file(disk / "report.md", b"last week")
    before = store.size()
    fill(disk)
    with pytest.raises(UserError, match="No space left"):
        write_file(disk / "report.md", b"this week")
    assert (disk / "report.md").read_bytes() == b"last week"
    with Store(store.path) as store:
        assert store.writer.prune(10) == 30_000
    with Store(store.path) as store:
        assert count_rows(store) == 6000 and store.size() < before / 2
        assert store.writer.write(traffic("after", start=20)).accepted == 3000


def filled_by_a_server(disk):
    stored = number = 0
    with Store(disk / "s.duckdb", serving=True) as store:
        for _ in range(3):
            with pytest.raises(UserError, match="check its disk"):
                while True:
                    number += 1
                    stored += store.writer.write(traffic(number, start=number)).accepted
            stored -= store.writer.prune(number - 5)
            stored += store.writer.write(traffic(-number, start=number)).accepted
            assert count_rows(store) == stored == 18_000


def filled_while_rows_wait(disk):
    with Store(disk / "s.duckdb", serving=True) as store:
        stored = store.writer.write(traffic("old", start=1)).accepted
        for number in range(20):
            stored += store.writer.write(batch_of(*traffic(number, start=9).records[:100])).accepted
        fill(disk)
        assert count_rows(store) == stored
        assert store.writer.prune(5) == 3000
        assert count_rows(store) == stored - 3000


@pytest.mark.parametrize("test", [first_import, filled_by_another_program, filled_by_a_server, filled_while_rows_wait])
def test_the_store_gets_out_of_a_full_disk(tmp_path, test):
    on_a_small_disk(test, tmp_path)
