"""Reading the entries of a body that was posted to the server, within its limits."""

from collections.abc import Iterable
from itertools import islice

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.errors import UserError
from toolpin_collector.ingest.limits import MAX_BODY_BYTES, MAX_BODY_RECORDS, MAX_ENTRY_WEIGHT, too_heavy
from toolpin_collector.readers.documents import (
    CHUNK_BYTES,
    OPENING,
    TOO_DENSE,
    Interrupted,
    Located,
    Read,
    read_or_reject,
    split,
)
from toolpin_collector.readers.weight import is_heavy

_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_MAX_ITEMS_AT_ONCE = 400_000


def read_all(body: bytes, read: Read) -> Batch:
    """Reads one document, an array of them or JSON Lines. Raises `UserError` or `Refusal` past a limit."""
    batch = Batch()
    try:
        # Holding the entries of a large body would double it in memory, so that one is split again as it is read.
        is_large = len(body) > MAX_BODY_BYTES
        counted = islice(_split_body(body), MAX_BODY_RECORDS + 1)
        documents = [(where, b"" if is_large else document) for where, document in counted]
    except Interrupted:
        raise too_heavy("An entry") from None
    for where, document in _split_body(body) if is_large else documents:
        if max(len(documents), len(batch.records) + len(batch.rejected) + batch.skipped) > MAX_BODY_RECORDS:
            raise UserError(f"The body has more than {MAX_BODY_RECORDS:,} entries: send them in several requests.")
        read_or_reject(read, document, where, batch)
    return batch


def _split_body(body: bytes) -> Iterable[Located]:
    if (opening := OPENING.match(body)) and opening["array"] and body.count(b",") < _MAX_ITEMS_AT_ONCE:
        try:
            items = _ITEMS.decode(body)
        except (msgspec.DecodeError, RecursionError):
            pass  # the slower way finds the broken item and keeps the others
        else:
            if any(is_heavy(memoryview(item)) for item in items):
                raise Interrupted(TOO_DENSE)
            return ((f"item {number}", bytes(item)) for number, item in enumerate(items, 1))
    return split((body[at : at + CHUNK_BYTES] for at in range(0, len(body), CHUNK_BYTES)), "line ", MAX_ENTRY_WEIGHT)
