"""The body of `POST /v1/records`: a batch that was read elsewhere, and so is checked again item by item."""

from collections.abc import Iterable, Iterator
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from toolpin_collector.batch import Batch
from toolpin_collector.ingest.limits import MAX_BODY_RECORDS, Refusal, too_heavy
from toolpin_collector.ingest.sender_ids import use_content_ids
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.weight import is_heavy
from toolpin_collector.records import MAX_DEFERRED_TOOLS, MAX_NAME_LENGTH, Catalog, Definition, Id, Listing, Record

_Item = TypeVar("_Item")
_Items = Annotated[list[Raw], Meta(max_length=MAX_BODY_RECORDS)]


class Digest(Struct):
    """An agent's own name for a catalog, which later records may use. With an empty `agent`, any agent may."""

    agent: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
    name: Id
    catalog: Id


class RecordsBody(Struct, omit_defaults=True):
    records: list[Record] = []
    catalogs: list[Catalog] = []
    definitions: list[Definition] = []
    listings: list[Listing] = []
    digests: list[Digest] = []


class _Unchecked(Struct, forbid_unknown_fields=True):
    records: _Items = []
    catalogs: _Items = []
    definitions: _Items = []
    listings: _Items = []
    digests: _Items = []


def read_records(body: bytes, options: ReadOptions) -> Batch:
    if is_heavy(memoryview(body)):
        raise too_heavy("This batch of records")
    try:
        sent = msgspec.json.decode(body, type=_Unchecked)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(400, f"The body is not a batch of records: {error}.") from None
    batch = Batch()
    batch.records = list(_checked(sent.records, Record, "records", batch))
    batch.catalogs = {item.id: item for item in _checked(sent.catalogs, Catalog, "catalogs", batch)}
    batch.definitions = {item.id: item for item in _checked(sent.definitions, Definition, "definitions", batch)}
    batch.listings = list(_checked(sent.listings, Listing, "listings", batch))
    batch.digests = {(each.agent, each.name): each.catalog for each in _checked(sent.digests, Digest, "digests", batch)}
    use_content_ids(batch)
    if not options.keep_queries:
        _drop_queries(batch.records)
    return batch


def _checked(items: list[Raw], shape: type[_Item], field: str, batch: Batch) -> Iterator[_Item]:
    decoder = msgspec.json.Decoder(shape)
    for position, raw in enumerate(items):
        try:
            item = decoder.decode(raw)
            _check_content(item)
        except (ValueError, msgspec.DecodeError) as error:
            batch.reject(f"{field}[{position}]", str(error))
        except RecursionError:
            batch.reject(f"{field}[{position}]", "it is past the limit on nesting")
        else:
            yield item


def _check_content(item: object) -> None:
    if isinstance(item, Definition):
        for text in (item.parameters, item.examples):
            if text is not None:
                msgspec.json.decode(text)
    if isinstance(item, Catalog) and sum(bool(entry.deferred) for entry in item.entries) > MAX_DEFERRED_TOOLS:
        raise ValueError(f"it is past the limit of {MAX_DEFERRED_TOOLS:,} deferred tools")


def _drop_queries(records: Iterable[Record]) -> None:
    for record in records:
        for search in record.searches:
            search.query = None
        for result in record.tool_results:
            result.query = None
