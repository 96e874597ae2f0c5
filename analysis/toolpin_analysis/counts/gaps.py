"""What an agent's sources lack, which figures that weakens, and the setting that supplies it."""

import json
from collections.abc import Iterator

import numpy as np

from toolpin_analysis.display import names, percent, plural
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.findings import Gap
from toolpin_analysis.platforms import sources

_NOTABLE_SHARE = 0.1  # of requests or sessions; a few cut-off streams are no reason to change a set-up


def find_gaps(evidence: Evidence) -> list[Gap]:
    finders = (_catalog, _definitions, _defer_flag, _usage, _latency, _sessions, _search_results, _reported)
    return [gap for finder in finders for gap in finder(evidence)]


def _remedy(evidence: Evidence, remedies: dict[str, str], otherwise: str) -> str:
    applies = {*evidence.sources, evidence.host, evidence.api}
    if not sources.SPANS.isdisjoint(applies):
        applies.add(f"{evidence.framework} spans")
    return next((remedy for key, remedy in remedies.items() if key in applies), otherwise)


def _log_tools(evidence: Evidence) -> str:
    """Some spans list no tools whatever is set, so the exporter is always offered."""
    setting = _remedy(evidence, sources.CONTENT, 'Log the request body with its "tools".')
    return f"{setting} Or: {sources.EXPORTER}"


def _list_servers(evidence: Evidence) -> str:
    config = evidence.profile.client.mcp_config
    return f"Run `toolpin catalog {config}` on the same store, or give `analyze` a tools/list result with --catalog."


def _share(flags: Flags) -> float:
    return float(flags.mean()) if len(flags) else 0.0


def _share_of_requests(evidence: Evidence, by_setup: list[bool]) -> float:
    setup = evidence.requests.setup
    return _share(np.array(by_setup, dtype=np.bool_)[setup[setup >= 0]])


def _catalog(evidence: Evidence) -> Iterator[Gap]:
    # With search on, a coding client names everything it defers, which is all that could be pinned.
    names_deferred = evidence.profile.client.names_all_deferred and sources.OMITS_DEFERRED_NAMES.isdisjoint(
        evidence.sources
    )
    lacking = [
        setup.partial and not (setup.names_servers or (names_deferred and setup.has_search_tool))
        for setup in evidence.setups
    ]
    if (share := _share_of_requests(evidence, lacking)) < _NOTABLE_SHARE:
        return
    if not evidence.profile.client.coding:
        remedy = _log_tools(evidence)
    else:
        remedy = f"{_list_servers(evidence)} {_remedy(evidence, sources.CONTENT, '')}".strip()
    yield Gap(
        "catalog",
        f"{percent(share)} of requests do not list every tool that the agent had.",
        "Tools that were never used are left out, so the tool count and the gain from search are too low.",
        remedy,
    )


def _definitions(evidence: Evidence) -> Iterator[Gap]:
    tools = [tool for tool in evidence.tools if tool.kind == "function" and tool.counted_tokens is None]
    bare = [tool for tool in tools if tool.definition is None or tool.definition.parameters is None]
    if not bare:
        return
    from_servers = evidence.profile.client.coding or all(tool.server for tool in bare)
    yield Gap(
        "definitions",
        f"The log has no definition for {plural(len(bare), 'tool')} seen in the whole period: "
        f"{names((tool.name for tool in bare), 3)}.",
        "Their definition tokens are estimated or assumed, which widens the ranges for context and cost.",
        _list_servers(evidence) if from_servers else _log_tools(evidence),
    )


def _defer_flag(evidence: Evidence) -> Iterator[Gap]:
    unknown = _share_of_requests(evidence, [setup.strategy == "unknown" for setup in evidence.setups])
    if unknown >= _NOTABLE_SHARE:
        section = f"[agents.{json.dumps(evidence.agent, ensure_ascii=False)}]"
        yield Gap(
            "defer_flag",
            "The source does not say which tools were deferred, and no search was seen.",
            "The current strategy is unknown, and so is the verdict.",
            "A session that searches, or that calls an MCP tool, settles it."
            if evidence.profile.client.coding
            else f"If this agent loads every tool, set loads_all = true under {section} in toolpin.toml. "
            + sources.EXPORTER,
        )
    elif "defer_flag" in evidence.gaps and any(setup.strategy == "search" for setup in evidence.setups):
        yield Gap(
            "defer_flag",
            "The source does not say which tools were deferred, so that is inferred from what searches found.",
            "A loaded tool that was never called looks deferred, so current pins and context may be too low.",
            sources.EXPORTER
            if not evidence.profile.client.coding
            else "No setting supplies it: check the pins against the MCP config.",
        )


