"""Telling new requests from copies of stored ones, and copies that add something from exact repeats."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from toolpin_collector.store.arrow import as_table, fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.known import HashSet
from toolpin_collector.store.reused_ids import COLUMNS, reused_ids


class Sightings(NamedTuple):
    """By row."""

    is_first: list[bool]  # of its request
    differs: list[bool]  # from every row before it


def sort_out(connection: Connection, rows: pa.Table, known: HashSet, before_reading: Callable[[], None]) -> Sightings:
    """`known` has the ids of the stored requests, and gains these. The store is read only if one of them is known."""
    ids, request_ids, digests = (rows[name].to_pylist() for name in ("id", "request_id", "digest"))
    incoming = {*ids, *request_ids} - {None}
    seen_ids, seen_digests = known.among(incoming), set()
    known.update(incoming - seen_ids)
    if seen_ids:
        before_reading()
        seen_digests = _stored_digests(connection, rows)
    is_first, differs = [], []
    for row_id, request_id, digest in zip(ids, request_ids, digests, strict=True):
        is_first.append(row_id not in seen_ids and request_id not in seen_ids)
        differs.append(digest not in seen_digests)
        seen_ids.update((row_id, row_id if request_id is None else request_id))
        seen_digests.add(digest)
    if any(differ and not first for differ, first in zip(differs, is_first, strict=True)):
        reused = _reused(connection, rows)
        sightings = zip(ids, is_first, differs, strict=True)
        is_first = [first or (differ and key in reused) for key, first, differ in sightings]
    return Sightings(is_first, differs)


def _reused(connection: Connection, rows: pa.Table) -> set[int]:
    both = f"(SELECT {', '.join(COLUMNS)} FROM records SEMI JOIN incoming USING (id) UNION ALL FROM incoming)"
    with as_table(connection, "incoming", rows.select(COLUMNS)):
        return set(fetch(connection, reused_ids(both))["id"].to_pylist())


def _stored_digests(connection: Connection, rows: pa.Table) -> set[int]:
    with as_table(connection, "incoming", rows.select(["digest"])):
        stored = fetch(connection, "SELECT digest FROM records SEMI JOIN incoming USING (digest)")
    return set(stored["digest"].to_pylist())
