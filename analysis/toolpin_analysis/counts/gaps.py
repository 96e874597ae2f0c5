"""What an agent's sources lack, which figures that weakens, and the setting that supplies it."""

import json
from collections.abc import Iterator

import numpy as np

from toolpin_analysis.display import names, percent, plural
from toolpin_analysis.evidence import Evidence, Flags
from toolpin_analysis.result import Gap

_NOTABLE_SHARE = 0.1  # of requests or sessions; a few cut-off streams are no reason to change a set-up
_SENDS_PROMPTS = (
    "Warning: that also sends prompts and replies to every receiver of this telemetry. toolpin stores none."
)
_EXPORTER = "Add toolpin's exporter to the agent: it sends whole tool lists and no content."
_CAPTURE = "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT={}. " + _SENDS_PROMPTS
_COPILOT_SPANS = "Set COPILOT_OTEL_FILE_EXPORTER_PATH=FILE and read that file in place of events.jsonl."
_MCP_CONFIGS = {
    "claude-code": ".mcp.json ~/.claude.json",
    "copilot": "~/.copilot/mcp-config.json",
    "codex": "~/.codex/config.toml",
}

# Remedies by source, then by host. The first that applies is given.
_CONTENT = {
    "copilot-otel": _CAPTURE.format("true"),
    "claude-code-otel": "Import the transcripts too, with `toolpin import --from claude-code`: no content is stored.",
    "otel-genai": _CAPTURE.format(
        "SPAN_ONLY (true in older instrumentations), or for the Anthropic SDK's own spans, which never list tools, "
        "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content"
    ),
    "openllmetry": f"Set TRACELOOP_TRACE_CONTENT=true. {_SENDS_PROMPTS}",
    "openinference": f"Unset OPENINFERENCE_HIDE_INPUTS, _HIDE_OUTPUTS and _HIDE_LLM_TOOLS. {_SENDS_PROMPTS}",
    "litellm": f"Set turn_off_message_logging: false in litellm_settings. {_SENDS_PROMPTS}",
}
_USAGE = {
    "copilot": _COPILOT_SPANS,
    "claude-code": "Read the transcripts (--from claude-code) in place of stream-json output.",
    "chat": 'Send stream_options={"include_usage": true} with streamed requests.',
}
_LATENCY = {
    "copilot": _COPILOT_SPANS,
    "claude-code": "Set CLAUDE_CODE_ENABLE_TELEMETRY=1 and OTEL_LOGS_EXPORTER=otlp, and send the events to toolpin.",
    "codex": "No setting adds it to rollouts. A gateway such as LiteLLM in front of the model records it.",
}
_SESSIONS = {
    "openinference": "Wrap each conversation in using_session(ID), which sets the attribute session.id.",
    "otel-genai": "Set the attribute gen_ai.conversation.id on the model call, or on a span around it.",
    "openllmetry": 'Call Traceloop.set_association_properties({"session_id": ID}) for each conversation.',
    "litellm": "Send the header x-litellm-session-id, or litellm_session_id in the body, with every request.",
    "claude-code-otel": "Set OTEL_METRICS_INCLUDE_SESSION_ID=true.",
}


def find_gaps(evidence: Evidence) -> list[Gap]:
    finders = (_catalog, _definitions, _defer_flag, _usage, _latency, _sessions, _search_results, _reported)
    return [gap for finder in finders for gap in finder(evidence)]


def _remedy(evidence: Evidence, remedies: dict[str, str], otherwise: str) -> str:
    applies = {*evidence.sources, evidence.host, evidence.api}
    return next((remedy for key, remedy in remedies.items() if key in applies), otherwise)


def _list_servers(evidence: Evidence) -> str:
    config = _MCP_CONFIGS.get(evidence.host, "MCP_CONFIG")
    return f"Run `toolpin catalog {config}` on the same store, or give `analyze` a tools/list result with --catalog."


def _share(flags: Flags) -> float:
    return float(flags.mean()) if len(flags) else 0.0


def _share_of_requests(evidence: Evidence, by_setup: list[bool]) -> float:
    setup = evidence.requests.setup
    return _share(np.array(by_setup, dtype=np.bool_)[setup[setup >= 0]])


def _catalog(evidence: Evidence) -> Iterator[Gap]:
    # With search on, a coding client names everything it defers, which is all that could be pinned.
    names_deferred = evidence.host == "claude-code" and "claude-code-otel" not in evidence.sources
    lacking = [setup.partial and not (names_deferred and setup.has_search_tool) for setup in evidence.setups]
    if (share := _share_of_requests(evidence, lacking)) < _NOTABLE_SHARE:
        return
    if evidence.host == "api":
        remedy = _remedy(evidence, _CONTENT, 'Log the request body with its "tools".') + f" Or: {_EXPORTER}"
    else:
        remedy = f"{_list_servers(evidence)} {_remedy(evidence, _CONTENT, '')}".strip()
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
    from_servers = evidence.host != "api" or all(tool.server for tool in bare)
    yield Gap(
        "definitions",
        f"The log has no definition for {plural(len(bare), 'tool')}: {names((tool.name for tool in bare), 3)}.",
        "Their definition tokens are estimated or assumed, which widens the ranges for context and cost.",
        _list_servers(evidence) if from_servers else _remedy(evidence, _CONTENT, _EXPORTER),
    )


