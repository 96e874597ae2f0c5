"""Failed searches, grouped by what they asked for, each group with the reason that it failed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.link.slow_servers import searches_while_waiting
from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Tool
from toolpin_analysis.model.searches import Cause
from toolpin_analysis.platforms.queries import names_asked_for
from toolpin_analysis.searches.attempts import Attempts
from toolpin_analysis.searches.local_search import LocalSearch, document_of
from toolpin_analysis.searches.topics import Topics
from toolpin_analysis.searches.words import purpose_of, stem, stems_in
from toolpin_analysis.stats.arrays import sorted_distinct
from toolpin_analysis.stats.shares import share_at_least

# A few stray queries share a word by chance, so a need takes all three of these.
FEWEST_SESSIONS, _FEWEST_SEARCHES, _LEAST_SHARE_OF_SESSIONS = 3, 6, 0.02
# One search can prove these causes, so in a short log they need only a share of the sessions.
_PROVED_CAUSES, _LEAST_SHARE_IF_PROVED = ("wrong_name", "erratic"), 0.05
# Any search misses now and then, so a tool's wording is blamed only where clearly more of its searches miss.
_USUAL_MISSES = 0.2
_MOST_TOPICS_EXPLAINED = 200
_ALIKE_NAMES, _MOST, _NEARLY_ALL = 0.8, 0.75, 0.9


class Diagnosis(NamedTuple):
    cause: Cause
    tool: Tool | None
    subject: object = None  # keeps apart the groups that have no tool


class Group(NamedTuple):
    searches: Ints
    words: list[str]
    cause: Cause
    tool: Tool | None
    settled: bool  # most of its sessions went on to call that tool


def group_failures(evidence: Evidence, attempts: Attempts, sessions: Flags, offered: Flags) -> list[Group]:
    """Those of `sessions` that recur. `offered` is by tool, for the list now in use."""
    failures = _Failures(evidence, attempts, sessions, offered)
    merged: defaultdict[Diagnosis, list[int]] = defaultdict(list)
    for diagnosis, searches in failures.diagnose():
        merged[diagnosis].extend(searches)
    groups = ((diagnosis, np.unique(searches)) for diagnosis, searches in merged.items())
    return [
        Group(searches, failures.words(searches), diagnosis.cause, diagnosis.tool, failures.settled(searches))
        for diagnosis, searches in groups
        if failures.recur(searches, diagnosis.cause) and not failures.are_usual(diagnosis, searches)
    ]


class _Failures:
    def __init__(self, evidence: Evidence, attempts: Attempts, sessions: Flags, offered: Flags) -> None:
        self._evidence, self._attempts, self._query = evidence, attempts, evidence.searches.query
        self._offered = [
            tool for tool, has in zip(evidence.tools, offered, strict=True) if has and tool.kind != "search"
        ]
        self._among: Flags = sessions[attempts.session] & evidence.searches.answered & ~searches_while_waiting(evidence)
        self._sessions = int(sessions.sum())
        self.failed: Flags = self._among & evidence.searches.fruitless & ~self._got_what_it_asked_for()

    def recur(self, searches: Ints, cause: Cause | None = None) -> bool:
        touched = len(sorted_distinct(self._attempts.session[searches]))
        if cause in _PROVED_CAUSES and touched >= _LEAST_SHARE_IF_PROVED * self._sessions:
            return True
        enough = max(FEWEST_SESSIONS, _LEAST_SHARE_OF_SESSIONS * self._sessions)
        return touched >= enough and len(searches) >= _FEWEST_SEARCHES

    def are_usual(self, diagnosis: Diagnosis, searches: Ints) -> bool:
        if diagnosis.cause != "wording" or diagnosis.tool is None:
            return False
        run, sought = self._attempts.run, self._attempts.sought
        missed = sorted_distinct(run[searches])
        tried = np.union1d(missed, run[self._among & (sought == self._evidence.tools.index(diagnosis.tool))])
        return not share_at_least(len(missed), len(tried), _USUAL_MISSES)

    def settled(self, searches: Ints) -> bool:
        return _majority(self._attempts.sought[searches]) >= 0

    def words(self, searches: Ints) -> list[str]:
        queries = [query for query in self._query[searches] if query]
        return self._topics.words(queries) if queries else []

    def diagnose(self) -> Iterator[tuple[Diagnosis, list[int]]]:
        by_keywords, by_itself, failed = [], cache(self._by_itself), np.flatnonzero(self.failed)
        facts = (failed, self._query[failed], self._attempts.sought[failed], self._evidence.searches.empty[failed])
        for search, query, sought, empty in zip(*(each.tolist() for each in facts), strict=True):
            if diagnosis := by_itself(query, sought, empty):
                yield diagnosis, [search]
            elif query:
                by_keywords.append(search)
        if by_keywords and self.recur(np.array(by_keywords)):
            yield from self._by_topic(np.array(by_keywords))

    def _got_what_it_asked_for(self) -> Flags:
        """A search is no failure if it returned the names asked for, or a tool that its session called."""
        evidence, found = self._evidence, self._evidence.found
        in_use = evidence.first_call_of(self._attempts.session[found.search], found.tool) >= 0
        asked = self._names_asked
        returned = np.bincount(found.search, minlength=len(asked))
        already_had = (np.bincount(found.search, in_use & ~found.new, len(asked)) == returned) & (returned > 0)
        got: Flags = ((asked > 0) & (returned >= asked)) | (already_had & (self._attempts.sought < 0))
        return got

    def _by_itself(self, query: str | None, sought: int, empty: bool) -> Diagnosis | None:
        """What one search shows without the others of its topic."""
        tool = self._evidence.tools[sought] if sought >= 0 else None
        if not query:
            return Diagnosis("wording", tool) if tool else None
        if empty and query in self._answers:
            return Diagnosis("erratic", self._answers[query])
        if names := names_asked_for(query):
            return self._of_name(next((name for name in names if name not in self._offered_names), names[0]), tool)
        if tool and "_" in (short := tool.member or tool.name) and short in query.split():
            return Diagnosis("wrong_name", tool)
        return None

    def _of_name(self, name: str, sought: Tool | None) -> Diagnosis:
        if name in self._offered_names:
            return Diagnosis("erratic", self._offered_names[name])
        short = name.rpartition("__")[2]
        if meant := next((tool for tool in self._offered if short in (tool.member, tool.name)), None):
            return Diagnosis("wrong_name", meant)
        if listed := next((tool for tool in self._unoffered if short in (tool.member, tool.name)), None):
            return Diagnosis("missing_tool", listed)
        alike = get_close_matches(name, self._offered_names, 1, _ALIKE_NAMES)
        meant = sought or (self._offered_names[alike[0]] if alike else None)
        return Diagnosis("wrong_name", meant, None if meant else name)

    def _by_topic(self, failed: Ints) -> Iterator[tuple[Diagnosis, list[int]]]:
        keywords = self._query.astype(np.bool_) & (self._names_asked == 0)
        topic = np.full(len(keywords), -1)
        topic[keywords] = self._topics.of(list(self._query[keywords]), list(self._query[failed]))
        # A search that is followed at once by another on its topic failed too, whatever it loaded by chance.
        again = (np.diff(topic, append=-2) == 0) & (np.diff(self._attempts.run, append=-1) == 0)
        missed = np.isin(np.arange(len(topic)), failed) | (again & self._among & ~self.failed & (topic >= 0))
        for each, _ in Counter(topic[failed][topic[failed] >= 0].tolist()).most_common(_MOST_TOPICS_EXPLAINED):
            searches, rest = (np.flatnonzero((topic == each) & side) for side in (missed, ~missed))
            sought = self._attempts.sought[searches]
            if self._led_to_one_family(sought):
                for tool in sorted_distinct(sought[sought >= 0]).tolist():
                    yield Diagnosis("wording", self._evidence.tools[tool]), searches[sought == tool].tolist()
            elif diagnosis := self._of_topic(each, searches, rest):
                yield diagnosis, searches.tolist()

    def _led_to_one_family(self, sought: Ints) -> bool:
        """Several tools with a word in common, as when the model says "show" and the tools say "list"."""
        tools, every = self._evidence.tools, self._attempts.sought[self._attempts.returned_sought]
        if not (sought >= 0).any() or Counter(sought.tolist()).most_common(1)[0][1] >= _MOST * len(sought):
            return False
        names = [_name_of(tools[at]) for at in sought[sought >= 0]]
        word, times = next(iter(Counter(sorted(each for name in names for each in name)).most_common(1)), ("", 0))
        usual = np.isin(every, [at for at in sorted_distinct(every) if word in _name_of(tools[at])]).sum() / max(
            len(every), 1
        )
        return times >= _MOST * len(sought) and bool(share_at_least(times, len(names), float(usual)))

    def _of_topic(self, topic: int, missed: Ints, rest: Ints) -> Diagnosis | None:
        tools, sought = self._evidence.tools, self._attempts.sought
        wanted = [stem(word) for word in self.words(missed)]
        if not wanted or self._got_it_by_name(missed, wanted[0]):
            return None
        # The tool that these searches led to, or that the same words led to at other times.
        led_to = _majority(sought[missed]) if _majority(sought[missed]) >= 0 else _majority(sought[rest], 2)
        found_instead = tools[led_to] if led_to >= 0 and not self._mostly_returned(missed, led_to) else None
        if listed := self._better_unoffered(missed, wanted, found_instead):
            return Diagnosis("missing_tool", listed)
        if found_instead and found_instead.name in self._offered_names:
            return Diagnosis("wording", found_instead)
        if fitting := [tool for tool in self._offered if self._purposes[tool.name].issuperset(wanted)]:
            unused = any(self._mostly_returned(missed, tools.index(tool)) for tool in fitting)
            return None if unused else Diagnosis("wording", fitting[0])
        if len(rest) and not share_at_least(len(missed), len(missed) + self._among[rest].sum(), _USUAL_MISSES):
            return None
        return None if self._are_false_starts(missed) else Diagnosis("missing_tool", None, topic)

    def _are_false_starts(self, searches: Ints) -> bool:
        """One vague word, never put in other words, after which the model finds a tool and does the task."""
        attempts = self._attempts
        success = self._evidence.sessions.success[sorted_distinct(attempts.session[searches])]
        is_one_word = len({each for query in self._query[searches] for each in stems_in(query)}) == 1
        went_on = (attempts.success[searches] > searches).mean() >= _NEARLY_ALL
        return bool(is_one_word and went_on and (success == 0).sum() <= (success == 1).sum())

    def _got_it_by_name(self, searches: Ints, main_word: str) -> bool:
        """Most of them spell out a tool on their topic and got it, so the model only chose not to call it."""
        found, tools = self._evidence.found, self._evidence.tools
        own = columns.is_in(found.search, searches)
        got = {
            search
            for search, tool in zip(found.search[own].tolist(), found.tool[own].tolist(), strict=True)
            if main_word in (name := _name_of(tools[tool])) and name.issubset(stems_in(self._query[search]))
        }
        return 2 * len(got) >= len(searches)

    def _better_unoffered(self, searches: Ints, wanted: list[str], found_instead: Tool | None) -> Tool | None:
        """The tool that these queries would rank first, if a catalog lists it and the agent is not offered it."""
        if not self._unoffered:
            return None
        tools = [*self._offered, *self._unoffered]
        scores = self._whole_search.scores([each for query in self._query[searches] for each in stems_in(query)])
        has = np.array([len(self._purposes[tool.name].intersection(wanted)) for tool in tools])
        # A tool that these sessions were shown, and that did not end their search, is not the answer.
        found, session = self._evidence.found, self._attempts.session
        shown = {self._evidence.tools[at].name for at in found.tool[np.isin(session[found.search], session[searches])]}
        shown.discard(found_instead.name if found_instead else "")
        fits = [wanted[0] in self._purposes[tool.name] and tool.name not in shown for tool in tools]
        best = int(np.argmax(scores * has * fits))
        # A weak match is no reason to doubt a tool that the model did go on to call.
        enough = len(wanted) if found_instead else len(wanted) / 2
        return tools[best] if best >= len(self._offered) and fits[best] and has[best] >= enough else None

    def _mostly_returned(self, searches: Ints, tool: int) -> bool:
        found = self._evidence.found
        return bool(2 * columns.is_in(searches, found.search[found.tool == tool]).sum() >= len(searches))

    @cached_property
    def _names_asked(self) -> Ints:
        """By search: how many tools it asked for by name."""
        return np.fromiter(map(cache(lambda query: len(names_asked_for(query or ""))), self._query), np.int64)

    @cached_property
    def _answers(self) -> dict[str, Tool | None]:
        """The queries that returned tools at some time, each with the tool that was then called."""
        searches, attempts = self._evidence.searches, self._attempts
        answers: dict[str, Tool | None] = dict.fromkeys(self._query[searches.answered & ~searches.empty])
        got = attempts.returned_sought
        led_to = dict(zip(self._query[got], attempts.sought[got].tolist(), strict=True))
        return answers | {query: self._evidence.tools[tool] for query, tool in led_to.items()}

    @cached_property
    def _offered_names(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in self._offered}

    @cached_property
    def _unoffered(self) -> list[Tool]:
        had = {tool.member or tool.name for tool in self._offered}
        dropped = [tool for tool in self._evidence.tools if tool.offered and tool.kind == "function"]
        by_name = {tool.member or tool.name: tool for tool in (*self._evidence.listed_tools(), *dropped)}
        return [tool for name, tool in by_name.items() if name not in had]

    @cached_property
    def _purposes(self) -> dict[str, set[str]]:
        tools = (*self._unoffered, *self._offered)
        return {
            tool.name: set(stems_in(purpose_of(f"{tool.server or ''} {tool.name}", tool.definition))) for tool in tools
        }

    @cached_property
    def _whole_search(self) -> LocalSearch:
        tools = (*self._offered, *self._unoffered)
        return LocalSearch([document_of(tool.member or tool.name, tool.definition) for tool in tools])

    @cached_property
    def _topics(self) -> Topics:
        failed, good = ([query for query in self._query[side] if query] for side in (self.failed, ~self.failed))
        documents = [document_of(tool.name, tool.definition) for tool in self._offered]
        return Topics(failed, good, documents)


def _name_of(tool: Tool) -> set[str]:
    return set(stems_in(tool.member or tool.name))


def _majority(tools: Ints, at_least: int = 1) -> int:
    """The tool of half of them or more, or -1."""
    tool, times = next(iter(Counter(tools[tools >= 0].tolist()).most_common(1)), (-1, 0))
    return tool if times >= max(len(tools) / 2, at_least) else -1
