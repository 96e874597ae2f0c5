"""Whether the harm that a change did is still being done."""

from msgspec.structs import replace

from toolpin_analysis.comparison.changes.locating import has_recovered
from toolpin_analysis.comparison.changes.sides import LONGEST_SECONDS
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.model.changes import Change, Entry, Harm
from toolpin_analysis.model.evidence import Ints


def with_cures(entry: Entry, later: list[Entry], study: Study, sessions: Ints) -> Entry:
    """`sessions` are the cohort's, and `later` are the changes that followed in it or led away from it."""
    change, began = entry.change, study.evidence.sessions.began[sessions]
    if not change.harms:
        return entry
    lasting = [each.change for each in later if each.took_over and not each.change.rolled_back_at]
    gone = change.rolled_back_at is not None or any(each.earlier_model for each in lasting)
    # A level that has stood for this long is the agent's usual one.
    gone |= bool(began.max(initial=0) - change.at.timestamp() > LONGEST_SECONDS)
    # What a later change harms is that one's doing.
    until = min((each.change.at.timestamp() for each in later if each.change.harms), default=float("inf"))
    since = sessions[(began >= change.at.timestamp()) & (began < until)]

    def is_cured(harm: Harm) -> bool:
        if gone or (harm.code == "fallen_use" and _removes(lasting, harm.name)):
            return True
        if not len(since):
            return harm.cured
        # Most of a canary's neighbours never had it, so they would always look like a recovery.
        if not entry.took_over:
            return False
        values = study.signal(harm.code, harm.name, since)
        return has_recovered(values, (harm.before, harm.before_of), (harm.after, harm.after_of))

    return replace(entry, change=replace(change, harms=[replace(each, cured=is_cured(each)) for each in change.harms]))


def _removes(changes: list[Change], tool: str | None) -> bool:
    return any(edit.tool == tool and edit.kind == "tools_removed" for change in changes for edit in change.edits)
