"""Wire fixtures that the collector and both exporters must all turn into the same records.

Each file in `fixtures/` has a `path`, a `request` and a `status`, then a `response` or the `events` of a stream, and
the `record` to expect. They are generated from the providers' documented shapes. Content and secrets read SECRET-7f3a.
"""

import json
from pathlib import Path

import msgspec

from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.options import ReadOptions

SECRET = "SECRET-7f3a"
_FOLDER = Path(__file__).parent
FIXTURES = {path.stem: json.loads(path.read_text()) for path in sorted((_FOLDER / "fixtures").glob("*.json"))}
ERROR_PATTERNS = json.loads((_FOLDER / "error_patterns.json").read_text())
BRIDGES = json.loads((_FOLDER / "bridges.json").read_text())
_OF_THE_SENDER = ("agent", "naming", "source", "framework", "start", "latency", "ttft", "step")


def whole_line(fixture):
    """The exchange as a logging proxy would write it, with nothing cut."""
    answer = {"response_sse": fixture["events"]} if "events" in fixture else {"response": fixture["response"]}
    return {"request": fixture["request"], "status": fixture["status"], **answer}


def record_of(line):
    """What the collector makes of one line of the exchange log, less all that depends on who sent it and when."""
    body = line if isinstance(line, bytes) else json.dumps(line).encode()
    batch = read_body(body, ReadOptions())
    assert batch.rejected == []
    (record,) = json.loads(msgspec.json.encode(batch.records))
    for key in _OF_THE_SENDER:
        record.pop(key, None)
    if record["id"].encode() not in body:
        del record["id"]  # a hash of the line
    for search in record.get("searches", ()):
        search.pop("seconds", None)
    for key in {"catalog", "supplied"} & record.keys():
        # An exporter sends the definition of a found tool once, and its name alone after that.
        sent_before = record.get("loaded", ()) if key == "supplied" else ()
        entries = batch.catalogs[record[key]].entries
        record[key] = [_tool(entry, batch) for entry in entries if entry.name not in sent_before]
    return record


def _tool(entry, batch):
    tool = msgspec.to_builtins(entry)
    if definition := batch.definitions.get(tool.pop("definition", None)):
        parts = {"parameters": definition.parameters, "examples": definition.examples}
        tool |= {key: json.loads(text) for key, text in parts.items() if text}
        tool |= {"description": definition.description} if definition.description else {}
    return tool
