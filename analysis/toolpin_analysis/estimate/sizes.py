"""How many tokens each tool's definition takes, loaded and deferred."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.calibration import calibrate, on_current_tokenizer
from toolpin_analysis.evidence import Evidence, Flags, Floats, Tool
from toolpin_analysis.figure import Basis, Figure, weakest
from toolpin_analysis.platforms import tokenizers

# For a tool known only by name, with too few defined tools of its own server to compare it with.
_ASSUMED_TOKENS, _ASSUMED_ERROR = 400.0, 0.6
_LEAST_ERROR = 0.03
_ONE_TOOL_ERROR = 0.12
_ENOUGH_PEERS = 5
# Tools that no search ever loaded may differ from those of the same server that were seen.
_LEAST_UNSEEN_ERROR = 0.25


@dataclass(frozen=True)
class Sizes:
    """By tool. `low` and `high` are the ends of the range for a total, in which the errors of single tools cancel."""

    tokens: Floats
    low: Floats
    high: Floats
    visible: Floats  # what stays in context while the tool is deferred
    bases: tuple[Basis | None, ...]  # None where nothing can be said; the tool then counts as no tokens
    individual: Flags  # false where the size is only the mean of other tools
    search_tool: float  # one that the agent would add
    search_text: float  # a search call and its result, definitions aside

    def basis(self, tools: Flags) -> Basis:
        """That of the tools that make up most of the total."""
        share = {
            basis: float(self.tokens[tools & (np.array(self.bases) == basis)].sum())
            for basis in set(self.bases)
            if basis
        }
        return weakest("measured", *(basis for basis, tokens in share.items() if tokens > 0.2 * sum(share.values())))

    def figure(self, tool: int) -> Figure | None:
        basis, tokens = self.bases[tool], float(self.tokens[tool])
        if basis is None:
            return None
        error = 0 if basis == "measured" else float(np.hypot(1 - self.low[tool] / max(tokens, 1), _ONE_TOOL_ERROR))
        low, high = (1 - error, 1 + error) if self.individual[tool] else (0.25, 2.5)
        return Figure(round(tokens), round(tokens * max(low, 0)), round(tokens * high), basis)


def measure_sizes(evidence: Evidence) -> Sizes:
    tools, family = evidence.tools, evidence.profile.model.tokenizer
    search_tool = tokenizers.search_tool_tokens(family)
    prior = np.array([_own_size(tool, family, search_tool) for tool in tools], dtype=np.float64)
    counted = np.array([tool.counted_tokens is not None for tool in tools], dtype=np.bool_)
    ordinary = np.array([tool.kind in ("function", "builtin") for tool in tools], dtype=np.bool_)
    defined, named = ~np.isnan(prior) & ~counted, np.isnan(prior) & ordinary
    # One server's tools say little of the size of another's, or of a client's own.
    origins = ["" if tool.kind == "builtin" else f"server {tool.server}" for tool in tools]
    origin = np.unique(origins, return_inverse=True)[1]
    for each in np.unique(origin[named]):
        peers = prior[(origin == each) & ordinary & ~named]
        prior[(origin == each) & named] = peers.mean() if len(peers) >= _ENOUGH_PEERS else _ASSUMED_TOKENS
    unknown = np.isnan(prior)

    fit = calibrate(evidence, np.nan_to_num(prior), defined, named, (tokenizers.relative_error(family), _ASSUMED_ERROR))
    named_basis: Basis = "estimated" if (fit.seen & named).any() else "assumed"
    has_peers = np.bincount(origin, ordinary & (~named | fit.seen))[origin] >= _ENOUGH_PEERS
    error = np.select(
        [counted, defined, fit.seen, has_peers],
        [0, max(fit.defined_error, _LEAST_ERROR), _ONE_TOOL_ERROR, max(fit.named_error, _LEAST_UNSEEN_ERROR)],
        max(fit.named_error, _ASSUMED_ERROR),
    )
    tokens = _within_prompts(evidence, fit.tokens, counted)
    scale = np.where(defined, tokens / np.fmax(prior, 1), 1)
    visible = np.minimum(np.array([_visible(tool, evidence, family) for tool in tools]) * scale, tokens)
    bases: list[Basis | None] = [
        None if unknown[i] else "measured" if counted[i] else named_basis if named[i] else "estimated"
        for i in range(len(tools))
    ]
    high = _within_prompts(evidence, tokens * (1 + error), counted)
    low = tokens * np.maximum(1 - error, 0.1)
    return Sizes(tokens, low, high, visible, tuple(bases), ~named | fit.seen, search_tool, fit.search_text)


def _own_size(tool: Tool, family: str, search_tool: float) -> float:
    if tool.counted_tokens is not None:
        return tool.counted_tokens
    if (definition := tool.definition) and (definition.description or definition.parameters):
        return tokenizers.estimate_definition(tool.name, definition.description, definition.parameters, family)
    return search_tool if tool.kind == "search" else np.nan


def _visible(tool: Tool, evidence: Evidence, family: str) -> float:
    if evidence.profile.leaves_visible == "name":
        return tokenizers.estimate_text(tool.name + "\n", family)
    if evidence.profile.leaves_visible == "stub" and tool.server is None:
        description = (tool.definition and tool.definition.description) or ""
        return tokenizers.estimate_text(f"{tool.name}: {description}", family)
    return 0.0


def _within_prompts(evidence: Evidence, tokens: Floats, counted: Flags) -> Floats:
    """Loaded definitions cannot be longer than the prompts that held them, or than the client's own count."""
    requests = evidence.requests
    room = np.full(len(evidence.setups) + 1, np.inf)
    limit = np.fmin(requests.prompt, requests.definition_tokens)
    np.fmin.at(room, requests.setup, np.where((limit > 0) & on_current_tokenizer(evidence), limit, np.nan))
    uses = np.bincount(requests.setup[requests.setup >= 0], minlength=len(evidence.setups))
    scales, weights = [], []
    for index in np.argsort(-uses, kind="stable")[:20]:
        setup = evidence.setups[index]
        loaded = tokens[setup.tools] * (1 - setup.deferred)
        fixed, estimated = loaded[counted[setup.tools]].sum(), loaded[~counted[setup.tools]].sum()
        if setup.strategy != "unknown" and estimated > 0:
            scales.append(np.clip((room[index] - fixed) / estimated, 0.05, 1))
            weights.append(uses[index])
    scale = np.quantile(scales, 0.5, weights=weights, method="inverted_cdf") if scales else 1.0
    return np.where(counted, tokens, tokens * scale)
