"""Harm that a change did and still does, and success that fell with no change to blame."""

from collections.abc import Iterator

from toolpin_analysis import display
from toolpin_analysis.comparison.changes.falls import Fall
from toolpin_analysis.comparison.changes.words import describe_harm, in_words
from toolpin_analysis.findings.view import MAX_LISTED
from toolpin_analysis.model.changes import Change, Harm, Kind
from toolpin_analysis.model.findings import Finding

CODES = ("change_hurt", "success_fell")
_ACTIONS: dict[Kind, str] = {
    "setup": "Go back to the earlier setup, or pin the tools that the model no longer finds.",
    "model": "Go back to the earlier model, or read the failed sessions to see what the new one does differently.",
    "release": "Roll the release back, or read the failed sessions to see what it broke.",
    "tools_added": "Take the new tools out again, or check that their names and descriptions do not crowd out others.",
    "tools_removed": "Put the tools back, or update the prompts that still rely on them.",
    "tools_reworded": "Restore the earlier description, or put back the words that the model searches for.",
}


def find_harm(changes: list[Change], fall: Fall | None) -> Iterator[Finding]:
    if hurting := [change for change in changes if change.hurts]:
        yield _change_hurt(hurting)
    if fall:
        yield _success_fell(fall)


def _change_hurt(hurting: list[Change]) -> Finding:
    """The latest is told in full."""
    change = hurting[0]
    harms = [harm for harm in change.harms if not harm.cured]
    text = f"{change.what}, on {change.at:%Y-%m-%d}. Since then {display.names(map(describe_harm, harms[:3]))}."
    if change.design == "observed":
        text += " This is observed, with no control beside it."
    if others := hurting[1:]:
        text += f" Harm also remains from {display.names((f'{each.at:%Y-%m-%d}' for each in others), 3)}."
    fallen = [harm.name for each in hurting for harm in each.harms if harm.code == "fallen_use" and harm.name]
    return Finding(
        "change_hurt",
        text,
        list(dict.fromkeys([*fallen, *change.tools]))[:MAX_LISTED],
        _ACTIONS[change.kind] if len(change.kinds) < 2 else "Undo it, or undo one part at a time to find the cause.",
        {"change": change.id, "at": change.at.isoformat(), "kind": change.kind, **_evidence(harms[0])},
    )


def _success_fell(fall: Fall) -> Finding:
    text = f"Around {fall.at:%Y-%m-%d}, {describe_harm(fall.harm)}. "
    if fall.near:
        changes = "; ".join(in_words(change).what for change in fall.near[:3])
        text += f"No change can be shown to be the cause, though these came about then: {changes}."
    else:
        text += "No change of setup, model, release or tools is in sight."
    return Finding(
        "success_fell",
        text,
        [],
        "Look at what toolpin cannot see: the prompt, the tools' own backends, the kind of work, or how outcomes are "
        "graded. A release label on each deployment lets it name the one at fault.",
        {"at": fall.at.isoformat(), **_evidence(fall.harm)},
    )


def _evidence(harm: Harm) -> dict[str, float | str | None]:
    before, after = harm.before / max(harm.before_of, 1), harm.after / max(harm.after_of, 1)
    return {"measure": harm.code, "name": harm.name, "share_before": before, "share_after": after}