def _usage(evidence: Evidence) -> Iterator[Gap]:
    if (share := _share(np.isnan(evidence.requests.uncached[evidence.requests.served]))) >= _NOTABLE_SHARE:
        totals = " Totals stand in for the sessions that have ended." if len(evidence.totals.session) else ""
        yield Gap(
            "usage",
            f"{percent(share)} of requests have no count of prompt tokens.{totals}",
            "Cost and first-prompt size are estimated or unknown.",
            _remedy(evidence, sources.USAGE, f'Log each response with its "usage". Or: {sources.EXPORTER}'),
        )


def _latency(evidence: Evidence) -> Iterator[Gap]:
    untimed = _share(np.isnan(evidence.requests.latency[evidence.requests.served]))
    if untimed > 0.5 and np.isnan(evidence.searches.seconds).all():
        yield Gap(
            "latency",
            f"{percent(untimed)} of requests have no latency.",
            "The time of a search is taken from other agents or assumed, and the verdict weighs that time.",
            _remedy(evidence, sources.LATENCY, f'Log "latency_ms" with each exchange. Or: {sources.EXPORTER}'),
        )


def _sessions(evidence: Evidence) -> Iterator[Gap]:
    if (share := _share(~evidence.sessions.known[evidence.requests.session])) >= _NOTABLE_SHARE:
        yield Gap(
            "sessions",
            f"{percent(share)} of requests could be tied to no conversation.",
            "A found tool stays loaded for a session, so the number of searches, the pins and the verdict need them.",
            _remedy(evidence, sources.SESSIONS, 'Give each exchange a "session", or log the request\'s messages.'),
        )


def _search_results(evidence: Evidence) -> Iterator[Gap]:
    if (share := _share(~evidence.searches.answered)) >= _NOTABLE_SHARE:
        yield Gap(
            "search_results",
            f"The log does not show what {percent(share)} of searches found.",
            "Empty and fruitless searches are undercounted, and so are the searches that a pin would save.",
            _remedy(evidence, sources.CONTENT, "Log the request that follows each search: it holds the result."),
        )


def _reported(evidence: Evidence) -> Iterator[Gap]:
    """What only a reader could notice."""
    if "attributes_dropped" in evidence.gaps:
        yield Gap(
            "attributes_dropped",
            "The OpenTelemetry SDK dropped or shortened attributes of some spans. By default it keeps 128.",
            "Tool lists, calls and sessions may be incomplete.",
            "In the agent, set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000 and unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
        )
    if "mcp_names_hidden" in evidence.gaps:
        yield Gap(
            "mcp_names_hidden",
            f"{evidence.profile.client.title}'s telemetry hides the names of MCP tools.",
            "Those calls cannot be told apart, so they count towards no tool, pin or server.",
            _remedy(evidence, sources.HIDDEN_NAMES, _list_servers(evidence)),
        )
    if "calls_hidden" in evidence.gaps:
        dropped = "" if evidence.profile.client.coding else _remedy(evidence, sources.HIDDEN_CALLS, "")
        yield Gap(
            "calls_hidden",
            dropped or "Some tools are called from inside scripts that the model writes.",
            "Calls are undercounted, so a tool may look less used than it is and a search may look fruitless.",
            sources.EXPORTER if dropped else "No setting logs them. Check the pins against the MCP servers' own logs.",
        )
    if "replies_pending" in evidence.gaps:
        yield Gap(
            "calls_hidden",
            "Some responses ran in the background, and were logged before they had any output.",
            "Their calls and tokens are missing, so a tool may look unused and there is no verdict.",
            "Also log each finished response with its request, or give both to the exporter's record().",
        )
    if "counts_disagree" in evidence.gaps:
        yield Gap(
            "counts_disagree",
            "The token counts of some requests do not add up to the total that their source states.",
            "Cached or reasoning tokens may be missing, so cost and first-prompt size are estimates.",
            f"Log the provider's own usage object. Or: {sources.EXPORTER}",
        )
    if "searches_unlogged" in evidence.gaps:
        yield Gap(
            "searches_unlogged",
            "Some sessions call deferred tools, but the source does not show the searches that found them.",
            "The number of searches is too low, so there is no verdict.",
            sources.EXPORTER,
        )
    if "calls_unlogged" in evidence.gaps and not len(evidence.calls.request):
        yield Gap(
            "calls_unlogged",
            "The model asked for tools, but the source does not say which.",
            "No tool has any calls, so there are no pins and the number of searches is too low.",
            _remedy(evidence, sources.CONTENT, sources.EXPORTER)
            + " Or record an execute_tool span with gen_ai.tool.name.",
        )
