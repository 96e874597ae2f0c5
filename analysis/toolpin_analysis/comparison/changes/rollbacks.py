"""Rollbacks of changes whose earlier sessions have been pruned, which the traffic alone shows as new changes."""

from collections.abc import Hashable

from msgspec.structs import replace

from toolpin_analysis.cohorts import key_of
from toolpin_analysis.comparison.changes.facts import earlier_key
from toolpin_analysis.comparison.changes.series import RETURN_SECONDS
from toolpin_analysis.model.changes import Entry

_Difference = tuple[Hashable, Hashable, Hashable]  # This is what differs, its old value and its new one.


def with_rollbacks(entries: list[Entry], start: float) -> list[Entry]:
    """The `entries` are in order, and the traffic in view begins at `start`."""
    kept: list[Entry] = []
    for entry in entries:
        out_of_view = (place for place, each in enumerate(kept) if each.span[0] < start <= entry.change.at.timestamp())
        place = next((place for place in out_of_view if _undoes(entry, kept[place])), None)
        if place is None:
            kept.append(entry)
            continue
        undone = kept[place]
        kept[place] = replace(undone, change=replace(undone.change, rolled_back_at=entry.change.at).settled(True))
    return kept


def _undoes(later: Entry, earlier: Entry) -> bool:
    since, until = earlier.change.at, later.change.at
    if (until - since).total_seconds() >= RETURN_SECONDS or earlier.change.rolled_back_at not in (None, until):
        return False
    if not later.took_over or earlier_key(later.change) != key_of(earlier.change):
        return False
    differences = _differences(earlier)
    return bool(differences) and {(what, new, old) for what, old, new in differences} == _differences(later)


def _differences(entry: Entry) -> set[_Difference]:
    """A rollback may bring a release label of its own, so a release counts only where nothing else changed."""
    change = entry.change
    found: set[_Difference] = set()
    if "setup" in change.kinds:
        found.add(("setup", *entry.setups))
    if change.earlier_model:
        found.add(("model", earlier_key(change), key_of(change)))
    for edit in change.edits:
        if edit.parameters_changed:
            return set()  # Parameters are not stored, so a second edit cannot be told from a return.
        found.add(((edit.tool,), edit.description_before, edit.description_after))
    return found or {("release", change.earlier_release, change.release)}
