"""A need in words."""

from toolpin_analysis import display
from toolpin_analysis.model.searches import Cause, Need

CAUSES: dict[Cause, str] = {
    "missing_tool": "a tool is missing",
    "wording": "the search misses a tool that the agent has",
    "wrong_name": "the model uses a wrong name",
    "erratic": "the search works only at times",
}


def subject(need: Need) -> str:
    """What was searched for."""
    if need.words:
        return f'"{" ".join(need.words)}"'
    return need.tool or "several tools"


def extent(need: Need) -> str:
    """How much of the period's traffic it touched."""
    sessions = f"{need.sessions:,} of {display.plural(need.of_sessions, 'session')}"
    return f"{display.plural(need.searches, 'search')} in {sessions}"


def cost(need: Need) -> str:
    about = "" if need.seconds.basis == "measured" else "about "
    money = f" and about {display.usd(need.cost_usd.value)}" if need.cost_usd else ""
    return f"They took {about}{display.hours(need.seconds.value)}{money} in all."


def success(need: Need) -> str | None:
    if need.outcomes is None:
        return None
    own = f"{need.successes:,} of these {display.plural(need.outcomes, 'session')} succeeded"
    if need.other_outcomes is None:
        return f"{own}."
    return f"{own}, against {need.other_successes:,} of the other {need.other_outcomes:,}."


def remedy(need: Need) -> str:
    match need.cause, need.tool:
        case "missing_tool", None:
            return "Add a tool that does this, or say in the system prompt that there is none."
        case "missing_tool", tool:
            return f"Offer the agent {tool}{f', which the server {need.server} has' if need.server else ''}."
        case "wording", tool if need.opens_namespaces and need.server:
            return f"The model opened the wrong namespace. Say in the description of {need.server} what {tool} does."
        case "wording", tool if need.words:
            return f"Add these words to the description of {tool}."
        case "wording", tool:
            return f"Describe {tool} in the words of a user's request, or pin it."
        case "wrong_name", None:
            return "Look for this name in the prompt, skills and hooks, since no tool has it."
        case "wrong_name", tool:
            return f"Write {tool} in full wherever the prompt, a skill or a hook mentions it."
        case _:
            return "Check that every server has connected before the first request."


def in_brief(need: Need) -> str:
    """For the short answer."""
    harm = success(need) if need.hurts_success else None
    return " ".join(filter(None, [f"{extent(need)} did not find {subject(need)}.", remedy(need), harm]))
