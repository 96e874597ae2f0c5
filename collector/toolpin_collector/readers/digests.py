"""A sender's own name for a tool list, which lets its later lines leave the list out."""

import hashlib
import re

import msgspec

from toolpin_collector.batch import ANY_AGENT, Batch
from toolpin_collector.readers.values import parse_raw

PREFIX = "x"  # no id that toolpin makes starts with it
CONTENT_ID = re.compile(r"[0-9a-f]{16}")
EXPORTERS_NAME = re.compile(rf"{PREFIX}[0-9a-f]{{32}}")


def note_digest(batch: Batch, agent: str, name: str, catalog: str, tools: msgspec.Raw) -> None:
    """A name holds for one agent, unless it is provably the list's own hash.

    An exporter sends a list once for all the agents of its process, under such a hash.
    """
    if batch.catalog_named(agent, name) != catalog:
        batch.digests[ANY_AGENT if _is_hash_of(name, tools) else agent, name] = catalog


def _is_hash_of(name: str, tools: msgspec.Raw) -> bool:
    if not EXPORTERS_NAME.fullmatch(name):
        return False
    # A log shipper may have spaced or escaped the line anew.
    return name == _name_of(bytes(tools)) or name == _name_of(msgspec.json.encode(parse_raw(tools)))


def _name_of(tools: bytes) -> str:
    return PREFIX + hashlib.sha256(tools).hexdigest()[:32]
