"""Findings that a tool list shows by its definitions alone. `toolpin check` and the analysis of traffic share them."""

from collections.abc import Iterator, Sequence
from statistics import median

from toolpin_analysis import display
from toolpin_analysis.estimate.definitions import definition_tokens
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.platforms.tool_rules import RULES, Declared
from toolpin_analysis.searches.reading_alike import read_wording
from toolpin_analysis.searches.words import schemas_in
from toolpin_collector.readers.tools import Tool
from toolpin_collector.records import Definition

MAX_LISTED = 20
OVERSIZED_TOKENS, OVERSIZED_TIMES_MEDIAN, ALWAYS_OVERSIZED_TOKENS = 1000, 3, 3000
_SHOWN_PAIRS = 3
Pair = tuple[str, str, float]


def findings_of_list(tools: Sequence[Tool], family: str) -> Iterator[Finding]:
    """What a provider would refuse comes first."""
    yield from _refusals(tools)
    functions = {tool.entry.name: tool for tool in tools if tool.entry.kind == "function"}
    names = list(functions)
    sizes = {name: definition_tokens(tool.definition, family) for name, tool in functions.items()}
    usual = median(sizes.values() or [0])
    if large := {name: tokens for name, tokens in sizes.items() if tokens >= oversized_from(usual)}:
        yield oversized(large, usual)
    shortly = (
        (tool.entry.member or name, tool.definition or Definition(name, name)) for name, tool in functions.items()
    )
    reading = read_wording(tuple(shortly))
    if reading.vague or reading.outranked:
        yield hard_to_find([names[at] for at in reading.vague], [names[at] for at in reading.outranked])
    if reading.pairs:
        yield confusable([(names[one], names[other], alike) for one, other, alike in reading.pairs], [])


def oversized_from(usual: float) -> float:
    """The size from which a definition is too large, in a list whose median is `usual`."""
    return min(max(OVERSIZED_TIMES_MEDIAN * usual, OVERSIZED_TOKENS), ALWAYS_OVERSIZED_TOKENS)


def oversized(sizes: dict[str, float], usual: float) -> Finding:
    tools = sorted(sizes, key=lambda name: -sizes[name])
    shown = display.names((f"{name} ({display.tokens(sizes[name])})" for name in tools), 3)
    return Finding(
        "oversized_definition",
        f"Where the median definition takes about {display.tokens(usual)} tokens, these take far more: {shown}.",
        tools[:MAX_LISTED],
        "Cut long enums, examples and repeated text.",
        {"tools": len(tools), "largest_tokens": round(sizes[tools[0]]), "median_tokens": round(usual)},
    )


def hard_to_find(vague: list[str], outranked: list[str]) -> Finding:
    text = f"A keyword search could miss {display.plural(len(vague) + len(outranked), 'tool')}."
    if vague:
        text += f" There is no description, or no word that says what it does, for {display.names(vague, 3)}."
    if outranked:
        text += f" A search for its own name ranks five others above {display.names(outranked, 3)}."
    return Finding(
        "hard_to_find",
        text,
        [*vague, *outranked][:MAX_LISTED],
        "Describe each in the words that a user's request would use, and make its name specific.",
        {"vague": len(vague), "outranked": len(outranked)},
    )


def confusable(alike: list[Pair], confused: list[Pair]) -> Finding:
    """`alike` are pairs with their similarity. `confused` are the wrong tool, the right one and the sessions."""
    sentences = [
        f"The model called {wrong} and then corrected itself with {right} in {display.plural(sessions, 'session')}."
        for wrong, right, sessions in confused[:_SHOWN_PAIRS]
    ]
    seen = {frozenset(pair[:2]) for pair in confused}
    if unseen := [pair for pair in alike if frozenset(pair[:2]) not in seen]:
        shown = "; ".join(f"{one} and {other}" for one, other, _ in unseen[:_SHOWN_PAIRS])
        more = f"; and {len(unseen) - _SHOWN_PAIRS:,} more" if len(unseen) > _SHOWN_PAIRS else ""
        sentences.append(f"These tools read almost alike, though no mistake was seen: {shown}{more}.")
    return Finding(
        "confusable_tools",
        " ".join(sentences),
        list(dict.fromkeys(name for one, other, _ in (*confused, *alike) for name in (one, other)))[:MAX_LISTED],
        "Say in each description when to use it rather than the other, or remove one of the two.",
        {
            "pairs": len(confused) + len(unseen),
            "confused_pairs": len(confused),
            "sessions": confused[0][2] if confused else None,
            "highest_similarity": round(alike[0][2], 2) if alike else None,
        },
    )


def _refusals(tools: Sequence[Tool]) -> Iterator[Finding]:
    declared = [
        Declared(entry, list(schemas_in(definition.parameters)) if definition and definition.parameters else [])
        for entry, definition in tools
    ]
    for rule in RULES:
        if names := list(rule.offenders(declared)):
            yield Finding(
                rule.code,
                f"{rule.refused_by} would refuse {rule.fault}: {display.names(names, 3)}.",
                names[:MAX_LISTED],
                rule.cure,
                {"tools": len(names)},
            )
