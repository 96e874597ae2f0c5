"""Edits to descriptions, each tested on sessions that it was not drawn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.searches import Edit, Wording
from toolpin_analysis.platforms import tokenizers
from toolpin_analysis.platforms.queries import names_asked_for
from toolpin_analysis.searches.attempts import Attempts
from toolpin_analysis.searches.local_search import LocalSearch, document_of
from toolpin_analysis.searches.words import stems_in, words_in

FOLDS = 5
_MOST_PHRASES, _MOST_WORDS_A_PHRASE = 5, 8
_MOST_REPLAYED = 5000  # searches, the latest


class Asked(NamedTuple):
    """A search, and the tool that the model went on to call, as a position in the local search."""

    query: str
    tool: int
    session: int
    returned: bool  # by the real search


def replay_queries(
    evidence: Evidence, attempts: Attempts, offered: Flags, search_tools: tuple[str, ...]
) -> Wording | None:
    """None where no query led to a tool whose definition is known."""
    places = [at for at in np.flatnonzero(offered).tolist() if evidence.tools[at].kind != "search"]
    defined = {at: position for position, at in enumerate(places) if evidence.tools[at].definition}
    short = {tool.member or tool.name: at for at, tool in enumerate(evidence.tools) if "_" in tool.name}
    columns = (attempts.sought.tolist(), attempts.session.tolist(), attempts.returned_sought.tolist())
    asked = [
        Asked(query, defined[tool], session, returned)
        for query, tool, session, returned in zip(evidence.searches.query, *columns, strict=True)
        if query
        and tool in defined
        and not names_asked_for(query)
        # A query that names other tools, and not this one, was no attempt at it.
        and (returned or tool in ({short[word] for word in query.split() if word in short} or {tool}))
    ][-_MOST_REPLAYED:]
    if not asked:
        return None
    tools = [evidence.tools[at] for at in places]
    search = LocalSearch([document_of(tool.name, tool.definition) for tool in tools], search_tools)
    agreeing = sum(_finds(search, each) == each.returned for each in asked)
    edits = suggest_edits(search, asked, evidence.profile.model.tokenizer)
    return Wording(searches=len(asked), agreeing=agreeing, edits=edits)


def suggest_edits(search: LocalSearch, asked: Sequence[Asked], tokenizer: str) -> list[Edit]:
    """Those that find their tool more often in held-out sessions, and cost no other tool a search. The best first."""
    missed_in: defaultdict[int, set[int]] = defaultdict(set)
    for each in asked:
        if not _finds(search, each):
            missed_in[each.tool].add(each.session)
    # An edit is drawn from one session's miss and proved on another's.
    candidates = {tool for tool, sessions in missed_in.items() if len(sessions) > 1}
    while candidates:
        after, burying = _held_out(search, asked, candidates)
        before = Counter(each.tool for each in asked if _finds(search, each))
        if (kept := {tool for tool in candidates if after[tool] > before[tool]} - burying) == candidates:
            break
        candidates = kept
    searches, texts = Counter(each.tool for each in asked), _draft(search, asked, candidates)
    edits = [
        Edit(
            tool=search.documents[tool].name,
            text=text,
            tokens=round(tokenizers.estimate_text(text, tokenizer)),
            searches=searches[tool],
            found_before=before[tool],
            found_after=after[tool],
        )
        for tool, text in texts.items()
    ]
    return sorted(edits, key=lambda edit: (edit.found_before - edit.found_after, edit.tool))


def _held_out(search: LocalSearch, asked: Sequence[Asked], tools: set[int]) -> tuple[Counter[int], set[int]]:
    """By tool, the searches that find it after the edits; and the edited tools that pushed another out."""
    fold_of = {session: number % FOLDS for number, session in enumerate(sorted({each.session for each in asked}))}
    found: Counter[int] = Counter()
    burying: set[int] = set()
    for fold in sorted(set(fold_of.values())):
        texts = _draft(search, [each for each in asked if fold_of[each.session] != fold], tools)
        edited = search.with_more(texts)
        for each in asked:
            if fold_of[each.session] != fold:
                continue
            if _finds(edited, each):
                found[each.tool] += 1
            elif _finds(search, each):
                burying |= (set(edited.results(each.query)) - set(search.results(each.query))) & texts.keys()
    return found, burying


def _draft(search: LocalSearch, asked: Sequence[Asked], tools: set[int]) -> dict[int, str]:
    missed: defaultdict[int, list[str]] = defaultdict(list)
    for each in asked:
        if each.tool in tools and not _finds(search, each):
            missed[each.tool].append(each.query)
    texts = {tool: _phrases(queries) for tool, queries in missed.items()}
    return {tool: f"Use it for: {'; '.join(phrases)}." for tool, phrases in texts.items() if phrases}


def _phrases(queries: list[str]) -> list[str]:
    """A few of the queries, chosen in turn to cover the words that most of them use."""
    uncovered = Counter(each for query in queries for each in set(stems_in(query)))
    options = {" ".join(words_in(query)[:_MOST_WORDS_A_PHRASE]) for query in queries}
    stems = {phrase: set(stems_in(phrase)) for phrase in sorted(options)}
    chosen: list[str] = []
    while uncovered and len(chosen) < _MOST_PHRASES:
        best = max(stems, key=lambda phrase: sum(uncovered[each] for each in stems[phrase]))
        if not stems[best] & uncovered.keys():
            break
        chosen.append(best)
        uncovered = Counter({each: times for each, times in uncovered.items() if each not in stems[best]})
    return chosen


def _finds(search: LocalSearch, asked: Asked) -> bool:
    return asked.tool in search.results(asked.query)