def _defer_flag(evidence: Evidence) -> Iterator[Gap]:
    unknown = _share_of_requests(evidence, [setup.strategy == "unknown" for setup in evidence.setups])
    better = _EXPORTER if evidence.host == "api" else "A session with a search settles it."
    if unknown >= _NOTABLE_SHARE:
        section = f"[agents.{json.dumps(evidence.agent, ensure_ascii=False)}]"
        yield Gap(
            "defer_flag",
            "The source does not say which tools were deferred, and no search was seen.",
            "The current strategy is unknown, and so is the verdict.",
            f"If this agent loads every tool, set loads_all = true under {section} in toolpin.toml. {better}",
        )
    elif "defer_flag" in evidence.gaps and any(setup.strategy == "search" for setup in evidence.setups):
        yield Gap(
            "defer_flag",
            "The source does not say which tools were deferred, so that is inferred from what searches found.",
            "A loaded tool that was never called looks deferred, so current pins and context may be too low.",
            _EXPORTER if evidence.host == "api" else "No setting supplies it: check the pins against the MCP config.",
        )


def _answered(evidence: Evidence) -> Flags:
    return np.array([error is None for error in evidence.requests.error], dtype=np.bool_)


def _usage(evidence: Evidence) -> Iterator[Gap]:
    if (share := _share(np.isnan(evidence.requests.uncached[_answered(evidence)]))) >= _NOTABLE_SHARE:
        totals = " Totals stand in for the sessions that have ended." if len(evidence.totals.session) else ""
        yield Gap(
            "usage",
            f"{percent(share)} of requests have no count of prompt tokens.{totals}",
            "Cost and first-prompt size are estimated or unknown.",
            _remedy(evidence, _USAGE, f'Log each response with its "usage". Or: {_EXPORTER}'),
        )


def _latency(evidence: Evidence) -> Iterator[Gap]:
    untimed = _share(np.isnan(evidence.requests.latency[_answered(evidence)]))
    if untimed > 0.5 and np.isnan(evidence.searches.seconds).all():
        yield Gap(
            "latency",
            f"{percent(untimed)} of requests have no latency.",
            "The time of a search is taken from other agents or assumed, and the verdict weighs that time.",
            _remedy(evidence, _LATENCY, f'Log "latency_ms" with each exchange. Or: {_EXPORTER}'),
        )


def _sessions(evidence: Evidence) -> Iterator[Gap]:
    if (share := _share(~evidence.sessions.known[evidence.requests.session])) >= _NOTABLE_SHARE:
        yield Gap(
            "sessions",
            f"{percent(share)} of requests could be tied to no conversation.",
            "A found tool stays loaded for a session, so the number of searches, the pins and the verdict need them.",
            _remedy(evidence, _SESSIONS, 'Give each exchange a "session", or log the request\'s messages.'),
        )


def _search_results(evidence: Evidence) -> Iterator[Gap]:
    if (share := _share(~evidence.searches.answered)) >= _NOTABLE_SHARE:
        yield Gap(
            "search_results",
            f"The log does not show what {percent(share)} of searches found.",
            "Empty and fruitless searches are undercounted, and so are the searches that a pin would save.",
            _remedy(evidence, _CONTENT, "Log the request that follows each search: it holds the result."),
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
            "Claude Code's events call every MCP tool mcp_tool.",
            "Those calls cannot be told apart, so they count towards no tool, pin or server.",
            "Set OTEL_LOG_TOOL_DETAILS=1. Warning: that also sends tool arguments and shell commands to every "
            "receiver of this telemetry. toolpin stores none.",
        )
    if "calls_hidden" in evidence.gaps:
        dropped = "litellm" in evidence.sources and evidence.host == "api"
        yield Gap(
            "calls_hidden",
            "LiteLLM does not log the calls that Anthropic's MCP connector makes."
            if dropped
            else "Some tools are called from inside scripts that the model writes.",
            "Calls are undercounted, so a tool may look less used than it is and a search may look fruitless.",
            _EXPORTER if dropped else "No setting logs them. Check the pins against the MCP servers' own logs.",
        )
    if "calls_unlogged" in evidence.gaps and not len(evidence.calls.request):
        yield Gap(
            "calls_unlogged",
            "The model asked for tools, but the source does not say which.",
            "No tool has any calls, so there are no pins and the number of searches is too low.",
            _remedy(evidence, _CONTENT, _EXPORTER) + " Or record an execute_tool span with gen_ai.tool.name.",
        )
