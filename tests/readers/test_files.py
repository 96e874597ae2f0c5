import gzip
import io
import json
import sys

import pytest
import zstandard

from tests.support.client_logs import samples
from tests.support.exchanges import chat, joined, jsonl, messages, read, read_files, read_log, sample
from toolpin_collector.errors import UserError
from toolpin_collector.readers import documents
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.format import BATCH_SIZE
from toolpin_collector.readers.listing import listing_batch, read_listing
from toolpin_collector.readers.options import ReadOptions

SAVED = {
    "gzip": lambda lines: gzip.compress(jsonl(lines[:2])) + gzip.compress(jsonl(lines[2:])),
    "zstd": lambda lines: zstandard.compress(jsonl(lines[:2])) + zstandard.compress(jsonl(lines[2:])),
    "crlf": lambda lines: jsonl(lines).replace(b"\n", b"\r\n"),
    "cr": lambda lines: jsonl(lines).replace(b"\n", b"\r"),
    "blank lines": lambda lines: b"\n" + jsonl(lines).replace(b"\n", b"\n \n\n"),
    "no last line break": lambda lines: jsonl(lines).strip(),
    "joined with no line break": lambda lines: jsonl(lines[:2]).strip() + jsonl(lines[2:]),
    "joined with byte order marks": lambda lines: b"".join(b"\xef\xbb\xbf" + jsonl([line]) for line in lines),
    "utf-16": lambda lines: jsonl(lines).decode().encode("utf-16"),
    "array": lambda lines: json.dumps(lines, ensure_ascii=False).encode(),
    "indented array": lambda lines: json.dumps(lines, indent=2).encode(),
    "indented objects": lambda lines: "\n".join(json.dumps(line, indent=2) for line in lines).encode(),
    "an array a line": lambda lines: jsonl([lines[:2], lines[2:]]),
}


def numbered(count):
    return [messages(response_id=f"msg_{number}") for number in range(count)]


def read_bytes(folder, content):
    (folder / "log").write_bytes(content)
    return read_files(folder / "log")


def faults(batch):
    return [(rejection.where.rpartition("/")[2], rejection.reason) for rejection in batch.rejected]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("kind", samples())
def test_a_log_gives_the_same_however_it_is_saved(tmp_path, kind, way):
    clean = read_log(tmp_path, samples()[kind])
    assert len(clean.records) >= 3
    assert read_bytes(tmp_path, SAVED[way](samples()[kind])) == clean


def test_logs_of_several_formats_can_be_piped_together(tmp_path, monkeypatch):
    apart = joined(read_log(tmp_path, lines) for lines in samples().values())
    piped = io.BufferedReader(io.BytesIO(b"".join(map(jsonl, samples().values()))))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    together = read_files("-")
    assert together.rejected == []
    assert sorted(together.records, key=repr) == sorted(apart.records, key=repr)


@pytest.mark.parametrize("broken", [0, 1, 2])
@pytest.mark.parametrize("cut_after", [b'"model": "cla', b'"messages":'])
def test_a_cut_off_line_is_named_and_every_other_is_kept(tmp_path, broken, cut_after):
    lines = jsonl(numbered(3)).splitlines()
    lines[broken] = lines[broken].partition(cut_after)[0] + cut_after
    batch = read_bytes(tmp_path, b"\n".join(lines))
    assert [record.id for record in batch.records] == [f"msg_{number}" for number in range(3) if number != broken]
    assert faults(batch) == [(f"log:{broken + 1}", "the JSON is cut off")]


def test_other_lines_among_the_entries_are_named(tmp_path):
    batch = read_bytes(tmp_path, b"[INFO] starting\n" + jsonl([chat(), 7]) + b'{"request": ' + b"[" * 5000 + b"\n")
    assert len(batch.records) == 1
    assert faults(batch) == [
        ("log:1", "the JSON is malformed at character 2 (expecting value)"),
        ("log:3", "this is not a JSON object"),
        ("log:4", "the JSON is nested too deeply"),
    ]


def test_reading_an_array_goes_on_after_a_broken_item(tmp_path):
    text = json.dumps(numbered(3), indent=2).replace('"msg_1"', "msg_1")
    batch = read_bytes(tmp_path, text.encode())
    assert [record.id for record in batch.records] == ["msg_0", "msg_2"]
    assert [where for where, _ in faults(batch)] == [f"log:{(len(text.splitlines()) - 2) // 3 + 2}"]


@pytest.mark.parametrize("layout", [jsonl, SAVED["array"], SAVED["indented array"]])
@pytest.mark.parametrize("size", [1, 7, 500])
def test_documents_may_span_chunks(layout, size):
    content = layout(sample())
    chunks = [content[:2000], *(content[at : at + size] for at in range(2000, len(content), size))]
    assert [json.loads(document) for _, document in documents.split(iter(chunks), "")] == sample()


