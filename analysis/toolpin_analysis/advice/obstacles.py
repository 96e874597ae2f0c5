"""What stands in the way of any verdict."""

from toolpin_analysis import display
from toolpin_analysis.link.bridges.unread import Unread, unread_sessions
from toolpin_analysis.model.advice import Reason
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.plans import Plans
from toolpin_analysis.platforms import sources

_MOST_UNREAD = 0.1  # of the latest sessions; up to this share, they are only left out
_UNREAD: dict[Unread, str] = {
    "calls": "The log does not show which tools the bridge ran. The arguments of {call} are missing, name tools by "
    "opaque ids, or are in an unknown form. Upgrade the exporter, log the arguments, or describe the bridge under "
    "[[bridges]] in toolpin.toml and import again.",
    "search": "The bridge's search tool is not known. {call} runs other tools, so name the tool that finds them under "
    "[[bridges]] in toolpin.toml, and import again.",
    "results": "The log does not show which tools the bridge found. The results of {search} are missing, or do not "
    "name tools in a known form. A JSON list of objects that each have a `name` can be read.",
    "names": "The bridge's calls cannot be tied to its searches. {call} runs tools that {search} never returns.",
}


def find_obstacle(evidence: Evidence, plans: Plans, judged: Flags, needed: int) -> Reason | None:
    if evidence.sessions.known.mean() < 0.5 and len(evidence.sessions) > 1:
        return Reason(
            "sessions_unknown",
            "Most requests cannot be tied to a conversation: give each a `session` in the exchange log, name it with "
            "the exporter's `context(session=...)`, or set `gen_ai.conversation.id` on spans.",
        )
    if not evidence.requests.served.any():
        return Reason("only_errors", "Every request failed, so the traffic does not show what the agent needs.")
    if unread := _unread_bridge(evidence, plans, needed):
        return unread
    usable = int((judged & evidence.sessions.known).sum())
    if usable < needed:
        which = (
            "so far" if usable == len(evidence.sessions) else f"of the {len(evidence.sessions):,} so far can be used"
        )
        more = f"{needed - usable} more {'session is' if needed - usable == 1 else 'sessions are'} needed"
        return Reason("too_few_sessions", f"{more} ({display.count(usable)} {which}).")
    if plans.setup is None or plans.current is None or (plans.current.search and _pins_hidden(evidence)):
        return Reason("setup_unknown", "The log does not show whether this agent's tools are loaded or deferred.")
    if evidence.setups[plans.setup].router_defers:
        return Reason("router_defers", f"The router chooses which tools to defer, and logs no hits. {sources.ROUTER}")
    if plans.current.search and not evidence.setups[plans.setup].has_search_tool:
        return Reason(
            "unreachable_tools", "Tools are deferred and no search tool was seen, so the traffic hides what it needs."
        )
    return calls_unknown(evidence)


def _unread_bridge(evidence: Evidence, plans: Plans, latest: int) -> Reason | None:
    for missing, sessions in unread_sessions(evidence).items():
        if plans.bridge and sessions[-latest:].mean() > _MOST_UNREAD:
            return Reason(
                "bridge_unreadable", _UNREAD[missing].format(call=plans.bridge.call, search=plans.bridge.search)
            )
    return None


def _pins_hidden(evidence: Evidence) -> bool:
    """With no defer flags, only what searches found tells a deferred tool from a pinned one."""
    inferred = "defer_flag" in evidence.gaps and not (evidence.profile.client.coding or evidence.bridge_searches.any())
    answered = evidence.searches.answered
    return inferred and answered.sum() <= len(answered) / 2


def lack_of_search(plans: Plans) -> Reason | None:
    """Unlike an obstacle, it leaves a verdict: to go on loading every tool."""
    if plans.can_search:
        return None
    if plans.prerequisite:
        return Reason("search_unsupported", f"Tool search needs {plans.prerequisite}.")
    return Reason(
        "search_unknown",
        f"It is unknown whether {plans.model or 'this model'} supports tool search here. "
        "If it does, set supports_search = true for this agent in toolpin.toml.",
    )


def calls_unknown(evidence: Evidence) -> Reason | None:
    if "replies_unlogged" in evidence.gaps:
        text = "The log does not show which tools were called: give each exchange its `response`."
        return Reason("calls_unknown", text)
    if "replies_pending" in evidence.gaps:
        return Reason("calls_unknown", "The log does not show which tools were called in background responses.")
    hidden = "mcp_names_hidden" in evidence.gaps or (
        "calls_hidden" in evidence.gaps and not evidence.profile.client.logs_script_calls
    )
    if hidden or ("calls_unlogged" in evidence.gaps and not len(evidence.calls.tool)):
        return Reason("calls_unknown", "The log does not show which tools were called.")
    if "searches_unlogged" in evidence.gaps:
        return Reason("calls_unknown", "The log does not show the searches that found the tools.")
    return None
