"""Which agent framework is making a call, and its own name for the conversation. No framework is ever imported."""

import functools
import sys
from collections.abc import Callable, Sequence
from types import FrameType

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


def calling_framework() -> tuple[str | None, list[FrameType]]:
    """The nearest framework on the stack, and its frames. One that calls through LiteLLM holds the tools, and wins."""
    if sys.modules.keys().isdisjoint(_PACKAGES):
        return None, []
    found, frames = None, []
    frame: FrameType | None = sys._getframe(1)
    while frame and found in (None, "litellm"):
        if framework := _framework_of(frame.f_globals.get("__name__")):
            found = framework
            frames.append(frame)
        frame = frame.f_back
    return found, frames


@functools.lru_cache(maxsize=4096)
def _framework_of(module: object) -> str | None:
    return next((name for name, adapters in _ADAPTERS.items() if str(module).startswith(adapters)), None)


def _langgraph_thread(_: Sequence[FrameType]) -> object:
    settings = sys.modules["langchain_core.runnables.config"].var_child_runnable_config.get()["configurable"]
    # An agent that runs inside a tool inherits the thread, but has a history and a cache of its own.
    outer = str(settings.get("checkpoint_ns")).rpartition("|")[0]
    return f"{settings['thread_id']}/{outer}" if "tools:" in outer else settings["thread_id"]


def _litellm_session(frames: Sequence[FrameType]) -> object:
    frame = next(
        frame for frame in frames if "logging_obj" in frame.f_code.co_varnames and frame.f_locals["logging_obj"]
    )
    return frame.f_locals["logging_obj"].litellm_session_id


# By framework: the package that must be loaded, and how to read its name for the conversation.
_SESSIONS: dict[str, tuple[str, Callable[[Sequence[FrameType]], object]]] = {
    "langchain": ("langchain_core", _langgraph_thread),
    "pydantic-ai": (
        "pydantic_ai",
        lambda _: sys.modules["pydantic_ai._run_context"].get_current_run_context().conversation_id,
    ),
    "openai-agents": ("agents.tracing", lambda _: sys.modules["agents.tracing"].get_current_trace().group_id),
    "litellm": ("litellm", _litellm_session),
}


def framework_session(framework: str | None = None, frames: Sequence[FrameType] = ()) -> str | None:
    """The session that the calling framework names, or else that of any framework whose run is in progress here."""
    for name in (framework, *_SESSIONS) if framework in _SESSIONS else _SESSIONS:
        package, read = _SESSIONS[name]
        try:
            if package in sys.modules and (session := as_name(read(frames))):
                return session
        except Exception:  # outside a run, or a version that keeps it elsewhere
            continue
    return None
