"""Files that other processes read give what one process gives."""

import subprocess
import sys

import pytest

from tests.support.client_logs import samples
from tests.support.exchanges import joined, jsonl
from toolpin_collector.readers import ahead
from toolpin_collector.readers.files import read_paths, reading_ahead
from toolpin_collector.readers.options import ReadOptions


def test_the_same_records_rejections_and_progress(tmp_path, monkeypatch):
    for name, lines in samples().items():
        (tmp_path / f"{name}.jsonl").write_bytes(jsonl(lines) + b'{"cut off\n')
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "notes.txt").write_text("no log")
    sizes = sorted(path.stat().st_size for path in tmp_path.iterdir())
    monkeypatch.setattr(ahead, "_BYTES_WORTH_A_PROCESS", {"fork": 1, "spawn": 1})
    monkeypatch.setattr(ahead, "_LARGEST_FILE", sizes[-2])
    monkeypatch.setattr(ahead.os, "cpu_count", lambda: 2)
    taken, take, progress = [], ahead.ReadAhead.take, []
    monkeypatch.setattr(ahead.ReadAhead, "take", lambda *given: taken.append(take(*given)) or taken[-1])
    paths, options = [str(tmp_path), str(tmp_path / "notes.txt")], ReadOptions(labels={"task": "t"})
    with reading_ahead(paths, options) as read:
        found = joined(read(lambda *done: progress.append(done)))
    assert found == joined(read_paths(paths, options))
    assert (taken.count(None), len(found.rejected), found.skipped_files) == (2, 6, 2)
    assert progress[-1] == (sum(sizes) + 6,) * 2


FORKING = """
import os, sys
from multiprocessing import active_children
from toolpin_collector.readers import ahead
from toolpin_collector.readers.files import read_paths, reading_ahead
from toolpin_collector.readers.options import ReadOptions

ahead._BYTES_WORTH_A_PROCESS, os.cpu_count = {"fork": 1}, lambda: 2
with reading_ahead(sys.argv[1:], ReadOptions()) as read:
    print(*(type(child).__name__ for child in active_children()))
    forked = [record for batch in read(lambda *done: None) for record in batch.records]
alone = [record for batch in read_paths(sys.argv[1:], ReadOptions()) for record in batch.records]
print(len(forked) > 0, forked == alone)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_command_that_has_not_opened_a_store_forks_its_readers(tmp_path):
    for name, lines in samples().items():
        (tmp_path / f"{name}.jsonl").write_bytes(jsonl(lines))
    ran = subprocess.run([sys.executable, "-c", FORKING, tmp_path], capture_output=True, text=True, check=False)
    assert ran.stdout.split() == ["ForkProcess", "ForkProcess", "True", "True"], ran.stderr
