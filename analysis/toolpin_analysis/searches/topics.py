"""Grouping queries by what they ask for."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from toolpin_analysis.model.evidence import Ints
from toolpin_analysis.searches.local_search import Document
from toolpin_analysis.searches.words import stem, stems_in, words_in, wrapping_of

_MOST_CLUSTERED = 1500  # distinct queries, the most frequent. The rest join the nearest topic.
_FURTHEST = 0.8  # mean cosine distance at which two groups of queries are still one topic
_NEAR = 0.4  # cosine similarity to a topic at which another query belongs to it
_MOST_WORDS = 4
_COMMON_IN_TOPIC = 0.25


class Topics:
    """The topics of the queries that failed. A word that many tools or good queries share says little of a topic."""

    def __init__(self, failed: Sequence[str], others: Sequence[str], documents: Sequence[Document]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        good, wrapping = [stems_in(query) for query in dict.fromkeys(others)], wrapping_of(others)
        self._weights = TfidfVectorizer(analyzer=lambda stems: [s for s in stems if s not in wrapping], binary=True)
        # The failed queries are left out of the weights: a need's own word would count less the more often it failed.
        background = [*good, *(each.stems for each in documents)]
        self._weights.fit([*background, ["", *(each for query in failed for each in stems_in(query))]])

    def of(self, queries: Sequence[str], failed: Sequence[str]) -> Ints:
        """Each query's topic among those of `failed`, or -1."""
        from scipy.sparse import csr_array
        from sklearn.cluster import AgglomerativeClustering
        from sklearn.metrics.pairwise import cosine_distances
        from sklearn.preprocessing import normalize

        clustered = [query for query, _ in Counter(sorted(failed)).most_common(_MOST_CLUSTERED)]
        vectors, count = self._weights.transform(map(stems_in, clustered)), len(clustered)
        clustering = AgglomerativeClustering(
            None, metric="precomputed", linkage="average", distance_threshold=_FURTHEST
        )
        labels = clustering.fit_predict(cosine_distances(vectors)) if count > 1 else np.zeros(1, np.int64)
        topic = dict(zip(clustered, labels.tolist(), strict=True))
        if rest := sorted(set(queries) - topic.keys()):
            centres = normalize(csr_array((np.ones(count), (labels, np.arange(count)))) @ vectors)
            alike = self._weights.transform(map(stems_in, rest)) @ centres.T
            nearest, near = np.ravel(alike.argmax(axis=1)), np.ravel(alike.max(axis=1).toarray()) >= _NEAR
            topic.update(zip(rest, np.where(near, nearest, -1).tolist(), strict=True))
        return np.array([topic[query] for query in queries], np.int64)

    def words(self, queries: Sequence[str]) -> list[str]:
        """Those that tell most about these queries, the most telling first, as they were most often spelt."""
        spellings = Counter(word for query in sorted(queries) for word in dict.fromkeys(words_in(query)))
        spelt = {stem(word): word for word, _ in reversed(spellings.most_common())}
        counts = Counter(each for query in sorted(queries) for each in dict.fromkeys(stems_in(query)))
        rarity, column = self._weights.idf_, self._weights.vocabulary_
        # A word of one query alone says little of the topic, and may be a user's name.
        shared = {each: times for each, times in counts.items() if times >= min(2, len(queries))}
        weight = {each: times * rarity[column[each]] for each, times in shared.items() if each in column}
        least = _COMMON_IN_TOPIC * max(weight.values(), default=0)
        ranked = sorted((each for each in weight if weight[each] >= least), key=lambda each: -weight[each])
        return [spelt[each] for each in ranked[:_MOST_WORDS]]
