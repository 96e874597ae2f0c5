"""Matching a request in LiteLLM's log with the copy that its client recorded under another id.

LiteLLM's proxy encrypts the id of a streamed Responses reply after it has logged it. Both copies still have the same
token counts and nearly the same start.
"""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.platforms.sources import REWRITES_IDS

_SLACK = 5.0  # seconds between the client's start and the proxy's, with their clocks' difference
_COUNTS = ("uncached", "output")


def under_client_ids(rows: pa.Table) -> pa.Table:
    proxy, api = REWRITES_IDS
    logged = pc.equal(rows["source"], proxy)
    if not pc.any(logged).as_py() or pc.all(logged).as_py():
        return rows
    table = rows.select(["id", "request_id", "source", "api", "start", *_COUNTS]).append_column("logged", logged)
    table = table.filter((pc.field("api") == api) & pc.field("start").is_valid() & (pc.field("output") > 0))
    copies = table.sort_by([("start", "ascending"), ("id", "ascending")]).to_pylist()
    joined = {copy["id"] for copy in copies if not copy["logged"]}
    joined &= {copy[key] for copy in copies if copy["logged"] for key in ("id", "request_id")}
    sides: dict[tuple[int, ...], tuple[dict[int, float], dict[int, float]]] = defaultdict(lambda: ({}, {}))
    for copy in copies:
        # Only an id that LiteLLM wrapped, and so logged in two forms, is rewritten on its way out.
        if not joined & {copy["id"], copy["request_id"]} and (copy["request_id"] or not copy["logged"]):
            sides[tuple(copy[name] for name in _COUNTS)][copy["logged"]][copy["id"]] = copy["start"]
    renamed = {old: new for clients, proxies in sides.values() for old, new in _paired(proxies, clients)}
    if not renamed:
        return rows
    ids = np.array([renamed.get(each, each) for each in rows["id"].to_pylist()], dtype=np.int64)
    return rows.set_column(rows.schema.get_field_index("id"), rows.schema.field("id"), pa.array(ids))


def _paired(left: dict[int, float], right: dict[int, float]) -> list[tuple[int, int]]:
    """Both hold starts by id, earliest first."""
    pairs, waiting = [], list(right.items())[::-1]
    for own, start in left.items():
        while waiting and waiting[-1][1] < start - _SLACK:
            waiting.pop()
        if waiting and waiting[-1][1] <= start + _SLACK:
            pairs.append((own, waiting.pop()[0]))
    return pairs
