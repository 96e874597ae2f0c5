"""The advice as configuration, ready to paste. Everything here is a pure function of one cohort's result."""

from collections.abc import Callable
from typing import NamedTuple

from toolpin_analysis.configs import (
    anthropic,
    bridges,
    claude_code,
    codex,
    copilot,
    frameworks,
    managed,
    node,
    openai,
    plain,
)
from toolpin_analysis.configs.advice import Advice, Draft, status_notes
from toolpin_analysis.model.advice import Config, ConfigFile
from toolpin_analysis.model.result import CohortResult


class _Target(NamedTuple):
    is_for: str
    fits: Callable[[CohortResult], bool]
    write: Callable[[Advice], Draft]
    framework: bool = False  # named as the framework is: offered, and first, only where the traffic shows it


# The best fit for an agent is the first that fits.
_TARGETS = {
    "langchain": _Target("LangChain", frameworks.fits_langchain, frameworks.write_langchain, True),
    "pydantic-ai": _Target("pydantic-ai", frameworks.fits_pydantic_ai, frameworks.write_pydantic_ai, True),
    "openai-agents": _Target("OpenAI's Agents SDK on Responses", openai.fits, frameworks.write_openai_agents, True),
    "litellm": _Target("LiteLLM on an API with search", frameworks.fits, frameworks.write_litellm, True),
    "strands": _Target("Strands", frameworks.fits_strands, frameworks.write_strands, True),
    "vercel-ai": _Target("the Vercel AI SDK on an API with search", frameworks.fits, node.write_vercel, True),
    "anthropic-node": _Target("Anthropic's Node SDK", anthropic.fits, node.write_anthropic, True),
    "openai-node": _Target("OpenAI's Node SDK on Responses", openai.fits, node.write_openai, True),
    "anthropic": _Target("Anthropic's Messages API", anthropic.fits, anthropic.write),
    "mcp-toolset": _Target("Anthropic's MCP connector", anthropic.has_toolsets, anthropic.write_toolsets),
    "openai": _Target("OpenAI's Responses API", openai.fits, openai.write),
    "claude-code": _Target("Claude Code", lambda result: result.host == "claude-code", claude_code.write),
    "copilot": _Target("Copilot CLI", lambda result: result.host == "copilot", copilot.write),
    "codex": _Target("Codex", lambda result: result.host == "codex", codex.write),
    "managed": _Target("Claude Code or Codex", managed.fits, managed.write),
    "fastmcp": _Target("a FastMCP server as a bridge", bridges.fits_fastmcp, bridges.write_fastmcp),
    "names": _Target("an agent behind a bridge", bridges.is_behind_bridge, bridges.write_names),
    "json": _Target("any agent", lambda result: True, plain.write),
}
TARGETS = tuple(_TARGETS)


def configs_for(result: CohortResult) -> list[Config]:
    """Every config that this agent can use, the best fit first. There are none while the verdict is unknown."""
    configs = (config_for(result, target) for target in _fitting(result))
    return [config for config in configs if config.snippet]


def config_for(result: CohortResult, target: str) -> Config:
    """The config for one of TARGETS. Where there is nothing to paste, the snippet is empty and the notes say why."""
    if result.verdict.strategy == "unknown":
        reasons = [reason.text for reason in result.verdict.reasons] or [result.verdict.summary]
        return Config(target, "text", "", ["There is no verdict yet, so there is nothing to paste.", *reasons])
    if not _fits(target, result):
        wrong = f"The {target} target is for {_TARGETS[target].is_for}, which this agent's traffic does not show."
        return Config(target, "text", "", [wrong, f"Targets that fit: {', '.join(_fitting(result))}."])
    draft = _TARGETS[target].write(Advice(result))
    files = list(draft.files)
    if draft.snippet and not files:
        files.append(ConfigFile(None, draft.language, draft.snippet))
    return Config(target, draft.language, draft.snippet, [*status_notes(result), *draft.notes], files)


def best_target(result: CohortResult) -> str:
    return _fitting(result)[0]


def _fitting(result: CohortResult) -> list[str]:
    """The targets to offer. Another framework's can still be asked for, where it fits the API."""
    offered = (name for name, target in _TARGETS.items() if not target.framework or name == result.framework)
    fitting = [name for name in offered if _fits(name, result)]
    if result.bridge:
        first = "fastmcp" if result.bridge.product == "fastmcp" else "names"
        return sorted(fitting, key=lambda name: name != first)
    if "managed" in fitting:
        fitting.remove("managed")
        if any(reason.code == "many_developers" for reason in result.verdict.reasons):
            return ["managed", *fitting]
    return fitting


def _fits(target: str, result: CohortResult) -> bool:
    own = target in ("fastmcp", "names", "json") or not bridges.is_only_at_bridge(result)
    return own and _TARGETS[target].fits(result)
