"""What there is to say about a change beside its own sentences."""

from toolpin.views.words.dates import day
from toolpin.views.words.effects import difference
from toolpin_analysis import display
from toolpin_analysis.comparison.changes.words import describe_harm
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.figure import Figure


def anchor(change_id: str) -> str:
    """Alerts link to this place on the agent's page."""
    return f"change-{change_id}"


def what(change: Change) -> str:
    return f"{change.what}, as advised." if change.as_advised else f"{change.what}."


def badge(change: Change) -> str:
    """Such as "Worse, rolled back"."""
    return change.status_words.capitalize() + (", rolled back" if change.rolled_back_at else "")


def style(change: Change) -> str:
    return "harmful" if change.hurts else change.status


def grounds(change: Change) -> str:
    """The change's text without its opening, which `what` and `badge` have shown."""
    return change.text.removeprefix(f"{change.what}: {change.status_words}.").strip()


def dated_summary(change: Change) -> str:
    advised = " That was the advice." if change.as_advised else ""
    return f"On {day(change.at)}, {change.summary[0].lower()}{change.summary[1:]}{advised}"


def promised(change: Change) -> str:
    cost = change.measure("cost_usd")
    return _a_session(cost.predicted_saving, cost.before) if cost and cost.predicted_saving else ""


def got(change: Change) -> str:
    """The one figure that says most: its harm, or else what it did to the cost of a session."""
    cost = change.measure("cost_usd")
    if change.harms:
        return display.sentence(describe_harm(change.harms[0]))
    if change.fallen_use and not change.saved_usd:
        return f"Use of {change.fallen_use[0].tool} fell, which may be chance."
    if cost and (change.saved_usd or cost.saving.low * cost.saving.high > 0):
        return _a_session(cost.saving, cost.before)
    figures = change.summary.removeprefix(f"{change.what}: {change.status_words}").strip(" ().")
    return display.sentence(figures) if figures else ""


def in_all(change: Change) -> str:
    saved, counted = change.saved_usd, change.counted
    if not (saved and saved.value and counted):
        return ""
    until = f"until {day(counted.until)}" if counted.until else "so far"
    return f"{display.usd(abs(saved.value))} {'saved' if saved.value > 0 else 'lost'} {until}."


def _a_session(saving: Figure, before: Figure) -> str:
    effect = difference(saving, display.usd)
    share = f" ({display.percent(abs(saving.value) / before.value)})" if before.value else ""
    return f"{display.usd(abs(saving.value))} {effect.words} a session{share}."
