"""Merging the copies of one request into one row, whatever order they came in."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from toolpin_analysis.link import columns
from toolpin_analysis.link.reused_ids import with_own_ids
from toolpin_analysis.platforms import client_of
from toolpin_collector.records import Catalog

Row = dict[str, Any]
_PROMPT_PARTS = ("uncached", "cache_read", "cache_write")


def merge_copies(rows: pa.Table, catalogs: Mapping[str, Catalog]) -> pa.Table:
    rows = _under_response_ids(_without_exact_repeats(rows))
    if columns.all_differ(columns.ids(rows["id"])):
        return rows
    rows = with_own_ids(rows)
    ids = columns.ids(rows["id"])
    first = columns.lookup(ids, ids)
    repeated = np.bincount(first)[first] > 1
    flagged = {key for key, catalog in catalogs.items() if any(e.deferred is not None for e in catalog.entries)}
    copies = rows.filter(repeated).sort_by("id").to_pylist()
    merged = [_merge(list(same), flagged) for _, same in groupby(copies, itemgetter("id"))]
    return pa.concat_tables([rows.filter(~repeated), pa.Table.from_pylist(merged, rows.schema)])


def _without_exact_repeats(rows: pa.Table) -> pa.Table:
    """One store holds none, but a record that reached two collectors is in the exports of both."""
    if columns.all_differ(columns.ids(rows["digest"])):
        return rows
    earliest_first = np.argsort(columns.floats(rows["imported"]), kind="stable")
    digest = columns.ids(rows["digest"])[earliest_first]
    kept = columns.lookup(digest, digest) == np.arange(len(digest))
    return rows.take(earliest_first[kept])


def _under_response_ids(rows: pa.Table) -> pa.Table:
    """A source that has only the request id joins the copy that has both ids."""
    own, request = columns.ids(rows["id"]), columns.ids(rows["request_id"])
    both = np.flatnonzero((request != columns.NO_ID) & (request != own))
    both = both[np.argsort(own[both])]
    match = columns.lookup(request[both], own)
    joined = np.where(match >= 0, columns.pick(own[both], match), own)
    return rows.set_column(rows.schema.get_field_index("id"), rows.schema.field("id"), pa.array(joined))


def _merge(copies: list[Row], flagged: set[str]) -> Row:
    # Ranking by source before digest makes every request of a session prefer the same source's session name.
    copies.sort(key=lambda c: (c["catalog"] not in flagged, c["source"], -(c["output"] or 0), c["digest"]))
    merged = _first_known(copies)
    # One source's uncached count may include what another splits out, so the parts come from a single copy.
    fullest = max(copies, key=lambda c: (bool(c["passes"]), sum(c[p] is not None for p in _PROMPT_PARTS), _prompt(c)))
    merged |= {part: fullest[part] for part in _PROMPT_PARTS}
    merged["passes"] = max((c["passes"] or [] for c in copies), key=len)
    for field in ("output", "latency"):  # both grow while a response is still being logged
        merged[field] = max((c[field] for c in copies if c[field] is not None), default=None)
    merged["imported"] = min(c["imported"] for c in copies)
    for flag in ("inherits", "warms_cache"):
        merged[flag] = any(c[flag] for c in copies)
    merged["host"] = next((c["host"] for c in copies if client_of(c["host"]).coding), merged["host"])
    if own := [c for c in copies if client_of(c["host"]).coding]:
        # The client knows which tools are its own, and its servers by the names that their settings need.
        merged["supplied"] = _first_known(own)["supplied"]
    for field in ("loaded", "forced"):
        merged[field] = sorted({name for c in copies for name in c[field] or ()})
    with_reply = [c for c in copies if "calls_unlogged" not in c["gaps"]]  # a copy without it fills no other's gap
    merged["gaps"] = sorted(set.intersection(*(set(c["gaps"]) for c in with_reply or copies)))
    for field in ("calls", "searches", "outcomes"):
        merged[field] = _unite([c[field] for c in copies])
    return merged


def _prompt(copy: Row) -> int:
    return sum(copy[part] or 0 for part in _PROMPT_PARTS)


def _first_known(copies: list[Row]) -> Row:
    return {field: next((c[field] for c in copies if c[field] is not None), None) for field in copies[0]}


def _knows_less(item: Row) -> tuple[bool, bool]:
    """One copy of a call may have only the name of the bridge that ran it."""
    return item["via"] in (None, item.get("name")), not item.get("server_side")


def _unite(lists: list[list[Row]]) -> list[Row]:
    """Items with one id merge. One without an id counts only as far as its copy has more of that name."""
    by_id: dict[int, list[Row]] = {}
    for item in (item for items in lists for item in items if item["id"] is not None):
        by_id.setdefault(item["id"], []).append(item)
    united = [_first_known(sorted(same, key=_knows_less)) for same in by_id.values()]
    for items in lists:
        surplus = Counter(item.get("name") for item in items) - Counter(item.get("name") for item in united)
        for item in items:
            if item["id"] is None and surplus[item.get("name")] > 0:
                surplus[item.get("name")] -= 1
                united.append(item)
    return united
