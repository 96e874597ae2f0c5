"""Edits to descriptions, each tested on sessions that it was not drawn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.searches import Edit, Wording
from toolpin_analysis.platforms import tokenizers
from toolpin_analysis.platforms.queries import names_asked_for
from toolpin_analysis.searches.attempts import Attempts
from toolpin_analysis.searches.local_search import LocalSearch, document_of
from toolpin_analysis.searches.namespaces import opens_namespace
from toolpin_analysis.searches.words import stem, stems_in, words_in, wrapping_of

FOLDS = 5
_MOST_PHRASES, _MOST_WORDS_A_PHRASE = 4, 12
_WEIGHT_OF_A_MISS = 3
_LEAST_GAIN = 2  # searches. Among many drafts, some gain one by chance.
_LEAST_SHARE_GAINED = 0.1  # Any much-used tool follows a few stray queries, whose words do not belong in its text.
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
    candidates = np.flatnonzero(np.isin(attempts.sought, list(defined)) & ~opens_namespace(evidence))[::-1]
    columns = (evidence.searches.query, attempts.sought, attempts.session, attempts.returned_sought)
    latest_first = (
        Asked(query, defined[tool], session, returned)
        for query, tool, session, returned in zip(*(each[candidates].tolist() for each in columns), strict=True)
        if query
        and not names_asked_for(query)
        # A query that names other tools, and not this one, was no attempt at it.
        and (returned or tool in ({short[word] for word in query.split() if word in short} or {tool}))
    )
    asked = list(islice(latest_first, _MOST_REPLAYED))[::-1]
    if not asked:
        return None
    tools = [evidence.tools[at] for at in places]
    search = LocalSearch([document_of(tool.name, tool.definition) for tool in tools], search_tools)
    agreeing = sum(_finds(search, each) == each.returned for each in asked)
    edits = suggest_edits(search, asked, evidence.profile.model.tokenizer)
    return Wording(searches=len(asked), agreeing=agreeing, edits=edits)


def suggest_edits(search: LocalSearch, asked: Sequence[Asked], tokenizer: str) -> list[Edit]:
    """Those that find their tool more often in held-out sessions, and no other tool less often. The best first."""
    before = Counter(each.tool for each in asked if _finds(search, each))
    searches = Counter(each.tool for each in asked)
    sessions = Counter(tool for tool, _ in {(each.tool, each.session) for each in asked})
    least = {tool: max(_LEAST_GAIN, _LEAST_SHARE_GAINED * times) for tool, times in searches.items()}
    # An edit is drawn from one session and proved on another.
    lengths = {
        tool: _MOST_PHRASES for tool in searches if sessions[tool] > 1 and searches[tool] - before[tool] >= least[tool]
    }
    after, wrapping = before, wrapping_of(each.query for each in asked)
    while lengths:
        after, pushed_out = _held_out(search, asked, lengths, wrapping)
        # An edit that buries another tool gets a second chance in a shorter form.
        burying = {tool for tool, victim in pushed_out if after[victim] < before[victim]}
        shorter = {tool: length // 2 if tool in burying else length for tool, length in lengths.items()}
        kept = {
            tool: length for tool, length in shorter.items() if length and after[tool] - before[tool] >= least[tool]
        }
        if kept == lengths:
            break
        lengths = kept
    edits = [
        Edit(
            tool=search.documents[tool].name,
            text=text,
            tokens=round(tokenizers.estimate_text(text, tokenizer)),
            searches=searches[tool],
            found_before=before[tool],
            found_after=after[tool],
        )
        for tool, text in _draft(search, asked, lengths, wrapping).items()
    ]
    return sorted(edits, key=lambda edit: (edit.found_before - edit.found_after, edit.tool))


def _held_out(
    search: LocalSearch, asked: Sequence[Asked], lengths: dict[int, int], wrapping: set[str]
) -> tuple[Counter[int], set[tuple[int, int]]]:
    """By tool, the searches that find it after the edits; and each edited tool with one that it pushed out."""
    fold_of = {session: number % FOLDS for number, session in enumerate(sorted({each.session for each in asked}))}
    found: Counter[int] = Counter()
    pushed_out: set[tuple[int, int]] = set()
    for fold in sorted(set(fold_of.values())):
        texts = _draft(search, [each for each in asked if fold_of[each.session] != fold], lengths, wrapping)
        edited = search.with_more(texts)
        for each in asked:
            if fold_of[each.session] != fold:
                continue
            if _finds(edited, each):
                found[each.tool] += 1
            elif _finds(search, each):
                risen = set(edited.results(each.query)) - set(search.results(each.query))
                pushed_out |= {(tool, each.tool) for tool in risen if tool in texts}
    return found, pushed_out


def _draft(search: LocalSearch, asked: Sequence[Asked], lengths: dict[int, int], wrapping: set[str]) -> dict[int, str]:
    """`lengths` has the most phrases for each tool to edit."""
    queries: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for each in asked:
        if each.tool in lengths:
            queries[each.tool][each.query] += 1 if _finds(search, each) else _WEIGHT_OF_A_MISS
    texts = {tool: _phrases(own, lengths[tool], wrapping) for tool, own in queries.items()}
    return {tool: f"Use it for: {'; '.join(phrases)}." for tool, phrases in texts.items() if phrases}


def _phrases(queries: Counter[str], most: int, wrapping: set[str]) -> list[str]:
    """A few of the queries, chosen in turn to cover the words that most of them use."""
    uncovered: Counter[str] = Counter()
    for query, weight in queries.items():
        uncovered.update(dict.fromkeys(stems_in(query), weight))
    telling = ({stem(word): word for word in words_in(query) if stem(word) not in wrapping} for query in queries)
    options = {" ".join(list(words.values())[:_MOST_WORDS_A_PHRASE]) for words in telling}
    stems = {phrase: set(stems_in(phrase)) for phrase in sorted(options)}
    chosen: list[str] = []
    while uncovered and len(chosen) < most:
        best = max(stems, key=lambda phrase: sum(uncovered[each] for each in stems[phrase]))
        if not stems[best] & uncovered.keys():
            break
        chosen.append(best)
        uncovered = Counter({each: times for each, times in uncovered.items() if each not in stems[best]})
    return chosen


def _finds(search: LocalSearch, asked: Asked) -> bool:
    return asked.tool in search.results(asked.query)
