"""Namespaces, for an API on which a deferred top-level function keeps nearly all its tokens in the prompt."""

import re
from collections import Counter
from collections.abc import Iterable

from toolpin_analysis.model.plans import Plan
from toolpin_analysis.platforms.apis import FRAMEWORKS_WITHOUT_NAMESPACES, NAMESPACE_SIZE
from toolpin_analysis.replay.forecast import Forecast

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_VERB = re.compile("add|by|create|delete|fetch|find|get|list|mcp|read|remove|run|search|send|set|update|write")


def would_hide(forecast: Forecast, plan: Plan) -> list[str]:
    """The functions that `plan` defers and that a namespace would hide."""
    plans = forecast.plans
    flat = forecast.estimates.sizes.flat & plans.pinnable & plans.offered & (plan.search and plans.names_every_tool)
    always_pinned = frozenset.intersection(*(each.pins for each in plan.variants))
    return [plans.tools[tool].name for tool in flat.nonzero()[0] if tool not in always_pinned]


def to_make(forecast: Forecast, plan: Plan) -> dict[str, list[str]]:
    """The namespaces that `plan` needs, each with its functions."""
    taken = (name for tool in forecast.plans.tools for name in (tool.name, tool.server))
    return group(would_hide(forecast, plan), taken) if plan.namespaces else {}


def can_send(forecast: Forecast) -> bool:
    return forecast.plans.framework not in FRAMEWORKS_WITHOUT_NAMESPACES and not forecast.plans.drops_namespaces


def group(functions: list[str], taken: Iterable[str | None] = ()) -> dict[str, list[str]]:
    """Functions whose names share a subject stay together, and small subjects share a namespace."""
    words = {name: _subjects(name) for name in functions}
    uses = Counter(word for own in words.values() for word in own)
    most = max(len(functions) / 2, NAMESPACE_SIZE)  # a word that more names have is a prefix, and tells none apart
    by_subject: dict[str, list[str]] = {}
    for name in sorted(functions):
        subject = max(words[name], key=lambda word: uses[word] * (uses[word] <= most), default="other")
        by_subject.setdefault(subject, []).append(name)
    groups: list[tuple[str, list[str]]] = []
    for subject, names in sorted(by_subject.items(), key=lambda item: (-len(item[1]), item[0])):
        for start in range(0, len(names), NAMESPACE_SIZE):
            some = names[start : start + NAMESPACE_SIZE]
            if groups and len(groups[-1][1]) + len(some) <= NAMESPACE_SIZE:
                groups[-1][1].extend(some)
            else:
                groups.append((subject, some))
    named: dict[str, list[str]] = {}
    used, numbers = {*taken, *functions}, Counter[str]()
    for subject, members in groups:
        name = stem = f"{subject[:40]}_tools"
        while name in used:
            numbers[stem] += 1
            name = f"{stem}_{numbers[stem] + 1}"
        used.add(name)
        named[name] = members
    return named


def _subjects(name: str) -> list[str]:
    """The last word first, since a name tends to end in its noun."""
    words = (word.lower() for word in reversed(_WORD.findall(name)))
    return list(dict.fromkeys(re.sub("(?<=[^su])s$", "", word) for word in words if not _VERB.fullmatch(word)))
