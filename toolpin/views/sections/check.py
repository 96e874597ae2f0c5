"""What `toolpin check` shows, at a terminal or as Markdown for a pull request."""

from collections.abc import Iterator

from toolpin.views.blocks import Entries, Entry, Paragraph, Section
from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.model.check import Check, CostChange, Lost
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.searches.check import Budgets

_MOST_NAMES = 10


def check_sections(check: Check, budgets: Budgets) -> list[Section]:
    headline = Section("", Paragraph(_headline(check, budgets), tone="lead"))
    lists = (Section(title, Entries([Entry([Paragraph(line)]) for line in lines])) for title, lines in _parts(check))
    return [headline, *lists]


def _headline(check: Check, budgets: Budgets) -> str:
    reasons = []
    if check.lost:
        reasons.append(f"{display.plural(len(check.lost), 'tool')} that agents use would be lost")
    if "max_tokens" in check.over_budget:
        reasons.append(f"the list takes {check.tokens.value:,.0f} tokens, and the budget is {budgets.max_tokens:,}")
    if "max_increase" in check.over_budget and check.added_tokens:
        added = check.added_tokens.value
        reasons.append(f"the change adds {added:,.0f} tokens, and the budget is {budgets.max_increase:,}")
    if reasons:
        return f"Failed: {'; '.join(reasons)}."
    passed = f"Passed, with {display.plural(len(check.findings), 'finding')}." if check.findings else "Passed."
    if check.replayed_searches == 0 and (check.added or check.reworded):
        return f"{passed} Whether searches still find their tools was not checked."
    return passed


def _parts(check: Check) -> Iterator[tuple[str, list[str]]]:
    yield "Lost tools", [_lost(each) for each in check.lost]
    size = f"{display.plural(check.tools, 'tool')}: about {display.figure(check.tokens, display.tokens)} tokens"
    yield "Size", [f"{size} on {check.model}."]
    yield "Changes", list(_changes(check))
    yield "Traffic", list(_traffic(check))
    yield "Findings", [f"{each.text} {each.action}" for each in check.findings]
    advice = "use tool search" if check.guidance.strategy == "search" else "load every tool"
    yield "The vendors' guidance", [" ".join([f"It is to {advice}.", *(each.text for each in check.guidance.reasons)])]


def _lost(lost: Lost) -> str:
    if lost.removed:
        searched = f" and {display.plural(lost.searches, 'search')}" if lost.searches else ""
        return f"{lost.tool} is removed, though it had {display.plural(lost.calls, 'call')}{searched}."
    examples = ", ".join(f'"{query}"' for query in lost.queries)
    return f"{lost.tool} is no longer found by {display.plural(lost.searches, 'past search')}, such as {examples}."


def _changes(check: Check) -> Iterator[str]:
    if check.added_tokens is None:
        return
    kinds = {"Added": check.added, "Removed": check.removed, "Reworded": check.reworded}
    if not any(kinds.values()):
        yield "The two lists are the same."
        return
    yield from (f"{kind}: {display.names(names, _MOST_NAMES)}." for kind, names in kinds.items() if names)
    tokens = check.added_tokens.value
    unit = "token" if abs(tokens) == 1 else "tokens"
    yield f"The list {'grows' if tokens >= 0 else 'shrinks'} by about {display.tokens(abs(tokens))} {unit}."


def _traffic(check: Check) -> Iterator[str]:
    if check.replayed_searches is None:
        yield "No traffic with these tools was given, so lost tools and cost were not checked."
        return
    if check.replayed_searches:
        replayed = display.plural(check.replayed_searches, "past search")
        yield f"Replayed {replayed} through a local search, which stands in for the provider's."
    else:
        yield (
            "No past query was replayed, so a rewording was not checked. A store keeps queries only with keep_queries, "
            "and a search that opens a namespace by its name cannot be replayed."
        )
    yield from (_cost(each) for each in check.costs)


def _cost(cost: CostChange) -> str:
    who = f"{cost.agent} on {cohort_name(cost.model, cost.environment)}"
    if cost.session_usd is None:
        return f"{who}: the change in cost is unknown, since the traffic has no prices."
    parts = [(cost.session_usd, "a session"), (cost.weekly_usd, "a week")]
    moved = [f"{_more_or_less(usd)} {period}" for usd, period in parts if usd and display.usd(usd.value) != "$0"]
    return f"{who}: about {', or '.join(moved)}." if moved else f"{who}: the cost stays about the same."


def _more_or_less(usd: Figure) -> str:
    return f"{display.usd(abs(usd.value))} {'more' if usd.value > 0 else 'less'}"