@pytest.mark.parametrize("layout", [jsonl, SAVED["indented array"]])
@pytest.mark.parametrize(("name", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_a_cut_off_archive_keeps_what_came_before(tmp_path, name, compress, layout):
    content = compress(layout(numbered(2000)))
    batch = read_bytes(tmp_path, content[: len(content) * 3 // 4])
    assert 500 < len(batch.records) < 2000
    assert batch.records == read(*numbered(len(batch.records))).records
    assert faults(batch)[-1][1] == f"the {name} file is cut off here"


@pytest.mark.parametrize("layout", [jsonl, SAVED["indented array"]])
def test_a_document_over_the_limit_is_refused(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 2**20)
    batch = read_bytes(tmp_path, layout([chat(), messages(system="x" * 2**23)]))
    assert len(batch.records) == 1
    assert "over the limit" in faults(batch)[-1][1]


def test_unrelated_files_are_skipped_in_a_folder_and_reported_when_named(tmp_path):
    read_log(tmp_path, sample(), "deep/er/log.txt")
    others = {
        "notes.md": b"# {notes}",
        "package.json": b'{\n "name": "x"\n}',
        "tsconfig.json": b'{\n "strict": true, // why\n}',
        "photo.png": bytes(range(256)),
        "empty": b"",
    }
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    in_folder, named = read_files(tmp_path), read_files(tmp_path / "notes.md", tmp_path / "deep")
    assert (len(in_folder.records), in_folder.rejected, in_folder.skipped_files) == (5, [], 5)
    assert (len(named.records), [where for where, _ in faults(named)]) == (5, ["notes.md"])


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("missing", "No such file or directory.*give a log file"),
        ("empty", "the folder is empty; name one"),
        ("cut.jsonl", "cut.jsonl:1: the JSON is cut off"),
        ("blank.jsonl", "the file is empty"),
        ("other", "no file in the folder is a log"),
        ("other/table.csv", "this is not a log that toolpin can read; give it JSON"),
    ],
)
def test_nothing_to_read_gets_one_sentence(tmp_path, name, sentence):
    for folder in ("empty", "other"):
        (tmp_path / folder).mkdir()
    (tmp_path / "other/table.csv").write_text("a,b\n")
    (tmp_path / "blank.jsonl").touch()
    (tmp_path / "cut.jsonl").write_bytes(jsonl([chat()])[:-30])
    with pytest.raises(UserError, match=sentence):
        read_files(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"resourceSpans": [],}', "malformed at character 2[12] .a trailing comma"),
        (' {"resourceSpans": [],}\n', "a trailing comma"),
        ('{\n "resourceSpans": [\n  {"scopeSpans": [{},]}\n ]\n}', "of its line 3 .a trailing comma"),
        ('{"resourceSpans": [{"a": ",]" "b": 1}]}', "expecting ',' delimiter"),
        ('{"resourceSpans": [{"scopeSpans": [{"na', "cut off"),
    ],
)
def test_a_damaged_log_is_not_taken_for_an_unrelated_file(tmp_path, content, cause):
    (tmp_path / "trace.json").write_text(content)
    for path in (tmp_path, tmp_path / "trace.json"):
        with pytest.raises(UserError, match=f"trace.json:1: .*{cause}"):
            read_files(path)
    read_log(tmp_path, sample(), "log.jsonl")
    batch = read_files(tmp_path)
    assert (len(batch.records), [where for where, _ in faults(batch)], batch.skipped_files) == (5, ["trace.json:1"], 0)


def test_batches_are_bounded_and_fill_across_files(tmp_path):
    for name in "abc":
        (tmp_path / name).write_bytes(jsonl(numbered(BATCH_SIZE // 2)))
    progress = []
    batches = read_paths([str(tmp_path)], ReadOptions(), lambda done, total: progress.append((done, total)))
    assert [len(batch.records) for batch in batches] == [BATCH_SIZE, BATCH_SIZE // 2]
    total = 3 * (tmp_path / "a").stat().st_size
    assert (progress == sorted(progress), progress[-1]) == (True, (total, total))


LISTED = [{"name": name, "description": "d", "inputSchema": {"type": "object"}} for name in ("a", "b")]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"tools": LISTED}, indent=2).encode(),
        json.dumps(LISTED).encode(),
        jsonl({"jsonrpc": "2.0", "result": page} for page in ({}, {"tools": LISTED[:1]}, {"tools": LISTED[1:]})),
    ],
)
def test_a_listing_in_each_of_its_forms(tmp_path, content):
    (tmp_path / "tools.json").write_bytes(content)
    batch = read_listing("crm", tmp_path / "tools.json")
    assert batch == listing_batch("crm", LISTED)
    assert [(e.server, e.member) for e in batch.catalogs[batch.listings[0].catalog].entries] == [
        ("crm", "a"),
        ("crm", "b"),
    ]
    assert len(batch.definitions) == 2


@pytest.mark.parametrize("content", [None, b"", b'{"mcpServers": {}}', b'{"tools": [', b'{"tools": [{}]}'])
def test_a_bad_listing_gets_one_sentence(tmp_path, content):
    if content is not None:
        (tmp_path / "tools.json").write_bytes(content)
    with pytest.raises(UserError, match=r"tools/list|has no name"):
        read_listing("crm", tmp_path / "tools.json")
