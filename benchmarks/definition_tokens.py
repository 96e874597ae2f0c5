"""Fit the coefficients in `platforms/tokenizers.py`, and measure their errors on counts made by the providers.

Usage: python benchmarks/definition_tokens.py DATA, where DATA holds catalogs/ and exchanges/ (see docs/accuracy.md).
"""

import argparse
import gzip
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linprog, nnls

from toolpin_analysis.platforms import model_of, tokenizers
from toolpin_analysis.platforms.tokenizers import CLAUDE, OLDER_CLAUDE, OPENAI

# Anthropic's published size of the tool-use system prompt: (tool_choice auto, tool_choice any or tool).
TOOL_PROMPTS = {
    "claude-opus-5": (286, 406),
    "claude-opus-4-8": (290, 410),
    "claude-sonnet-4-6": (497, 589),
    "claude-opus-4-6": (497, 589),
    "claude-sonnet-4-5": (496, 588),
    "claude-haiku-4-5": (496, 588),
}
# Below this size a request's framing is as large as its definitions, and says little about them.
SMALLEST_CHECKED = 100
PLAIN_KEYS = {"model", "messages", "input", "system", "instructions", "tools", "tool_choice", "stream"}
PLAIN_KEYS |= {"stream_options", "prompt_cache_key"}
PLAIN_KEYS |= {"max_tokens", "max_completion_tokens", "max_output_tokens", "temperature", "include", "n", "stop"}


@dataclass(frozen=True)
class Opening:
    """A conversation's first request, made of text and tools alone, with the provider's count."""

    model: str
    api: str
    forced: bool
    texts: tuple
    tools: tuple
    hosted_search: bool
    deferred: int
    tokens: int


def definition(tool):
    tool = tool.get("function", tool)
    schema = tool.get("inputSchema") or tool.get("input_schema") or tool.get("parameters")
    return tool["name"], tool.get("description"), json.dumps(schema, separators=(",", ":"), ensure_ascii=False)


def features(texts):
    """Total bytes, marks and pieces."""
    return np.array([(*tokenizers.measure(text), 1) for text in texts], float).reshape(-1, 3).sum(axis=0)


def tool_features(tools, family):
    return features(tokenizers.definition_text(*tool, family) for tool in tools)


def shipped(tools, family):
    return sum(tokenizers.estimate_definition(*tool, family) for tool in tools)


def fit_shares(x, y):
    """Least squares on relative error, so that a large catalog counts no more than a small one."""
    return nnls(x / y[:, None], np.ones(len(y)))[0]


def fit_medians(x, y):
    """Least absolute errors, as a linear programme. Each counts by the inverse root of its size."""
    slack, weights = np.eye(len(y)), y**-0.5
    costs = np.concatenate([np.full(2 * x.shape[1], 1e-6), weights, weights])
    parts = linprog(costs, A_eq=np.hstack([x, -x, slack, -slack]), b_eq=y).x
    return parts[: x.shape[1]] - parts[x.shape[1] : 2 * x.shape[1]]


def leave_one_out(groups):
    return ((groups != group, np.flatnonzero(groups == group)) for group in np.unique(groups))


def counted_catalogs(data):
    counts = json.loads((data / "catalogs" / "claude-token-counts.json").read_text())
    for server in counts["servers"].values():
        tools = [definition(t) for t in json.loads((data / "catalogs" / server["catalog"]).read_text())["tools"]]
        yield tools, server["claude_tokens"] - TOOL_PROMPTS[counts["model"]][0], server["o200k_tokens"]


def catalog_errors(data):
    """Relative errors on the counted catalogs, by method, and the coefficients fitted to all of them."""
    catalogs, claude, o200k = zip(*counted_catalogs(data), strict=True)
    x = np.array([tool_features(tools, CLAUDE)[:2] for tools in catalogs])
    y = np.array(claude, float)
    held_out = [x[b[0]] @ fit_shares(x[a], y[a]) for a, b in leave_one_out(np.arange(len(y)))]
    estimates = {
        "leave-one-out": np.array(held_out),
        "as shipped": np.array([shipped(tools, CLAUDE) for tools in catalogs]),
        "characters / 4": x[:, 0] / 4,
        "400 a tool": np.array([400 * len(tools) for tools in catalogs]),
    }
    fitted = {"claude": fit_shares(x, y), "JSON in o200k": fit_shares(x, np.array(o200k, float))}
    return {method: estimate / y - 1 for method, estimate in estimates.items()}, fitted


def texts_of(content):
    """The strings of a text-only message; None stands for any other part."""
    if isinstance(content, list):
        return [part.get("text") for part in content]
    return [content] if content else []


