"""Telling apart requests that share an id. Some relays give every response the same one, and short ones collide."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Flags, Floats, Ints
from toolpin_analysis.platforms import client_of

_SLACK = 2.0  # seconds between the starts of two copies of one request


def with_own_ids(rows: pa.Table) -> pa.Table:
    """Where an id is shown to be reused, its rows are copies only if they agree in prompt and start."""
    own = columns.ids(rows["id"])
    first = columns.lookup(own, own)
    places = np.flatnonzero((np.bincount(first)[first] > 1) & columns.flags(pc.equal(rows["kind"], "request")))
    if not len(places):
        return rows
    parts = ("uncached", "cache_read", "cache_write")
    shared = rows.select(["id", "digest", "source", "host", "session", "start", *parts]).take(places)
    prompt = np.nansum([columns.floats(shared[part]) for part in parts], axis=0)
    reused = _reused(shared, prompt)
    if not reused.any():
        return rows
    own[places[reused]] = _regrouped(shared.filter(reused), prompt[reused])
    return rows.set_column(rows.schema.get_field_index("id"), rows.schema.field("id"), pa.array(own))


def _reused(rows: pa.Table, prompt: Floats) -> Flags:
    """One source shows an id with two of these changed: prompt, start and session. A copy can differ in any one."""
    own, session, start = columns.ids(rows["id"]), columns.ids(rows["session"]), columns.floats(rows["start"])
    source, hosts = columns.indexes(rows["source"], columns.distinct(rows["source"])), columns.distinct(rows["host"])
    group = columns.lookup(own ^ source, own ^ source)

    def spread(values: Floats) -> Floats:
        low, high = np.full(len(own), np.nan), np.full(len(own), np.nan)
        np.fmin.at(low, group, values)
        np.fmax.at(high, group, values)
        spreads: Floats = (high - low)[group]
        return spreads

    prompts, starts = spread(np.where(prompt > 0, prompt, np.nan)) > 0, spread(start) > _SLACK
    sessions = spread(np.where(session == columns.NO_ID, np.nan, session)) > 0
    # A coding client copies earlier responses into a forked session, and may date them anew.
    forks = np.array([client_of(host).coding for host in hosts])[columns.indexes(rows["host"], hosts)]
    return np.isin(own, own[prompts & (starts | sessions) | starts & sessions & ~forks])


def _regrouped(rows: pa.Table, prompt: Floats) -> Ints:
    own, session, digest = (columns.ids(rows[name]) for name in ("id", "session", "digest"))
    start, source = columns.floats(rows["start"]), columns.indexes(rows["source"], columns.distinct(rows["source"]))
    order = np.lexsort((digest, session, start, prompt, own))

    def changes(values: Ints | Floats) -> Flags:
        changed: Flags = values[order][1:] != values[order][:-1]
        return changed

    side_by_side = changes(session) & changes(start) & ~changes(source)
    opens = np.append(True, changes(own) | changes(prompt) | (np.diff(start[order]) > _SLACK) | side_by_side)
    ids = np.empty_like(own)
    ids[order] = digest[order][opens][np.cumsum(opens) - 1]
    return ids
