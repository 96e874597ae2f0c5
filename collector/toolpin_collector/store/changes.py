"""What is remembered of each agent's changes."""

import zlib
from collections.abc import Mapping

from sqlalchemy import insert, select

from toolpin_collector.store.connections import Database
from toolpin_collector.store.failures import recovering
from toolpin_collector.store.replacing import Replacing
from toolpin_collector.store.sql_tables import CHANGES


class StoredChanges:
    def __init__(self, database: Database) -> None:
        self._database, self._replacing = database, Replacing(database, CHANGES)

    def all(self) -> dict[str, bytes]:
        with recovering(self._database), self._database.statements() as connection:
            rows = connection.execute(select(CHANGES.c.agent, CHANGES.c.body)).all()
        return {agent: zlib.decompress(body) for agent, body in rows}

    def replace(self, bodies: Mapping[str, bytes | None]) -> None:
        """Writes them in one transaction. A body of None deletes."""
        rows = [{"agent": agent, "body": zlib.compress(body, level=3)} for agent, body in bodies.items() if body]
        with self._replacing.without(CHANGES.c.agent.in_(list(bodies))) as connection:
            if rows:
                connection.execute(insert(CHANGES).values(rows))
