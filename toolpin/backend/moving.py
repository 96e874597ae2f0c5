"""Renaming or deleting agents with all that is kept of them, in one commit.

A crash between two commits would leave an agent's savings under both names, or its experiments under neither.
"""

from collections.abc import Collection
from typing import NamedTuple

from toolpin.backend.history import History
from toolpin.rollouts.ledger import Ledger
from toolpin.run.journals import Journals
from toolpin_collector.store.writing import Writer


class Mover(NamedTuple):
    writer: Writer
    history: History
    ledger: Ledger
    journals: Journals

    def move(self, agents: list[str], to: str | None) -> None:
        """Gives one agent another name, or with None deletes any number."""
        # Their holders wait for the store, so these locks must be taken before its own.
        with self.journals.lock, self.ledger.lock:
            try:
                if to is None:
                    self.writer.delete_agents(agents, also=lambda: self._move_the_rest(set(agents), None))
                else:
                    self.writer.rename_agent(agents[0], to, also=lambda: self._move_the_rest(agents, to))
            except Exception:
                for held in (self.history, self.journals, self.ledger):
                    held.reload()
                raise

    def _move_the_rest(self, agents: Collection[str], to: str | None) -> None:
        for held in (self.history, self.journals, self.ledger):
            held.move(agents, to)
