"""How many tokens each tool's definition takes, loaded and deferred."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from toolpin_analysis.estimate.bridges import calibrate_results, result_extra_tokens
from toolpin_analysis.estimate.calibration import on_current_tokenizer
from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Tool
from toolpin_analysis.model.figure import Basis, End, Figure, weakest
from toolpin_analysis.platforms import tokenizers
from toolpin_analysis.platforms.apis import NAMESPACE_SIZE, NAMESPACE_TOKENS, STUB_SHARE

_ENOUGH_PEERS = 5
_ENOUGH_TO_SKIP_ONE = 20  # prompts: the shortest is then left out, so that one wrong count cannot shrink every tool
_MOST_SETUPS = 20  # more would only take longer


@dataclass(frozen=True)
class Sizes:
    """By tool. `low` and `high` are the ends of the range for a total, in which the errors of single tools cancel."""

    tokens: Floats
    low: Floats
    high: Floats
    visible: Floats  # what stays in context while the tool is deferred
    least_visible: Floats  # the same as the vendor documents it
    in_namespace: Floats  # the same for a function in a namespace, whose description lists its name
    flat: Flags  # top-level functions that leave a stub
    bases: tuple[Basis | None, ...]  # None where nothing can be said; the tool then counts as no tokens
    individual: Flags  # false where the size is only the mean of other tools
    search_tool: float  # one that the agent would add
    search_text: float  # a search call and its result, definitions aside
    as_text: Floats  # in a bridge's search result; NaN where the traffic does not show it
    text_extra: float  # what such a result is taken to add to any other definition

    def tokens_at(self, end: End) -> Floats:
        return {"value": self.tokens, "low": self.low, "high": self.high}[end]

    def text_at(self, tokens: Floats) -> Floats:
        return np.where(np.isnan(self.as_text), tokens + self.text_extra, self.as_text)

    def hiding(self, tools: Flags) -> "Sizes":
        """A bridge leaves nothing of a tool in context."""
        shown = ~tools
        return replace(
            self, visible=self.visible * shown, least_visible=self.least_visible * shown, flat=self.flat & shown
        )

    def visible_at(self, tokens: Floats, stubs: End = "value", namespaces: bool = False) -> Floats:
        """What stays visible is counted by the same tokenizer as the rest, so it moves with `tokens`."""
        whole = np.where(self.flat, np.minimum(self.visible / STUB_SHARE, self.tokens), self.visible)
        visible = {"value": self.visible, "low": self.least_visible, "high": whole}[stubs]
        visible = np.where(self.flat & namespaces, self.in_namespace, visible)
        scaled: Floats = visible * tokens / np.maximum(self.tokens, 1)
        return scaled

    def basis(self, tools: Flags) -> Basis:
        """That of the tools that make up most of the total."""
        share: defaultdict[Basis, float] = defaultdict(float)
        for tool, tokens in zip(np.flatnonzero(tools).tolist(), self.tokens[tools].tolist(), strict=True):
            if basis := self.bases[tool]:
                share[basis] += tokens
        return weakest("measured", *(basis for basis, tokens in share.items() if tokens > 0.2 * sum(share.values())))

    def figures(self) -> list[Figure | None]:
        error = np.hypot(1 - self.low / np.maximum(self.tokens, 1), priors.ONE_TOOL_ERROR.value)
        error[[basis == "measured" for basis in self.bases]] = 0
        named = priors.NAMED_TOOL_OVER_MEAN
        low, high = np.where(self.individual, [np.maximum(1 - error, 0), 1 + error], [[named.low], [named.high]])
        ends = np.rint([self.tokens, self.tokens * low, self.tokens * high]).astype(np.int64).tolist()
        return [
            basis and Figure(value, low, high, basis) for value, low, high, basis in zip(*ends, self.bases, strict=True)
        ]


def measure_sizes(evidence: Evidence, passes: PassTable) -> Sizes:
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
        own = origin == each
        peers = prior[own & ordinary & ~named]
        built_in = "" in np.array(origins)[own]
        prior[own & named] = _guess(evidence, peers, built_in)[own & named]
    unknown = np.isnan(prior)

    fit, as_text = calibrate_results(
        evidence, passes, np.nan_to_num(prior), defined, named, origin, tokenizers.relative_error(family)
    )
    fitted = np.bincount(origin, fit.seen & named)[origin] > 0
    has_peers = np.bincount(origin, ordinary & (~named | fit.seen))[origin] >= _ENOUGH_PEERS
    error = np.select(
        [counted, defined, fit.seen, has_peers],
        [
            0,
            max(fit.defined_error, priors.LEAST_CATALOG_ERROR.value),
            priors.ONE_TOOL_ERROR.value,
            np.maximum(fit.named_error, priors.NAMED_TOOLS_ERROR_WITH_PEERS.value),
        ],
        np.maximum(fit.named_error, priors.NAMED_TOOLS_ERROR.value),
    )
    error = np.where(named & ~np.isnan(as_text), np.maximum(error, priors.RESULT_TEXT_ERROR.value), error)
    room = _shortest_prompts(evidence, passes)
    # What is least sure gives way first.
    guessed = named & ~fit.seen
    tokens = np.maximum(_within_prompts(evidence, room, fit.tokens, ~guessed), fit.tokens * (1 - error))
    tokens = _within_prompts(evidence, room, tokens, counted)
    scale = np.where(defined, tokens / np.fmax(prior, 1), 1)
    leaves = evidence.profile.leaves_visible
    flat = np.array([leaves == "stub" and tool.kind == "function" and tool.server is None for tool in tools], np.bool_)
    name = np.array([tokenizers.estimate_text(tool.name + "\n", family) for tool in tools]) * scale
    least = name * (leaves == "name")
    least[flat] = [_stub(tools[index], prior[index], family) * scale[index] for index in np.flatnonzero(flat)]
    least, grouped = np.minimum([least, name + NAMESPACE_TOKENS / NAMESPACE_SIZE], tokens)
    visible = _stubs_within_prompts(evidence, room, tokens, least, np.maximum(least, STUB_SHARE * tokens * flat))
    bases = np.select([unknown, counted, named & ~fitted], [np.array(None), "measured", "assumed"], "estimated")
    high = _within_prompts(evidence, room, tokens * (1 + error), counted)
    high[unknown & np.array([tool.kind == "provider" for tool in tools], np.bool_)] = priors.PROVIDERS_TOOL_TOKENS.high
    low = tokens * np.maximum(1 - error, 0.1)
    return Sizes(
        tokens,
        low,
        high,
        visible,
        least,
        grouped,
        flat,
        tuple(bases.tolist()),
        ~named | fit.seen,
        search_tool,
        fit.search_text,
        as_text,
        result_extra_tokens(evidence),
    )


def _own_size(tool: Tool, family: str, search_tool: float) -> float:
    if tool.counted_tokens is not None:
        return tool.counted_tokens
    if (definition := tool.definition) and (definition.description or definition.parameters):
        examples = tokenizers.estimate_examples(definition.examples, family) if definition.examples else 0
        return (
            tokenizers.estimate_definition(tool.name, definition.description, definition.parameters, family) + examples
        )
    return search_tool if tool.kind == "search" else np.nan


def _guess(evidence: Evidence, peers: Floats, built_in: bool) -> Floats:
    """By tool, for one known only by name. `peers` are the sizes of the others from its server, or from its client."""
    client, family = evidence.profile.client, evidence.profile.model.tokenizer
    loaded = deferred = tokenizers.ASSUMED_TOOL_TOKENS[family]
    if built_in and client.built_in_sizes:
        loaded, deferred = (tokenizers.estimate_measured(size, family) for size in client.built_in_sizes)
    defers = np.array([tool.name in client.defers_built_ins for tool in evidence.tools], np.bool_)
    for setup in evidence.setups:
        defers[setup.tools[setup.deferred > 0]] = True
    # A log that defines some of a client's own tools defines those that are loaded.
    scale = peers.mean() / loaded if len(peers) >= _ENOUGH_PEERS else 1
    return np.where(defers, deferred, loaded) * scale


def _stub(tool: Tool, tokens: float, family: str) -> float:
    """The tokens of a tool's name and description."""
    if tool.definition is None:
        return tokenizers.estimate_text(tool.name, family) + priors.DESCRIPTION_SHARE.value * tokens
    return tokenizers.estimate_text(f"{tool.name}: {tool.definition.description or ''}", family)


