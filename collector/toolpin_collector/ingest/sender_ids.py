"""Giving the lists and definitions in a batch of records the ids that follow from their content.

Two senders can choose one id for different things. A sender's id for a list stays usable, as its own digest. So
what has an id of the sender's choosing must come with something that says whose it is.
"""

import msgspec
from msgspec.structs import replace

from toolpin_collector.batch import ANY_AGENT, Batch
from toolpin_collector.readers.digests import CONTENT_ID, EXPORTERS_NAME
from toolpin_collector.records import Catalog, Definition, Listing, content_id


def use_content_ids(batch: Batch) -> None:
    definitions = {sent: replace(each, id=_definition_id(each)) for sent, each in batch.definitions.items()}
    named = {entry.definition for catalog in batch.catalogs.values() for entry in catalog.entries}
    ahead = {}  # of their lists, which will name them by the ids that they came with
    for sent, each in batch.definitions.items():
        if sent in named:
            continue
        if CONTENT_ID.fullmatch(sent):
            ahead[sent] = each
        else:
            batch.reject(f"definition {sent}", "its id is the sender's own, so send it with a catalog that names it")
    batch.definitions = ahead | {each.id: each for sent, each in definitions.items() if sent in named}

    catalogs = {sent: _by_content(catalog, definitions) for sent, catalog in batch.catalogs.items()}
    batch.catalogs = {catalog.id: catalog for catalog in catalogs.values()}
    if renamed := {sent: catalog.id for sent, catalog in catalogs.items() if sent != catalog.id}:
        _rename_catalogs(batch, renamed)


def _definition_id(definition: Definition) -> str:
    written = (text and msgspec.json.decode(text) for text in (definition.parameters, definition.examples))
    return Definition.of(definition.name, definition.description, *written).id


def _by_content(catalog: Catalog, definitions: dict[str, Definition]) -> Catalog:
    if not catalog.entries and catalog.total is not None:
        # It only counts tools.
        return catalog if CONTENT_ID.fullmatch(catalog.id) else replace(catalog, id=content_id(catalog))
    entries = [
        replace(entry, definition=definitions[entry.definition].id) if entry.definition in definitions else entry
        for entry in catalog.entries
    ]
    plain = Catalog.of(entries, catalog.partial)
    whole = replace(catalog, id=plain.id, entries=entries)
    return whole if whole == plain else replace(whole, id=content_id(whole))


def _rename_catalogs(batch: Batch, renamed: dict[str, str]) -> None:
    used = {*batch.digests.values(), *(each.catalog for each in batch.listings)}
    batch.digests = {key: renamed.get(sent, sent) for key, sent in batch.digests.items()}
    for record in batch.records:
        for name in renamed.keys() & {record.catalog, record.supplied}:
            batch.digests[record.agent, name] = renamed[name]
            used.add(name)
        record.catalog = renamed.get(record.catalog or "", record.catalog)
        record.supplied = renamed.get(record.supplied or "", record.supplied)
    batch.listings = [Listing(each.server, renamed.get(each.catalog, each.catalog)) for each in batch.listings]
    for name, catalog in renamed.items():
        if EXPORTERS_NAME.fullmatch(name) or (name not in used and CONTENT_ID.fullmatch(name)):
            batch.digests[ANY_AGENT, name] = catalog
        elif name not in used:
            batch.reject(
                f"catalog {name}", "its id is the sender's own, so send it with a record or digest that names it"
            )
