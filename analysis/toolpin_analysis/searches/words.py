"""The words of a query or a definition, as a keyword search would match them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

import msgspec

from toolpin_collector.records import Definition

MAX_CHARACTERS = 4000  # of one tool's text, which bounds the work on a definition of any size
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"  # Japanese, Chinese and Thai put no spaces between words
# The first choice takes each pair of neighbours in unspaced text, and the rest split camelCase and snake_case.
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([A-Z][a-z]+|[A-Z]+(?![a-z])|[^\W\dA-Z_{_UNSPACED}]+)")
_SYNTAX = re.compile(r"\(\?i\)|\\[a-zA-Z]|</?\w+>")  # of a regular expression, and tags around a query
_NEARLY_ALL, _FEWEST_WRAPPED = 0.8, 10
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        """a about an and any are as at be by can do for from how i if in into is it its me my need of on or some
        that the their then these this to tool tools use using want what when which will with you your""",
    )
)


def words_in(text: str) -> list[str]:
    """In lower case and in order, without words such as "the"."""
    return list(chain.from_iterable(map(_words_between_spaces, text.split())))


@lru_cache(maxsize=20_000)  # Definitions and queries use the same few thousand words again and again.
def _words_between_spaces(piece: str) -> tuple[str, ...]:
    found = ((pair or word).lower() for pair, word in _WORD.findall(_SYNTAX.sub(" ", piece)))
    return tuple(word for word in found if len(word) > 1 and word not in _FILLERS)


def stems_in(text: str) -> list[str]:
    """One for each of `words_in`, so that "labels" matches "label"."""
    return list(map(stem, words_in(text)))


def wrapping_of(queries: Iterable[str]) -> set[str]:
    """The stems that an agent puts in nearly every query, whatever it asks for."""
    distinct = set(queries)
    uses = Counter(each for query in distinct for each in set(stems_in(query)))
    return {each for each, times in uses.items() if times >= max(_NEARLY_ALL * len(distinct), _FEWEST_WRAPPED)}


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    from Stemmer import Stemmer

    # A stemmer may not be shared between threads, and making one takes a microsecond.
    return str(Stemmer("english", 0).stemWord(word))


def purpose_of(name: str, definition: Definition | None) -> str:
    return f"{name} {(definition and definition.description) or ''}"[:MAX_CHARACTERS]


def searched_text(name: str, definition: Definition | None) -> str:
    """What the providers say that they search: the name, the description, and the arguments with theirs."""
    arguments = _arguments(definition.parameters) if definition and definition.parameters else ""
    return f"{purpose_of(name, definition)} {arguments}"[:MAX_CHARACTERS]


def schemas_in(parameters: str) -> Iterator[dict[str, object]]:
    """An input schema and each schema within it, the outermost first."""
    waiting = [msgspec.json.decode(parameters)]
    for schema in waiting:
        if isinstance(schema, dict):
            yield schema
            for key in ("properties", "$defs", "definitions"):
                if isinstance(named := schema.get(key), dict):
                    waiting.extend(named.values())
            for key in ("items", "anyOf", "oneOf", "allOf"):
                inner = schema.get(key)
                waiting.extend(inner if isinstance(inner, list) else [inner])


def _arguments(parameters: str) -> str:
    parts: list[str] = []
    for schema in schemas_in(parameters):
        if isinstance(description := schema.get("description"), str):
            parts.append(description)
        if isinstance(named := schema.get("properties"), dict):
            parts.extend(named)
    return " ".join(parts)
