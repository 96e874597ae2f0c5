import gzip
import json
import threading

import pytest

from tests.support.client_logs import samples
from tests.support.exchanges import chat, joined, jsonl, messages, read_files, responses
from tests.support.load import exporter_line, response_id
from toolpin_analysis.link.copies import merge_copies
from toolpin_collector.client_logs import usual_paths
from toolpin_collector.errors import UserError
from toolpin_collector.follow import follow
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import to_rows


class Writer(threading.Event):
    """Takes one step each time the watcher sleeps, and stops it after the last."""

    def __init__(self, steps):
        super().__init__()
        self._steps = iter(steps)

    def wait(self, timeout=None):
        next(self._steps, self.set)()


def watch(path, *steps):
    return joined(follow([str(path)], ReadOptions(), Writer(steps)))


def appending(path, content):
    def append():
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(content)

    return append


def merged(batch):
    """As the analysis sees them. Every record is doubled, so that all pass through the merge."""
    rows = merge_copies(to_rows(batch.records * 2, 0), batch.catalogs).drop_columns("digest").sort_by("id").to_pylist()
    return [row | {"calls": sorted(row["calls"], key=str), "gaps": None} for row in rows]


@pytest.mark.parametrize("size", [37, 400])
@pytest.mark.parametrize("kind", samples())
def test_watching_a_log_grow_ends_the_same_as_importing_it(tmp_path, kind, size):
    content, path = jsonl(samples()[kind]), tmp_path / "new" / "log.jsonl"
    watched = watch(tmp_path, *(appending(path, content[at : at + size]) for at in range(0, len(content), size)))
    imported = read_files(path)
    assert watched.rejected == []
    assert merged(watched) == merged(imported)
    assert (watched.catalogs, watched.definitions) == (imported.catalogs, imported.definitions)


def test_nothing_is_read_twice_and_a_half_written_line_waits(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(jsonl([messages()]).strip())
    batch = watch(
        path, appending(path, b"\nbroken\n"), lambda: None, appending(path, jsonl([chat(), responses()])[:-9])
    )
    assert [record.id for record in batch.records] == ["msg_1", "chatcmpl-1"]
    assert [rejection.where for rejection in batch.rejected] == [f"{path}:2"]


def test_a_rotated_file_is_read_from_its_start(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(jsonl([messages()]))
    batch = watch(
        path, lambda: path.write_bytes(jsonl([responses(), chat()])), path.unlink, appending(path, jsonl([messages()]))
    )
    assert ([record.id for record in batch.records], batch.rejected) == (["msg_1", "resp_1", "chatcmpl-1", "msg_1"], [])


def numbered(*numbers):
    return b"".join(exporter_line(number) + b"\n" for number in numbers)


def numbers_in(batch):
    assert batch.rejected == []
    return sorted(next(n for n in range(9) if response_id(n) == record.id) for record in batch.records)


@pytest.mark.parametrize("watched", ["logs/log", "logs"])
@pytest.mark.parametrize("new_name", ["logs/log.1", "logs/monday.jsonl"])
def test_a_rotation_by_renaming_loses_and_doubles_no_line(tmp_path, watched, new_name):
    path, moved = tmp_path / "logs/log", tmp_path / new_name
    appending(path, numbered(0))()

    def rotate():
        appending(path, numbered(1) + numbered(2)[:50])()
        path.rename(moved)
        appending(path, numbered(3))()

    late = appending(moved, numbered(2)[50:] + numbered(4))
    assert numbers_in(watch(tmp_path / watched, rotate, lambda: None, late)) == [0, 1, 2, 3, 4]


def test_a_file_that_is_moved_away_and_deleted_is_read_to_its_end(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(numbered(0))

    def rotate():
        appending(path, numbered(1))()
        path.unlink()
        path.write_bytes(numbered(2))

    assert numbers_in(watch(path, rotate)) == [0, 1, 2]


def test_several_rotations_between_two_looks_lose_nothing_and_older_archives_stay_unread(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(numbered(0))
    (tmp_path / "log.1").write_bytes(numbered(8))

    def rotate():
        (tmp_path / "log.1").rename(tmp_path / "log.4")
        path.rename(tmp_path / "log.3")
        (tmp_path / "log.2.gz").write_bytes(gzip.compress(numbered(1)))
        (tmp_path / "log.1").write_bytes(numbered(2))
        path.write_bytes(numbered(3))

    assert numbers_in(watch(path, rotate)) == [0, 1, 2, 3]


@pytest.mark.parametrize("content", [gzip.compress(jsonl([chat()])), json.dumps([chat()], indent=1).encode()], ids=len)
def test_an_archive_or_an_array_is_read_once_it_stops_changing(tmp_path, content):
    (tmp_path / "notes.txt").write_text("unrelated")
    path = tmp_path / "log"
    batch = watch(tmp_path, appending(path, content[:99]), appending(path, content[99:]), *[lambda: None] * 3)
    assert (len(batch.records), batch.rejected, batch.skipped_files) == (1, [], 1)


def test_what_cannot_be_watched(tmp_path):
    for path in ("-", tmp_path / "missing"):
        with pytest.raises(UserError):
            watch(path)


@pytest.mark.parametrize(
    ("client", "variable", "home", "folders"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude", ["projects"]),
        ("copilot", "COPILOT_HOME", ".copilot", ["session-state"]),
        ("codex", "CODEX_HOME", ".codex", ["sessions", "archived_sessions"]),
    ],
)
def test_a_clients_logs_are_found_in_their_usual_place(tmp_path, monkeypatch, client, variable, home, folders):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(variable, "")
    with pytest.raises(UserError, match=variable):
        usual_paths(client)
    for root in (home, "moved"):
        for folder in folders:
            (tmp_path / root / folder).mkdir(parents=True)
    assert usual_paths(client) == [str(tmp_path / home / folder) for folder in folders]
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert usual_paths(client) == [str(tmp_path / "moved" / folder) for folder in folders]
