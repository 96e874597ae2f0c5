"""One session as plain tables, read by itself."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from toolpin_analysis.link import link
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.plain_tables import Estimated, traffic_tables
from toolpin_collector.rows import id_hash, shown_id
from toolpin_collector.store.reading import Reader

Row = dict[str, Any]


@dataclass(frozen=True)
class Session:
    """Its rows have the columns of the plain tables."""

    totals: Row
    requests: list[Row]
    calls: list[Row]
    searches: list[Row]


def keys_for(given: str) -> list[int]:
    """`given` is the sender's own name for a session, or the id that toolpin shows."""
    shown = [int(given, 16) - 2**63] if re.fullmatch("[0-9a-f]{16}", given) else []
    return [*shown, id_hash(given)]


def sessions_with(reader: Reader, policy: Policy, key: int) -> list[Session]:
    """Several agents can share a session's name. The runs of its subagents come last."""
    found = []
    for traffic in reader.session(key):
        evidence = link(traffic, policy.models)
        chosen = (evidence.sessions.key == key) | (evidence.sessions.works_for == key)
        for session in np.flatnonzero(chosen):
            alone = evidence.select(np.arange(len(chosen)) == session) if len(chosen) > 1 else evidence
            tables = traffic_tables(Estimated.of(alone, policy.for_agent(traffic.agent)))
            rows = {name: table.to_pylist() for name, table in tables.items()}
            found.append(Session(rows["sessions"][0], rows["requests"], rows["calls"], rows["searches"]))
    return sorted(found, key=lambda each: (each.totals["session"] != shown_id(key), each.totals["agent"]))
