"""What a tool list's wording shows with no traffic: tools that say nothing, are outranked, or read like another."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from toolpin_analysis.platforms.queries import RESULTS_PER_SEARCH
from toolpin_analysis.searches.words import purpose_of, searched_text, stems_in, words_in
from toolpin_collector.records import Definition

ALIKE = 0.9  # cosine similarity
_MOST_CHARACTERS = 600
_ROWS_AT_ONCE = 500  # of the table of similarities, which bounds memory
_SAYS_NOTHING = re.compile(
    r"[a-z]{1,2}|does|get|set|run|call|exec|execute|handle|handler|helper|process|perform|function|action|operation|"
    r"data|input|value|args?|params?|stuff|things?|misc|utils?|internal|todo"
)


class Reading(NamedTuple):
    """Positions in the list of definitions that was read."""

    vague: list[int]
    outranked: list[int]  # a search for its own name ranks a full page of others above it
    pairs: list[tuple[int, int, float]]  # with their similarity, the most alike first


class _Wording(NamedTuple):
    """The terms in one tool's name, in its name and description, and in all that a search reads."""

    name: list[str]
    purpose: list[str]
    text: list[str]
    is_vague: bool


@lru_cache(maxsize=16)
def read_wording(tools: tuple[tuple[str, Definition], ...]) -> Reading:
    """`tools` are short names with their definitions."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    worded = [_wording_of(*tool) for tool in tools]
    vague, texts = [at for at, each in enumerate(worded) if each.is_vague], [each.text for each in worded]
    if len(tools) < 2 or not any(texts):
        return Reading(vague, [], [])
    # A word counts once, because BM25 gives little for repeating it.
    weights = TfidfVectorizer(analyzer=list, binary=True, dtype=np.float32)
    index = weights.fit_transform(texts)
    queries, told = weights.transform(each.name for each in worded), weights.transform(each.purpose for each in worded)
    outranked, pairs = [], []
    for start in range(0, len(tools), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(tools)))
        scores, asked = (queries[rows] @ index.T).toarray(), queries[rows].sign()
        # A rival counts only if its name or description has every word of the name, which holds for any ranking.
        has_every_word = (asked @ told.sign().T).toarray() == np.asarray(asked.sum(axis=1))
        rivals = has_every_word & (scores > scores[rows - start, rows][:, None] + 1e-6)
        outranked += rows[rivals.sum(axis=1) >= RESULTS_PER_SEARCH].tolist()
        # Each tool's nearest neighbour is enough, and keeps a family of look-alikes from growing as its square.
        similarity = np.triu((told[rows] @ told.T).toarray(), k=start + 1)
        nearest = zip(rows.tolist(), similarity.argmax(axis=1).tolist(), similarity.max(axis=1).tolist(), strict=True)
        pairs += [pair for pair in nearest if pair[2] >= ALIKE]
    return Reading(vague, [at for at in outranked if at not in vague], sorted(pairs, key=lambda pair: -pair[2]))


@lru_cache(maxsize=4096)  # agents share servers, and so tools, even where their lists differ
def _wording_of(name: str, definition: Definition) -> _Wording:
    text = searched_text(name, definition)
    says_nothing = not words_in(definition.description or "") or all(
        map(_SAYS_NOTHING.fullmatch, words_in(text[:_MOST_CHARACTERS]))
    )
    purpose = purpose_of(name, definition)[:_MOST_CHARACTERS]
    return _Wording(stems_in(name), _terms(purpose), _terms(text[: 2 * _MOST_CHARACTERS]), says_nothing)


def _terms(text: str) -> list[str]:
    """Numbers are kept, since they may be all that tells two tools apart."""
    return [*stems_in(text), *re.findall(r"\d+", text)]
