"""Deleting and renaming agents."""

from sqlalchemy import Connection

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.ownership import CONTESTED

# Copies of the agent's requests under other names go too, or they would come back as those agents' traffic.
_OWNED = f"""
    WITH traffic AS (FROM records), contested AS ({CONTESTED})
    SELECT id FROM contested WHERE owner IN (SELECT unnest($agents))
"""


def delete_agents(connection: Connection, agents: list[str]) -> None:
    named = "agent IN (SELECT unnest($agents))"
    fetch(connection, f"DELETE FROM records WHERE {named} OR id IN ({_OWNED})", agents=agents)


def rename_agent(connection: Connection, agent: str, to: str) -> None:
    """Each row keeps its digest, so a log that is imported again adds nothing under the old name."""
    fetch(connection, "UPDATE records SET agent = $to WHERE agent = $agent", agent=agent, to=to)


def stored_agents(connection: Connection) -> list[str]:
    return list(fetch(connection, "SELECT DISTINCT agent FROM records ORDER BY agent")["agent"].to_pylist())
