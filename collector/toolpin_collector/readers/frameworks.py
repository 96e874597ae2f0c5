"""The framework that an agent is built in, by the marks that it leaves on traffic."""

# The first mark found names the framework, so a framework comes before the library that it calls.
_MARKS = {
    "langchain": "langchain",
    "langgraph": "langchain",
    "pydantic-ai": "pydantic-ai",
    "agents/python": "openai-agents",
    "openai-agents": "openai-agents",
    "strands": "strands",
    "ai-sdk/": "vercel-ai",
    "litellm": "litellm",
    "anthropic/js": "anthropic-node",
    "@anthropic-ai/sdk": "anthropic-node",
    "com.anthropic.sdk.typescript": "anthropic-node",
    "openai/js": "openai-node",
    "botocore": "boto3",
}


def framework_in(text: str | None) -> str | None:
    """`text` is a user agent, or the name of an OpenTelemetry instrumentation scope."""
    if not text:
        return None
    text = text.lower().replace("_", "-")
    return next((framework for mark, framework in _MARKS.items() if mark in text), None)
