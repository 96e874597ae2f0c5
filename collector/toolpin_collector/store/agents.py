"""Deleting and renaming agents."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy
from sqlalchemy import delete, insert, literal, select, text, update

from toolpin_collector.same_project import RENAMED
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.connections import Connection, driver_of
from toolpin_collector.store.ownership import CONTESTED
from toolpin_collector.store.projects import under_project_names
from toolpin_collector.store.sql_tables import DIGESTS, RECORDS
from toolpin_collector.store.unused import forget_catalogs

# By owner, and not by the name that a row was sent under: a copy or an outcome can belong to another agent.
_OWNERS = f"SELECT digest, coalesce(owner, agent) AS owner FROM traffic LEFT JOIN ({CONTESTED}) USING (id)"
_OWNED = text(f"digest IN (SELECT digest FROM ({_OWNERS}) WHERE owner IN :agents)").bindparams(
    sqlalchemy.bindparam("agents", expanding=True, type_=RECORDS.c.agent.type)
)


def delete_agents(connection: sqlalchemy.Connection, agents: list[str]) -> int:
    """Their tool lists and descriptions go too, unless something else has them. Counts the rows that went."""
    owned = _OWNED.bindparams(agents=agents)
    with _as_results_name_them(driver_of(connection)):
        lists = connection.execute(select(RECORDS.c.catalog, RECORDS.c.supplied).where(owned).distinct()).all()
        deleted = connection.execute(delete(RECORDS).where(owned)).rowcount
    connection.execute(delete(DIGESTS).where(DIGESTS.c.agent.in_(agents)))
    forget_catalogs(connection, {key for row in lists for key in row if key})
    return deleted


def rename_agent(connection: sqlalchemy.Connection, agent: str, to: str) -> None:
    """Each row keeps its digest, so a log that is imported again adds nothing under the old name."""
    with _as_results_name_them(driver_of(connection)):
        renamed = update(RECORDS).where(_OWNED.bindparams(agents=[agent]))
        connection.execute(renamed.values(agent=to, place=RECORDS.c.place + f"/{RENAMED}"))
    # Its sender takes the new name, and need not send its tool lists again.
    taken = select(DIGESTS.c.name).where(DIGESTS.c.agent == to)
    digests = select(literal(to), DIGESTS.c.name, DIGESTS.c.catalog, DIGESTS.c.imported).where(DIGESTS.c.agent == agent)
    connection.execute(insert(DIGESTS).from_select(DIGESTS.c.keys(), digests.where(DIGESTS.c.name.not_in(taken))))


def stored_agents(connection: Connection) -> list[str]:
    with _as_results_name_them(connection):
        return list(fetch(connection, f"SELECT DISTINCT owner FROM ({_OWNERS}) ORDER BY owner")["owner"].to_pylist())


@contextmanager
def _as_results_name_them(connection: Connection) -> Iterator[None]:
    fetch(connection, "CREATE TEMP VIEW stored_traffic AS FROM records")
    with under_project_names(connection):
        yield