def first_pass_tokens(entry):
    """The prompt's size, or None where server-side passes were added to it."""
    response = entry.get("response")
    for line in (entry.get("response_sse") or "").splitlines():
        if line.startswith("data:") and '"message_start"' in line:
            response = json.loads(line.removeprefix("data:"))["message"]
    usage = response.get("usage") if isinstance(response, dict) else None
    if not usage or re.search(r'"type": "(server_tool_use|tool_search_call)"', json.dumps(response)):
        return None
    keys = ("input_tokens", "prompt_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return sum(usage.get(key) or 0 for key in keys)


def adds_hidden_text(request):
    """Whether the request has an option, such as an output schema, that may put text of its own in the prompt."""
    return any(value for key, value in request.items() if key not in PLAIN_KEYS)


def opening(entry):
    request = entry.get("request")
    if not isinstance(request, dict) or "model" not in request or adds_hidden_text(request):
        return None
    turns = request.get("messages") or request.get("input") or []
    turns = [{"role": "user", "content": turns}] if isinstance(turns, str) else turns
    texts = texts_of(request.get("system") or request.get("instructions"))
    texts += [text for turn in turns for text in texts_of(turn.get("content"))]
    offered = [tool for tool in request.get("tools") or [] if not tool.get("type", "").startswith("tool_search")]
    tokens = first_pass_tokens(entry)
    if not tokens or None in texts or any(turn.get("role") not in ("user", "system", "developer") for turn in turns):
        return None
    if any(tool.get("type") not in (None, "function") for tool in offered):
        return None
    choice = request.get("tool_choice")
    return Opening(
        model=request["model"].removesuffix("-20250929"),
        api=entry["url_path"],
        forced=isinstance(choice, dict) and choice.get("type") not in ("auto", "none"),
        texts=tuple(texts),
        tools=tuple(definition(tool) for tool in offered if not tool.get("defer_loading")),
        hosted_search=len(offered) < len(request.get("tools") or []),
        deferred=sum(bool(tool.get("defer_loading")) for tool in offered),
        tokens=tokens,
    )


def openings(data):
    found = []
    for path in sorted((data / "exchanges").glob("*.jsonl.gz")):
        with gzip.open(path, "rt") as lines:
            entries = [json.loads(line) for line in lines]
        # Its maintainers edited this recording.
        found += [opening(entry) for entry in entries if "saves_input_tokens" not in entry["source"]]
    return [request for request in dict.fromkeys(found) if request]


def tool_prompt(request):
    return TOOL_PROMPTS[request.model][request.forced] if request.model in TOOL_PROMPTS else 0


def usage_features(request, family):
    size, marks, pieces = features(request.texts)
    if family != OPENAI:
        # Too few Claude requests have punctuation to fit its rate, so OpenAI's rates are scaled by one factor.
        size, marks = sum(tokenizers.estimate_text(text, OPENAI) for text in request.texts), 0
    return [*tool_features(request.tools, family)[:2], size, marks, pieces]


def fit_usage(requests, family):
    """Median regression of prompt tokens on text, definitions and framing. Returns errors on held-out tool lists."""
    framings = sorted({framing(request) for request in requests})
    x = np.array([[*usage_features(r, family), *(framing(r) == name for name in framings)] for r in requests])
    y = np.array([r.tokens - (tool_prompt(r) if r.tools else 0) for r in requests], float)
    groups = np.array([str(r.tools) for r in requests])
    errors = []
    for train, test in leave_one_out(groups):
        rates = fit_medians(x[train], y[train])
        counted = np.median(y[test] - x[test, 2:] @ rates[2:])
        estimate = x[test[0], :2] @ rates[:2]
        if max(estimate, counted) >= SMALLEST_CHECKED and requests[test[0]].tools:
            errors.append((estimate / counted - 1, shipped(requests[test[0]].tools, family) / counted - 1))
    return np.array(errors), fit_medians(x, y)[:4]


def framing(request):
    """Requests that the provider wraps in the same fixed text."""
    reasoning_chat = request.model.startswith(("gpt-5", "o")) and "chat" in request.api
    return bool(request.tools), reasoning_chat, "chat" in request.api


def usage_errors(requests, family):
    plain = [r for r in requests if model_of(r.model).tokenizer == family and not r.hosted_search and not r.deferred]
    # A prompt smaller than the tool prompt was recorded on another model than the one it names.
    usable = [r for r in plain if family == OPENAI or not r.tools or 0 < tool_prompt(r) < r.tokens]
    return fit_usage(usable, family)


def search_tool_sizes(requests):
    """What is left of a prompt with a hosted search tool, once everything else in it is taken away."""
    for r in requests:
        if r.hosted_search and (r.model in TOOL_PROMPTS or r.model.startswith("gpt")):
            family = model_of(r.model).tokenizer
            rest = tool_prompt(r) + shipped(r.tools, family) + sum(tokenizers.estimate_text(t, family) for t in r.texts)
            yield r.model, r.tokens - rest, tokenizers.search_tool_tokens(family)


def describe(errors):
    size = np.abs(errors)
    return f"mean {size.mean():.1%}, 90th percentile {np.quantile(size, 0.9):.1%}, bias {errors.mean():+.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    errors, fitted = catalog_errors(data)
    print("Claude 4.7 and later, nine counted catalogs")
    for method, error in errors.items():
        print(f"  {method:16}{describe(error)}")
    for name, rates in fitted.items():
        print(f"  fitted, {name}: {rates.round(4)}")
    requests = openings(data)
    for family in (OLDER_CLAUDE, OPENAI):
        error, rates = usage_errors(requests, family)
        print(f"{family}, {len(error)} tool lists of {SMALLEST_CHECKED} tokens or more in recorded usage")
        print(f"  {'leave-one-out':16}{describe(error[:, 0])}\n  {'as shipped':16}{describe(error[:, 1])}")
        print(f"  fitted, definitions: {rates[:2].round(4)}, text: {rates[2:].round(4)}")
    print("Hosted search tool")
    for model, left, ours in search_tool_sizes(requests):
        print(f"  {model:20}{left:4.0f} in recorded usage, {ours:.0f} as shipped")


if __name__ == "__main__":
    main()
