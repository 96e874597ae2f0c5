"""Deleting and renaming agents."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.ownership import CONTESTED
from toolpin_collector.store.projects import under_project_names

_NAMED = "digest IN (SELECT digest FROM traffic WHERE agent IN (SELECT unnest($agents)))"
# Copies of the agent's requests under other names go too, or they would come back as those agents' traffic.
_OWNED = f"id IN (SELECT id FROM ({CONTESTED}) WHERE owner IN (SELECT unnest($agents)))"


def delete_agents(connection: Connection, agents: list[str]) -> None:
    with _as_results_name_them(connection):
        fetch(connection, f"DELETE FROM records WHERE {_NAMED} OR {_OWNED}", agents=agents)


def rename_agent(connection: Connection, agent: str, to: str) -> None:
    """Each row keeps its digest, so a log that is imported again adds nothing under the old name."""
    with _as_results_name_them(connection):
        fetch(connection, f"UPDATE records SET agent = $to WHERE {_NAMED}", agents=[agent], to=to)


def stored_agents(connection: Connection) -> list[str]:
    with _as_results_name_them(connection):
        return list(fetch(connection, "SELECT DISTINCT agent FROM traffic ORDER BY agent")["agent"].to_pylist())


@contextmanager
def _as_results_name_them(connection: Connection) -> Iterator[None]:
    """After a failure, the rollback drops the views."""
    fetch(connection, "CREATE TEMP VIEW stored_traffic AS FROM records")
    with under_project_names(connection):
        yield
    fetch(connection, "DROP VIEW traffic; DROP VIEW stored_traffic")