def _shortest_prompts(evidence: Evidence, passes: PassTable) -> Floats:
    """By setup. The client's own count of loaded definitions stands in where that is less."""
    requests, room = evidence.requests, np.full(len(evidence.setups) + 1, np.inf)
    limit = np.fmin(np.fmin(passes.prompt, requests.first_pass), requests.definition_tokens)
    rows = np.flatnonzero((limit > 0) & on_current_tokenizer(evidence))
    rows = rows[np.lexsort((limit[rows], requests.setup[rows]))]
    setups, first, count = np.unique(requests.setup[rows], return_index=True, return_counts=True)
    room[setups] = limit[rows[first + (count >= _ENOUGH_TO_SKIP_ONE)]]
    return room


def _stubs_within_prompts(evidence: Evidence, room: Floats, tokens: Floats, least: Floats, most: Floats) -> Floats:
    """Where functions are deferred already, their stubs cannot be longer than the prompts that held them."""
    for index in _most_used(evidence)[0]:
        setup = evidence.setups[index]
        if not setup.emulated and (beyond := (most - least)[setup.tools] @ setup.deferred):
            fixed = tokens[setup.tools] @ (1 - setup.deferred) + least[setup.tools] @ setup.deferred
            return least + (most - least) * float(np.clip((room[index] - fixed) / beyond, 0, 1))
    return most


def _most_used(evidence: Evidence) -> tuple[Ints, Ints]:
    """Setups, the most used first; and by setup, its requests."""
    uses = np.bincount(evidence.requests.setup[evidence.requests.setup >= 0], minlength=len(evidence.setups))
    return np.argsort(-uses, kind="stable")[:_MOST_SETUPS], uses


def _within_prompts(evidence: Evidence, room: Floats, tokens: Floats, kept: Flags) -> Floats:
    """Loaded definitions cannot be longer than the prompts that held them, so all but those `kept` shrink to fit."""
    most_used, uses = _most_used(evidence)
    scales, weights = [], []
    for index in most_used:
        setup = evidence.setups[index]
        loaded = tokens[setup.tools] * (1 - setup.deferred)
        fixed, estimated = loaded[kept[setup.tools]].sum(), loaded[~kept[setup.tools]].sum()
        if setup.strategy != "unknown" and estimated > 0:
            scales.append(np.clip((room[index] - fixed) / estimated, 0.05, 1))
            weights.append(uses[index])
    scale = np.quantile(scales, 0.5, weights=weights, method="inverted_cdf") if scales else 1.0
    return np.where(kept, tokens, tokens * scale)
