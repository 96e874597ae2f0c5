"""Which agent framework is making a call, and its own name for the conversation. No framework is ever imported."""

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from toolpin_exporter._scope import as_name

# The modules through which each framework calls a model. A bare client inside one of its tools passes through none.
_ADAPTERS = {
    "langchain": ("langchain_anthropic.", "langchain_openai.", "langchain_aws.", "langchain_litellm."),
    "pydantic-ai": ("pydantic_ai.models.",),
    "openai-agents": ("agents.models.openai_", "agents.extensions.models."),
    "strands": ("strands.models.",),
    "litellm": ("litellm.",),
}
_PACKAGES = ("langchain_core", "pydantic_ai", "agents", "strands", "litellm")


def calling_framework() -> str | None:
    """The nearest one on the stack. The others can call through LiteLLM, and then it is they that hold the tools."""
    if sys.modules.keys().isdisjoint(_PACKAGES):
        return None
    found = None
    frame: FrameType | None = sys._getframe(1)
    while frame and found in (None, "litellm"):
        found = _framework_of(frame.f_globals.get("__name__")) or found
        frame = frame.f_back
    return found


@functools.lru_cache(maxsize=4096)
def _framework_of(module: object) -> str | None:
    return next((name for name, adapters in _ADAPTERS.items() if str(module).startswith(adapters)), None)


def _langgraph_thread(module: Any) -> object:
    settings = module.var_child_runnable_config.get()["configurable"]
    # An agent that runs inside a tool inherits the thread, but has a history and a cache of its own.
    outer, inside, _ = str(settings.get("checkpoint_ns")).rpartition("|")
    return f"{settings['thread_id']}/{outer}" if inside and "tools:" in outer else settings["thread_id"]


_SESSIONS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "langchain": ("langchain_core.runnables.config", _langgraph_thread),
    "pydantic-ai": ("pydantic_ai._run_context", lambda module: module.get_current_run_context().conversation_id),
    "openai-agents": ("agents.tracing", lambda module: module.get_current_trace().group_id),
}


def framework_session(framework: str | None = None) -> str | None:
    """From `framework`, or from any whose run this thread or task is inside."""
    for name, read in [_SESSIONS[framework]] if framework in _SESSIONS else _SESSIONS.values():
        if module := sys.modules.get(name):
            try:
                if session := as_name(read(module)):
                    return session
            except Exception:  # outside a run, or a version that keeps it elsewhere
                continue
    return None
