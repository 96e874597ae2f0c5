"""Definitions that a keyword search would miss, and pairs that read alike.

TF-IDF over names, descriptions and parameters stands in for the providers' own search, which is not public.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.findings.facts import MAX_LISTED, Facts
from toolpin_analysis.result import Finding
from toolpin_collector.records import Definition

CODES = ("hard_to_find", "confusable_tools")
MAX_COMPARED = 1500
MAX_CHARACTERS = 600
RESULTS_PER_SEARCH = 5
CONFUSABLE_SIMILARITY = 0.9
SHOWN_PAIRS = 3

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\dA-Za-z_]+")
_SCHEMA_SYNTAX = re.compile(
    r'"(?:type|\$schema|format)":"[^"]*"|"(?:properties|description|required|items|enum|default|additionalProperties)":'
)
_SAYS_NOTHING = re.compile(
    r"\d+|[a-z]{1,2}|the|this|that|and|for|with|does|get|set|run|use|call|exec|execute|handle|handler|helper|"
    r"process|perform|tool|function|action|operation|data|input|value|arg|param|stuff|thing|misc|util|internal|todo"
)


class _Reading(NamedTuple):
    """Positions in the list of definitions that was read."""

    vague: list[int]
    outranked: list[int]
    pairs: list[tuple[int, int, float]]


def find(facts: Facts) -> Iterator[Finding]:
    tools = facts.evidence.tools
    editable = np.flatnonzero(facts.offered_now & facts.pinnable)
    defined = [
        (int(index), definition)
        for index in facts.ranked(editable, facts.calls_per_tool)
        if (definition := tools[index].definition) and (definition.description or definition.parameters)
    ][:MAX_COMPARED]
    if len(defined) < 2:
        return
    indexes = [index for index, _ in defined]
    reading = _read(tuple((tools[index].member or tools[index].name, definition) for index, definition in defined))
    if "search" in (facts.result.verdict.strategy, facts.result.verdict.current_strategy):
        yield from _hard_to_find(facts, [indexes[i] for i in reading.vague], [indexes[i] for i in reading.outranked])
    if reading.pairs:
        yield _confusable([(facts.names[indexes[a]], facts.names[indexes[b]], alike) for a, b, alike in reading.pairs])


def _hard_to_find(facts: Facts, vague: list[int], outranked: list[int]) -> Iterator[Finding]:
    pins = pinned.advised(facts.result) or pinned.in_use(facts.result)
    ever_found = set(np.unique(facts.evidence.found.tool).tolist())
    vague, outranked = (
        [tool for tool in tools if tool not in ever_found and not pins.holds(facts.names[tool], facts.servers[tool])]
        for tools in (vague, [tool for tool in outranked if tool not in vague])
    )
    if not vague and not outranked:
        return
    parts = []
    if vague:
        parts.append(f"There is no description, or no word that says what it does, for {facts.few(vague)}.")
    if outranked:
        parts.append(f"A search for its own name ranks five others above {facts.few(outranked)}.")
    yield Finding(
        "hard_to_find",
        f"A keyword search could miss {display.plural(len(vague) + len(outranked), 'tool')}. {' '.join(parts)}",
        facts.listed(vague + outranked),
        "Describe each in the words that a user's request would use, and make its name specific.",
        {"vague": len(vague), "outranked": len(outranked)},
    )


def _confusable(pairs: list[tuple[str, str, float]]) -> Finding:
    shown = "; ".join(f"{a} and {b}" for a, b, _ in pairs[:SHOWN_PAIRS])
    more = f"; and {len(pairs) - SHOWN_PAIRS:,} more" if len(pairs) > SHOWN_PAIRS else ""
    return Finding(
        "confusable_tools",
        f"These tools read almost alike: {shown}{more}. "
        "This comes from their wording, not from mistakes seen in the traffic.",
        list(dict.fromkeys(name for a, b, _ in pairs for name in (a, b)))[:MAX_LISTED],
        "Say in each description when to use it rather than the other, or remove one of the two.",
        {"pairs": len(pairs), "highest_similarity": round(pairs[0][2], 2)},
    )


@lru_cache(maxsize=16)
def _read(tools: tuple[tuple[str, Definition], ...]) -> _Reading:
    from sklearn.feature_extraction.text import TfidfTransformer

    names = [_words(name) for name, _ in tools]
    descriptions = [_words((definition.description or "")[:MAX_CHARACTERS]) for _, definition in tools]
    schemas = [_SCHEMA_SYNTAX.sub("", (definition.parameters or "")[:MAX_CHARACTERS]) for _, definition in tools]
    purposes = [name | told for name, told in zip(names, descriptions, strict=True)]
    texts = [purpose | _words(schema) for purpose, schema in zip(purposes, schemas, strict=True)]
    vague = [i for i, text in enumerate(texts) if not descriptions[i] or all(map(_SAYS_NOTHING.fullmatch, text))]
    if not any(texts):
        return _Reading(vague, [], [])
    # A word counts once, because BM25 gives little for repeating it.
    columns = {word: column for column, word in enumerate(sorted(set().union(*texts)))}
    present = _presence([*texts, *names, *purposes], columns)
    weighted = TfidfTransformer().fit(present[: len(tools)]).transform(present)
    index, queries, told = (weighted[part * len(tools) :][: len(tools)] for part in range(3))
    matched = (queries @ told.sign().T).toarray()
    scores = (queries @ index.T).toarray()
    # A rival counts only if its name or description has every word of the name, which holds for any keyword ranking.
    rivals = (matched >= matched.diagonal()[:, None] - 1e-6) & (scores > scores.diagonal()[:, None])
    outranked = np.flatnonzero(rivals.sum(axis=1) >= RESULTS_PER_SEARCH).tolist()

    similarity = np.triu((told @ told.T).toarray(), k=1)
    # Each tool's nearest neighbour is enough, and keeps a family of look-alikes from growing as its square.
    nearest = similarity.argmax(axis=1)
    pairs = [(a, int(b), float(similarity[a, b])) for a, b in enumerate(nearest)]
    alike = [pair for pair in pairs if pair[2] >= CONFUSABLE_SIMILARITY]
    return _Reading(vague, outranked, sorted(alike, key=lambda pair: -pair[2]))


def _presence(texts: list[set[str]], columns: dict[str, int]) -> Any:
    from scipy.sparse import csr_matrix

    words = [column for text in texts for column in sorted(map(columns.__getitem__, text))]
    starts = np.cumsum([0, *map(len, texts)])
    return csr_matrix((np.ones(len(words), np.float32), words, starts), (len(texts), len(columns)))


def _words(text: str) -> set[str]:
    words = " ".join(_WORD.findall(text)).lower().split()
    return {word[:-1] if word[-1] == "s" and len(word) > 4 else word for word in words}
