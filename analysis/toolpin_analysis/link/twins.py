"""Matching two sources' copies of a request when one of them lacks the provider's id.

A span may have no response id, and a gateway may make one up. Both copies still have the same token counts and
nearly the same times.
"""

from collections import defaultdict
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Flags
from toolpin_analysis.platforms.sources import REWRITES_IDS

_SLACKS = (0.1, 5.0)  # seconds between two copies: those of one process, then those of two clocks


def under_provider_ids(rows: pa.Table) -> pa.Table:
    sources = columns.distinct(rows["source"])
    if len(sources) < 2 or not (doubtful := _in_doubt(rows)).any():
        return rows
    own, other_id = columns.ids(rows["id"]), columns.ids(rows["request_id"])
    source, start = columns.indexes(rows["source"], sources), columns.floats(rows["start"])
    prompt = np.nansum([columns.floats(rows[part]) for part in ("uncached", "cache_read", "cache_write")], axis=0)
    output = columns.floats(rows["output"])
    usable = columns.flags(pc.equal(rows["kind"], "request")) & (output > 0)
    # A framework may take long to prepare a call, and a logger may give no latency, so either end can match.
    ends = (start, start + columns.floats(rows["latency"]))
    for each, slack, time in product(np.unique(source[doubtful]), _SLACKS, ends):
        ours = source == each
        joined = np.isin(own, own[~ours]) | np.isin(other_id, own[~ours])
        unmatched = ~doubtful & ~np.isin(own, np.append(own[ours], other_id[ours]))
        places = np.flatnonzero(usable & ~np.isnan(time) & np.where(ours, doubtful & ~joined, unmatched))
        sides: dict[tuple[float, float], tuple[dict[int, float], dict[int, float]]] = defaultdict(lambda: ({}, {}))
        for at in places[np.lexsort((own[places], time[places]))].tolist():
            sides[prompt[at], output[at]][bool(ours[at])].setdefault(int(own[at]), time[at])
        renamed = {old: new for theirs, mine in sides.values() for old, new in _paired(mine, theirs, slack)}
        own[ours] = [renamed.get(key, key) for key in own[ours].tolist()]
    return rows.set_column(rows.schema.get_field_index("id"), rows.schema.field("id"), pa.array(own))


def _in_doubt(rows: pa.Table) -> Flags:
    gateway, api = REWRITES_IDS

    def has(column: str, value: str) -> Flags:
        return columns.flags(pc.equal(rows[column], value))

    # Only an id that the gateway wrapped, and so logged in two forms, is rewritten on its way out.
    rewritten = has("source", gateway) & has("api", api) & columns.flags(rows["request_id"].is_valid())
    made_up = has("framework", gateway) & columns.flags(rows["span"].is_valid())
    return has("kind", "request") & (columns.flags(pc.equal(rows["id"], rows["span"])) | rewritten | made_up)


def _paired(left: dict[int, float], right: dict[int, float], slack: float) -> list[tuple[int, int]]:
    """Both hold times by id, earliest first."""
    pairs, waiting = [], list(right.items())[::-1]
    for own, start in left.items():
        while waiting and waiting[-1][1] < start - slack:
            waiting.pop()
        if waiting and waiting[-1][1] <= start + slack:
            pairs.append((own, waiting.pop()[0]))
    return pairs
