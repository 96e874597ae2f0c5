"""What providers document about models and the price table lacks: cache minimums, and support for tool search."""

import re

from toolpin_analysis.evidence import Evidence

_CLAUDE = re.compile(r"(?:(\d)(?:[-.](\d))?-)?(opus|sonnet|haiku|fable|mythos)(?:-(\d)(?:[-.](\d))?(?!\d))?")
_GPT = re.compile(r"gpt-(\d)(?:\.(\d+))?")
_USUAL_CACHE_MINIMUM = 1024
_CACHE_MINIMUMS = {
    ("opus", 4, 5): 4096,
    ("opus", 4, 6): 4096,
    ("opus", 4, 7): 2048,
    ("haiku", 3, 0): 2048,
    ("haiku", 3, 5): 2048,
    ("haiku", 4, 5): 4096,
    ("sonnet", 5, 0): 1024,
}


def _claude(model: str) -> tuple[str, int, int] | None:
    match = _CLAUDE.search(model.lower())
    if match is None or not (match[1] or match[4]):
        return None
    major, minor = (match[4], match[5]) if match[4] else (match[1], match[2])
    return match[3], int(major), int(minor or 0)


def cache_minimum(model: str | None) -> int:
    """The shortest prefix that is cached, in tokens."""
    claude = _claude(model or "")
    if claude is None:
        return _USUAL_CACHE_MINIMUM
    return _CACHE_MINIMUMS.get(claude, 512 if claude[1] >= 5 else _USUAL_CACHE_MINIMUM)


def search_prerequisite(evidence: Evidence) -> str | None:
    """What the agent must change before it can use tool search, or None if nothing is known to be in the way."""
    model = (evidence.model or "").lower()
    claude, gpt = _claude(model), _GPT.search(model)
    if evidence.host == "copilot" and claude and claude[0] == "haiku":
        return "a model other than Haiku, on which Copilot CLI has no tool search"
    if claude and claude[1:] < ((4, 0) if evidence.host == "copilot" else (4, 5)):
        return "a Claude model of version 4.5 or later"
    too_old = bool(gpt and (int(gpt[1]), int(gpt[2] or 0)) < (5, 4)) or bool(re.match(r"o\d", model))
    if evidence.api == "converse":
        return "Bedrock's InvokeModel API, since Converse has no tool search"
    if evidence.api == "chat" and evidence.host == "api":
        api = "Anthropic's Messages API" if claude else "the Responses API"
        return f"{api}{' and gpt-5.4 or later' * too_old}, since Chat Completions has no tool search"
    return "gpt-5.4 or later" if too_old else None
