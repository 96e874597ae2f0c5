"""What `toolpin searches` shows: each cohort's needs, tested wording, and tools that are confused."""

from collections.abc import Iterator

from msgspec import Struct
from rich.console import Console
from rich.padding import Padding

from toolpin.views.terminal.console import open_console, print_table, text
from toolpin.views.words import needs
from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.result import Result
from toolpin_analysis.model.searches import Need, Wording

_SHOWN_QUERIES, _SHOWN_EDITS = 3, 10
KEEP_QUERIES = (
    "Queries are not kept, so only retries that led to a tool are shown. Set keep_queries, in the exporter too, "
    "to see what was asked for, which tools are missing, and which wording would help."
)


class CohortSearches(Struct, frozen=True, kw_only=True):
    agent: str
    model: str | None
    environment: str | None
    sessions: int
    searches: int
    fruitless: int
    queries_kept: bool
    needs: list[Need]
    wording: Wording | None
    findings: list[Finding]


class Searches(Struct, frozen=True, kw_only=True):
    schema: int = 1
    agents: list[CohortSearches]  # one entry for each cohort that searches, the longest list of needs first


def searches_of(result: Result) -> Searches:
    entries = [
        CohortSearches(
            agent=cohort.agent,
            model=cohort.model,
            environment=cohort.environment,
            sessions=cohort.sessions,
            searches=cohort.search.count,
            fruitless=cohort.search.fruitless,
            queries_kept=cohort.queries_kept,
            needs=cohort.needs,
            wording=cohort.wording,
            findings=[each for each in cohort.findings if each.code in ("confusable_tools", "hard_to_find")],
        )
        for agent in result.agents
        for cohort in agent.cohorts
        if cohort.search.count
    ]
    return Searches(agents=sorted(entries, key=lambda each: -sum(need.searches for need in each.needs)))


def print_searches(searches: Searches) -> None:
    console = open_console()
    if not searches.agents:
        console.print("No agent in this traffic has searched for a tool.")
    for place, cohort in enumerate(searches.agents):
        if place:
            console.print()
        several = sum(each.agent == cohort.agent for each in searches.agents) > 1
        name = f"{cohort.agent} on {cohort_name(cohort.model, cohort.environment)}" if several else cohort.agent
        counts = f"{display.plural(cohort.searches, 'search')} in {display.plural(cohort.sessions, 'session')}"
        _say(console, f"{name}: {counts}, of which {cohort.fruitless:,} loaded nothing that was called.", 0, "bold")
        for number, need in enumerate(cohort.needs, 1):
            console.print()
            _say(console, f"{number}. {needs.subject(need)}: {needs.CAUSES[need.cause]}", 2, "bold yellow")
            for line in _about(need):
                _say(console, line, 5)
            _say(console, needs.remedy(need), 5, "cyan")
        for line, indent in _rest(cohort):
            if indent == 2:
                console.print()
            _say(console, line, indent)


def _about(need: Need) -> Iterator[str]:
    yield " ".join(filter(None, [f"{needs.extent(need)} failed.", needs.cost(need), needs.success(need)]))
    if need.queries:
        yield "Most often: " + ", ".join(f'"{query}"' for query in need.queries[:_SHOWN_QUERIES])


def _rest(cohort: CohortSearches) -> Iterator[tuple[str, int]]:
    """Lines with their indents."""
    if not cohort.queries_kept:
        yield KEEP_QUERIES, 2
    elif not cohort.needs:
        yield "No failed search recurs in enough sessions to show a need.", 2
    for finding in cohort.findings:
        yield f"{finding.text} {finding.action}", 2
    if cohort.wording and cohort.wording.edits:
        wording = cohort.wording
        yield (
            "These additions to descriptions were tested on sessions that they were not drawn from. A local search "
            f"stands in for the provider's. The two agree on {wording.agreeing:,} of "
            f"{display.plural(wording.searches, 'recorded search')}.",
            2,
        )
        for edit in wording.edits[:_SHOWN_EDITS]:
            found = f"found by {edit.found_after:,} of {edit.searches:,} searches, up from {edit.found_before:,}"
            yield f"{edit.tool}: {found}, for about {edit.tokens:,} more tokens.", 4
            yield edit.text, 6
        if more := wording.edits[_SHOWN_EDITS:]:
            yield f"Add --json for {len(more):,} more.", 4


def _say(console: Console, words: str, indent: int, style: str = "") -> None:
    print_table(console, Padding.indent(text(words, style), indent))
