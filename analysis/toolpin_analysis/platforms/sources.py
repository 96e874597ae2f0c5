"""What each source of traffic can lack, and the setting that supplies it."""

_SENDS_PROMPTS = (
    "Warning: that also sends prompts and replies to every receiver of this telemetry. toolpin stores none."
)
EXPORTER = "Add toolpin's exporter to the agent: it sends whole tool lists and no content."
_CAPTURE = "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT={}. " + _SENDS_PROMPTS
_COPILOT_SPANS = "Set COPILOT_OTEL_FILE_EXPORTER_PATH=FILE and read that file in place of events.jsonl."

SPANS = frozenset({"otel-genai", "openinference", "openllmetry"})

# Remedies by a framework's spans, then by source, then by host. The first that applies is given.
CONTENT = {
    "litellm spans": "LiteLLM's spans leave this out whatever is set. The proxy's generic_api callback has it.",
    "anthropic-node spans": "The SDK's own spans never list tools. "
    f"ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content adds calls and searches. {_SENDS_PROMPTS}",
    "pydantic-ai spans": f"Leave include_content on in InstrumentationSettings. {_SENDS_PROMPTS}",
    "vercel-ai spans": f"Leave recordInputs and recordOutputs on in the call's telemetry settings. {_SENDS_PROMPTS}",
    "strands spans": "Set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental,gen_ai_tool_definitions.",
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
USAGE = {
    "copilot": _COPILOT_SPANS,
    "claude-code": "Read the transcripts (--from claude-code) in place of stream-json output.",
    "chat": 'Send stream_options={"include_usage": true} with streamed requests.',
}
LATENCY = {
    "copilot": _COPILOT_SPANS,
    "claude-code": "Set CLAUDE_CODE_ENABLE_TELEMETRY=1 and OTEL_LOGS_EXPORTER=otlp, and send the events to toolpin.",
    "codex": "No setting adds it to rollouts. A gateway such as LiteLLM in front of the model records it.",
}
SESSIONS = {
    "openinference": "Wrap each conversation in using_session(ID), which sets the attribute session.id.",
    "otel-genai": "Set the attribute gen_ai.conversation.id on the model call, or on a span around it.",
    "openllmetry": 'Call Traceloop.set_association_properties({"session_id": ID}) for each conversation.',
    "litellm": "Send the header x-litellm-session-id, or litellm_session_id in the body, with every request.",
    "claude-code-otel": "Set OTEL_METRICS_INCLUDE_SESSION_ID=true.",
}
HIDDEN_NAMES = {
    "claude-code": "Set OTEL_LOG_TOOL_DETAILS=1. Warning: that also sends tool arguments and shell commands to every "
    "receiver of this telemetry. toolpin stores none."
}
ROUTER = 'For advice on pins, set "profile": "portable" in deferred_tools, and mark tools with defer_loading.'

OMITS_DEFERRED_NAMES = frozenset({"claude-code-otel"})  # though the same client's transcripts have them
# What hides calls from an application's log. A coding client's are hidden by scripts.
HIDDEN_CALLS = {"litellm": "LiteLLM does not log the calls that Anthropic's MCP connector makes."}
REWRITES_IDS = ("litellm", "responses")  # a gateway, and the API whose streamed ids it changes after logging them
