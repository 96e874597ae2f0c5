"""Stored results, reports and history take the shape in which each cohort has its own advice.

The first release had no cohorts, kept a config as one snippet, and named some coding agents `default`.
"""

import json
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from alembic import op
from sqlalchemy import text

revision = "0008"
down_revision = "0007"

_Json = dict[str, Any]
_PROOF = ("experiments", "verification", "changes")


def upgrade() -> None:
    latest: list[_Json] = []
    for result in _rewritten("result"):
        latest = result["agents"]
        _by_cohort(latest)
    for report in _rewritten("report"):
        _by_cohort(report["agents"])
    renamed = _first_names(latest)
    leads = {agent["agent"]: agent["cohorts"][0] for agent in latest}
    for entry in _rewritten("history"):
        for old in entry.keys() & renamed.keys():
            entry.setdefault(renamed[old], entry.pop(old))
        # A summary did not name its cohort. It was the lead's, which is most likely the lead still.
        for agent in entry.keys() & leads.keys():
            entry[agent] = {key: leads[agent].get(key) for key in ("model", "environment")} | entry[agent]


def _rewritten(kind: str) -> Iterator[_Json]:
    """Each document of that kind, which is stored again once the caller has changed it."""
    store, chosen = op.get_bind(), "kind = :kind AND name = :name"
    for name in store.execute(text("SELECT name FROM documents WHERE kind = :kind"), {"kind": kind}).scalars().all():
        values = {"kind": kind, "name": name}
        body = store.execute(text(f"SELECT body FROM documents WHERE {chosen}"), values).scalar_one()
        try:
            document = json.loads(zlib.decompress(body))
        except (ValueError, zlib.error):  # a damaged one stays as it is, and must not lock away the rest of the store
            continue
        yield document
        body = zlib.compress(json.dumps(document).encode())
        store.execute(text(f"UPDATE documents SET body = :body WHERE {chosen}"), {**values, "body": body})


def _by_cohort(agents: list[_Json]) -> None:
    for agent in agents:
        for entry in (agent, *agent.get("cohorts", [])):
            for config in entry.get("configs", []):
                if config["snippet"] and not config.get("files"):
                    config["files"] = [{"path": None, "language": config["language"], "text": config["snippet"]}]
        cohorts = agent["cohorts"] = agent.get("cohorts") or [{**agent, "aliases": [], "shared": None, "cohorts": []}]
        # These were shown with the lead. Outcomes of several cohorts cannot be told apart, so they stay the agent's.
        for key in _PROOF if cohorts[1:] else (*_PROOF, "success"):
            if agent.get(key) and not cohorts[0].get(key):
                cohorts[0][key] = agent[key]
        holder = (agent.get("shared") or {}).get("advised")
        for cohort in cohorts:
            cohort["follows"] = None if holder == agent["agent"] else holder


def _first_names(agents: list[_Json]) -> dict[str, str]:
    """By the name that the first release gave it, each agent that alone answers to that name."""
    answering = Counter(name for agent in agents for name in (agent["agent"], *agent.get("aliases", [])))
    return {
        alias: agent["agent"]
        for agent in agents
        for alias in agent.get("aliases", [])
        if alias.partition("/")[0] == "default" and answering[alias] == 1
    }
