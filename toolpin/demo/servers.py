"""Made-up MCP servers, whose tools are written out from a short description of each kind of record."""

import csv
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from toolpin.demo.toolset import Tool


class Record(NamedTuple):
    server: str
    noun: str
    meaning: str
    verbs: str
    fields: str


_TABLE = files(__package__).joinpath("records.csv").read_text(encoding="utf-8")
_RECORDS = [Record(**row) for row in csv.DictReader(_TABLE.splitlines())]
SERVERS = list(dict.fromkeys(record.server for record in _RECORDS))

_VERBS = {
    "get": "Fetch one {noun} by its id: {meaning}.",
    "list": "List {noun} records, newest first, a page at a time. Each is {meaning}.",
    "search": "Search by keywords for the best matching {noun}: {meaning}.",
    "query": "Evaluate an expression over a {noun} between two times. A {noun} is {meaning}.",
    "create": "Create a new {noun}, which is {meaning}. Returns the id that it was given.",
    "update": "Change an existing {noun} ({meaning}). Whatever is left out keeps its value.",
    "close": "Mark the {noun} as finished and notify its watchers. This is {meaning}.",
    "cancel": "Stop the {noun} before it completes, if that is still possible. This is {meaning}.",
    "delete": "Permanently remove the {noun} ({meaning}). This cannot be undone, so confirm first.",
    "run": "Execute the {noun}, {meaning}, and wait for the outcome.",
    "export": "Write {noun} data to a downloadable CSV or PDF and return a link. Covers {meaning}.",
}
_OPTIONS: dict[str, Tool] = {
    "workspace": {"type": "string", "description": "The workspace to act in. Defaults to the caller's own."},
    "format": {"type": "string", "enum": ["concise", "detailed"], "description": "How much of the result to return."},
    "timeout_seconds": {"type": "integer", "description": "Give up after this long. Between 1 and 120; 30 by default."},
    "on_behalf_of": {
        "type": "string",
        "description": "The user whose permissions apply and who appears in the audit log.",
    },
    "locale": {"type": "string", "description": "A language tag such as en-GB, used for dates, numbers and labels."},
    "dry_run": {
        "type": "boolean",
        "description": "Check the arguments and report what would happen, without doing it.",
    },
}


def catalog(*servers: str, detail: int = 3, prefixed: bool = True, openai: bool = False) -> list[Tool]:
    """The servers' tools, all loaded, in the provider's shape. `detail`, from 0 to 6, makes the definitions longer."""
    tools = []
    for server in servers:
        for name, description, schema in _definitions(server, detail):
            tool = {"name": f"mcp__{server}__{name}" if prefixed else name, "description": description}
            tools.append(
                {"type": "function", **tool, "parameters": schema} if openai else {**tool, "input_schema": schema}
            )
    return tools


def _definitions(server: str, detail: int) -> Iterator[tuple[str, str, Tool]]:
    for record in (record for record in _RECORDS if record.server == server):
        noun = record.noun.replace("_", " ")
        for verb in record.verbs.split():
            properties = _properties(record, verb, noun) | dict(list(_OPTIONS.items())[:detail])
            schema = {"type": "object", "properties": properties, "required": [next(iter(properties))]}
            yield f"{verb}_{record.noun}", _VERBS[verb].format(noun=noun, meaning=record.meaning), schema


def _properties(record: Record, verb: str, noun: str) -> dict[str, Tool]:
    def fields(wording: str) -> dict[str, Tool]:
        return {name: _text(wording.format(name.replace("_", " "))) for name in record.fields.split()}

    identity = {f"{record.noun}_id": _text(f"The id of the {noun}, as returned by an earlier call.")}
    paging = {"cursor": _text("Continue from this page."), "limit": {"type": "integer", "description": "At most 100."}}
    if verb in ("list", "search", "query", "export"):
        keywords = {"query": _text("Keywords or a quoted phrase.")} if verb == "search" else {}
        return keywords | fields("Keep only results whose {} matches this value.") | paging
    if verb in ("create", "run"):
        return fields(f"The {{}} of the {noun}.")
    return identity | (fields("The new {}.") if verb == "update" else {})


def _text(description: str) -> Tool:
    return {"type": "string", "description": description}
