"""Deleting and renaming agents."""

from collections.abc import Iterator
from contextlib import contextmanager

from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection
from toolpin_collector.store.ownership import CONTESTED
from toolpin_collector.store.projects import under_project_names

# By owner, and not by the name that a row was sent under: a copy or an outcome can belong to another agent.
_OWNERS = f"SELECT digest, coalesce(owner, agent) AS owner FROM traffic LEFT JOIN ({CONTESTED}) USING (id)"
_OWNED = f"digest IN (SELECT digest FROM ({_OWNERS}) WHERE owner IN (SELECT unnest($agents)))"


def delete_agents(connection: Connection, agents: list[str]) -> int:
    with _as_results_name_them(connection):
        return int(fetch(connection, f"DELETE FROM records WHERE {_OWNED}", agents=agents)[0][0].as_py())


def rename_agent(connection: Connection, agent: str, to: str) -> None:
    """Each row keeps its digest, so a log that is imported again adds nothing under the old name."""
    with _as_results_name_them(connection):
        fetch(connection, f"UPDATE records SET agent = $to WHERE {_OWNED}", agents=[agent], to=to)


def stored_agents(connection: Connection) -> list[str]:
    with _as_results_name_them(connection):
        return list(fetch(connection, f"SELECT DISTINCT owner FROM ({_OWNERS}) ORDER BY owner")["owner"].to_pylist())


@contextmanager
def _as_results_name_them(connection: Connection) -> Iterator[None]:
    fetch(connection, "CREATE TEMP VIEW stored_traffic AS FROM records")
    with under_project_names(connection):
        yield
