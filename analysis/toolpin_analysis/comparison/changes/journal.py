"""Reading a journal: its changes with their savings and sentences, and how much of it is kept and shown."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict, replace

from toolpin_analysis.cohorts import Key, key_of
from toolpin_analysis.comparison.changes.savings import find_stops, savings_of, with_saving
from toolpin_analysis.comparison.changes.words import in_words
from toolpin_analysis.model.changes import Bill, Change, Entry, Journal
from toolpin_analysis.model.savings import Savings

MOST_KEPT = 100  # Beyond this, an agent's oldest quiet changes are forgotten first.
_KEPT_WHOLE = 30  # Of older quiet changes only the main figures are kept.
_MAIN_MEASURES = ("cost_usd", "success")
_LATEST_SHOWN, _NOTABLE_SHOWN = 10, 20


def is_quiet(change: Change) -> bool:
    return change.kind not in ("setup", "model") and change.status in ("measuring", "no_effect")


def bounded(entries: list[Entry]) -> list[Entry]:
    """A change that counts towards the savings is never forgotten."""
    spare = [entry for entry in entries[:-_KEPT_WHOLE] if not entry.days]
    spare.sort(key=lambda entry: not is_quiet(entry.change))
    forgotten = {entry.change.id for entry in spare[: max(len(entries) - MOST_KEPT, 0)]}
    older = {entry.change.id for entry in spare if entry.change.final and is_quiet(entry.change)}
    return [_in_brief(each) if each.change.id in older else each for each in entries if each.change.id not in forgotten]


def _in_brief(entry: Entry) -> Entry:
    measures = [each for each in entry.change.measures if each.code in _MAIN_MEASURES]
    return replace(entry, change=replace(entry.change, groups=[], measures=measures, edits=entry.change.edits[:3]))


@dataclass(frozen=True)
class Account:
    """An agent's changes as of some moment, newest first, with their savings and without sentences."""

    changes: list[Change]
    bills: list[Bill]
    until: float

    def of_cohort(self, key: Key) -> "Account":
        bills = [bill for bill in self.bills if (bill.model, bill.environment) == key]
        return Account([change for change in self.changes if key_of(change) == key], bills, self.until)

    @property
    def savings(self) -> Savings:
        return savings_of(self.changes, self.bills, self.until)

    def keys(self, lead: Key | None = None) -> dict[str, Any]:
        """The fields that a result takes from it: the latest changes, the notable ones, and the savings."""
        setups = [change for change in self.changes if change.kind == "setup"]
        if lead:
            # The lead's own comes first, then that of a model which it took over from.
            setups.sort(key=lambda change: (key_of(change) != lead, change.environment != lead[1]))
        notable = [change for change in self.changes if not is_quiet(change)]
        chosen = (*self.changes[:_LATEST_SHOWN], *notable[:_NOTABLE_SHOWN], *setups[:1])
        shown = {change.id for change in chosen} | {change.id for change in notable if change.hurts}
        changes = {change.id: in_words(change) for change in self.changes if change.id in shown}
        verification = changes[setups[0].id] if setups else None
        return {"changes": list(changes.values()), "verification": verification, **asdict(self.savings)}


def account_of(journal: Journal, until: float) -> Account:
    entries = [entry for entry in journal.entries if entry.change.at.timestamp() <= until]
    stops = find_stops(entries)
    changes = [
        with_saving(entry, stops[entry.change.id], until) if entry.change.id in stops else entry.change
        for entry in entries
    ]
    return Account(changes[::-1], journal.bills, until)
