"""Definitions that a keyword search would miss, and pairs that read alike.

TF-IDF over names, descriptions and parameters stands in for the providers' own search, which is not public.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.findings.view import MAX_LISTED, AgentView
from toolpin_analysis.model.result import Finding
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


def find(agent: AgentView) -> Iterator[Finding]:
    tools = agent.evidence.tools
    editable = np.flatnonzero(agent.offered_now & agent.pinnable)
    defined = [
        (int(index), definition)
        for index in agent.ranked(editable, agent.calls_per_tool)
        if (definition := tools[index].definition) and (definition.description or definition.parameters)
    ][:MAX_COMPARED]
    if len(defined) < 2:
        return
    indexes = [index for index, _ in defined]
    reading = _read(tuple((tools[index].member or tools[index].name, definition) for index, definition in defined))
    if "search" in (agent.result.verdict.strategy, agent.result.verdict.current_strategy):
        yield from _hard_to_find(agent, [indexes[i] for i in reading.vague], [indexes[i] for i in reading.outranked])
    if reading.pairs:
        yield _confusable([(agent.names[indexes[a]], agent.names[indexes[b]], alike) for a, b, alike in reading.pairs])


def _hard_to_find(agent: AgentView, vague: list[int], outranked: list[int]) -> Iterator[Finding]:
    pins = pinned.advised(agent.result) or pinned.in_use(agent.result)
    ever_found = set(np.unique(agent.evidence.found.tool).tolist())
    vague, outranked = (
        [tool for tool in tools if tool not in ever_found and not pins.holds(agent.names[tool], agent.servers[tool])]
        for tools in (vague, [tool for tool in outranked if tool not in vague])
    )
    if not vague and not outranked:
        return
    parts = []
    if vague:
        parts.append(f"There is no description, or no word that says what it does, for {agent.few(vague)}.")
    if outranked:
        parts.append(f"A search for its own name ranks five others above {agent.few(outranked)}.")
    yield Finding(
        "hard_to_find",
        f"A keyword search could miss {display.plural(len(vague) + len(outranked), 'tool')}. {' '.join(parts)}",
        agent.listed(vague + outranked),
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
    names = [_words(name) for name, _ in tools]
    descriptions = [_words((definition.description or "")[:MAX_CHARACTERS]) for _, definition in tools]
    schemas = [_SCHEMA_SYNTAX.sub("", (definition.parameters or "")[:MAX_CHARACTERS]) for _, definition in tools]
    purposes = [name | told for name, told in zip(names, descriptions, strict=True)]
    texts = [purpose | _words(schema) for purpose, schema in zip(purposes, schemas, strict=True)]
    vague = [i for i, text in enumerate(texts) if not descriptions[i] or all(map(_SAYS_NOTHING.fullmatch, text))]
    if not any(texts):
        return _Reading(vague, [], [])
    # A word counts once, because BM25 gives little for repeating it.
    counts = Counter(word for text in texts for word in text)
    rarity = {word: 1 + math.log((1 + len(tools)) / (1 + count)) for word, count in counts.items()}
    # A word that only one tool has adds to the length of its vectors, and to no product with another's.
    shared = {word: column for column, word in enumerate(sorted(word for word in counts if counts[word] > 1))}
    queries, index, told = (_tf_idf(each, rarity, shared) for each in (names, texts, purposes))
    own = [
        math.sqrt(_weight(name, rarity) / (_weight(text, rarity) or 1)) for name, text in zip(names, texts, strict=True)
    ]
    has_every_word = np.sign(queries) @ np.sign(told).T == np.array([[len(name)] for name in names])
    # A rival counts only if its name or description has every word of the name, which holds for any keyword ranking.
    rivals = has_every_word & (queries @ index.T > np.array(own)[:, None] + 1e-6)
    outranked = np.flatnonzero(rivals.sum(axis=1) >= RESULTS_PER_SEARCH).tolist()

    similarity = np.triu(told @ told.T, k=1)
    # Each tool's nearest neighbour is enough, and keeps a family of look-alikes from growing as its square.
    nearest = similarity.argmax(axis=1)
    pairs = [(a, int(b), float(similarity[a, b])) for a, b in enumerate(nearest)]
    alike = [pair for pair in pairs if pair[2] >= CONFUSABLE_SIMILARITY]
    return _Reading(vague, outranked, sorted(alike, key=lambda pair: -pair[2]))


def _tf_idf(texts: list[set[str]], rarity: dict[str, float], columns: dict[str, int]) -> NDArray[np.float32]:
    vectors = np.zeros((len(texts), len(columns)), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        words, length = list(text & columns.keys()), math.sqrt(_weight(text, rarity))
        vector[[columns[word] for word in words]] = [rarity[word] / length for word in words]
    return vectors


def _weight(text: set[str], rarity: dict[str, float]) -> float:
    return math.fsum(rarity[word] ** 2 for word in text)


def _words(text: str) -> set[str]:
    words = " ".join(_WORD.findall(text)).lower().split()
    return {word[:-1] if word[-1] == "s" and len(word) > 4 else word for word in words}
