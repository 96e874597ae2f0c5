"""Every agent's journal of changes, as this process knows it and as it is stored."""

import threading
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from toolpin_analysis.model.changes import Bill, Journal

if TYPE_CHECKING:
    from toolpin_collector.store.changes import StoredChanges
from toolpin_collector.store.failures import StoreFailure


class Journals:
    """Any thread may use it. Hold `lock` from reading a journal to saving what was made of it."""

    def __init__(self, stored: "StoredChanges") -> None:
        self._stored = stored
        self.lock = threading.RLock()
        self._unsaved: set[str] = set()

    @cached_property
    def _journals(self) -> dict[str, Journal]:
        return {agent: msgspec.json.decode(body, type=Journal) for agent, body in self._stored.all().items()}

    def all(self) -> dict[str, Journal]:
        """It does not wait for an analysis that is under way."""
        return dict(self._journals)

    def save(self, journals: Mapping[str, Journal]) -> None:
        """Only those that differ are written. On a full disk the analysis goes on, and the next call tries again."""
        with self.lock, suppress(StoreFailure):
            self._unsaved |= {agent for agent, each in journals.items() if each != self._journals.get(agent)}
            self._journals.update(journals)
            self._write()

    def move(self, agents: Collection[str], to: str | None) -> None:
        """Gives their changes another name, or with None deletes them."""
        with self.lock:
            for agent in self._journals.keys() & agents:
                journal = self._journals.pop(agent)
                self._unsaved.add(agent)
                if to is not None:
                    self._journals[to] = _merged(self._journals[to], journal) if to in self._journals else journal
                    self._unsaved.add(to)
            self._write()

    def reload(self) -> None:
        """Forgets whatever is not stored. The next analysis finds that again."""
        with self.lock:
            vars(self).pop("_journals", None)
            self._unsaved.clear()

    def _write(self) -> None:
        if self._unsaved:
            kept = {
                agent: msgspec.json.encode(self._journals[agent]) for agent in self._unsaved & self._journals.keys()
            }
            self._stored.replace(dict.fromkeys(self._unsaved) | kept)
            self._unsaved.clear()


def _merged(one: Journal, other: Journal) -> Journal:
    """It counts as unexamined, so whatever traffic is still stored is looked at again as one agent's."""
    entries = {entry.change.id: entry for entry in one.entries}
    for entry in other.entries:
        twin = entries.get(entry.change.id)
        entries[entry.change.id] = replace(twin, days=_added(twin.days, entry.days)) if twin else entry
    bills: dict[tuple[str | None, str | None], dict[int, float]] = {}
    for bill in (*one.bills, *other.bills):
        bills[bill.model, bill.environment] = _added(bills.get((bill.model, bill.environment), {}), bill.days)
    return Journal(
        entries=sorted(entries.values(), key=lambda entry: entry.change.at),
        bills=[Bill(*key, days) for key, days in bills.items()],
        sessions=dict(Counter(one.sessions) + Counter(other.sessions)),
        first=min(filter(None, (one.first, other.first)), default=None),
        last=max(filter(None, (one.last, other.last)), default=None),
    )


def _added(one: dict[int, float], other: dict[int, float]) -> dict[int, float]:
    return dict(Counter(one) + Counter(other))
