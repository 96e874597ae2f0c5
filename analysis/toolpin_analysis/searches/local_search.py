"""A search over a tool list that stands in for the provider's, which is not public."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.model.evidence import Floats, Ints
from toolpin_analysis.platforms.queries import RESULTS_PER_SEARCH, is_pattern, names_asked_for
from toolpin_analysis.searches.words import searched_text, stems_in
from toolpin_collector.records import Definition


class Document(NamedTuple):
    """One tool as a search sees it."""

    name: str
    text: str
    stems: tuple[str, ...]

    def with_more(self, text: str) -> "Document":
        return Document(self.name, f"{self.text} {text}", (*self.stems, *stems_in(text)))


@lru_cache(maxsize=20_000)
def document_of(name: str, definition: Definition | None) -> Document:
    text = searched_text(name, definition)
    return Document(name, text, tuple(stems_in(text)))


class LocalSearch:
    """BM25 for keywords, a regular expression for a pattern, and a lookup for exact names. Tools are positions."""

    def __init__(self, documents: Sequence[Document], search_tools: tuple[str, ...] = ()) -> None:
        self.documents, self._search_tools = documents, search_tools
        self._results: dict[str, list[int]] = {}

    def results(self, query: str) -> list[int]:
        """The best first."""
        if query not in self._results:
            self._results[query] = self._search(query)
        return self._results[query]

    def names(self, query: str) -> list[str]:
        return [self.documents[at].name for at in self.results(query)]

    def scores(self, stems: Sequence[str]) -> Floats:
        """By tool."""
        known = [self._vocabulary[each] for each in stems if each in self._vocabulary]
        return np.asarray(self._bm25.get_scores_from_ids(known) if known else np.zeros(len(self.documents)))

    def with_more(self, texts: Mapping[int, str]) -> "LocalSearch":
        """The same tools, with text added to some."""
        documents = [each.with_more(texts[at]) if at in texts else each for at, each in enumerate(self.documents)]
        return LocalSearch(documents, self._search_tools)

    def _search(self, query: str) -> list[int]:
        if names := names_asked_for(query):
            return [self._positions[name] for name in names if name in self._positions]
        if is_pattern(query, self._search_tools) and (matches := self._matches(query)) is not None:
            return _best(matches)
        return _best(self.scores(stems_in(query)))

    def _matches(self, pattern: str) -> Floats | None:
        """A match in the name ranks first. Arrow runs RE2, on which no pattern can take exponential time."""
        try:
            in_name, in_text = (pc.match_substring_regex(each, pattern, ignore_case=True) for each in self._columns)
        except pa.ArrowInvalid:
            return None  # RE2 has no look-ahead, so such a pattern is searched for by its words.
        return np.asarray(in_name, np.float64) + np.asarray(in_text, np.float64)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {each.name: at for at, each in enumerate(self.documents)}

    @cached_property
    def _columns(self) -> list[pa.Array]:
        return [pa.array([getattr(each, field) for each in self.documents], pa.string()) for field in ("name", "text")]

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        stems = dict.fromkeys(each for document in self.documents for each in document.stems)
        return {each: number for number, each in enumerate(stems)}

    @cached_property
    def _bm25(self) -> Any:
        import bm25s

        index, vocabulary = bm25s.BM25(), self._vocabulary
        corpus = [[vocabulary[each] for each in document.stems] for document in self.documents]
        index.index((corpus, dict(vocabulary)), create_empty_token=False, show_progress=False)
        return index


def _best(scores: Floats) -> list[int]:
    """Ties go to the earlier tool."""
    candidates: Ints = np.flatnonzero(scores > 0)
    if len(candidates) > RESULTS_PER_SEARCH:
        own = scores[candidates]
        candidates = candidates[own >= np.partition(own, -RESULTS_PER_SEARCH)[-RESULTS_PER_SEARCH]]
    return list(candidates[np.argsort(-scores[candidates], kind="stable")][:RESULTS_PER_SEARCH].tolist())
