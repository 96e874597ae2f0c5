"""What a cohort's traffic shows: its tools, searches and servers, its findings, and what the logs lack."""

from markupsafe import Markup

from toolpin.views import links
from toolpin.views.blocks import (
    Amount,
    Badge,
    Bullets,
    Charts,
    Entries,
    Entry,
    Gain,
    Muted,
    Paragraph,
    Row,
    Section,
    Table,
)
from toolpin.views.subjects import Subject
from toolpin.views.words.effects import effects
from toolpin.views.words.top_tools import top_tools
from toolpin_analysis import display
from toolpin_analysis.findings.urgency import is_pressing
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import SearchUse, ServerUse

_MOST_SERVERS, _MOST_LINKED_TOOLS = 20, 3


def tool_shares(cohort: CohortResult) -> Section:
    def draw() -> list[Markup | None]:
        from toolpin.views import charts

        return [charts.top_tools_chart(cohort)]

    tools = {tool.name: tool for tool in cohort.tools}
    rows = [
        Row(
            bar.name,
            [
                display.percent(bar.share),
                display.count(tools[bar.name].calls),
                Amount(tools[bar.name].definition_tokens, display.tokens),
                bar.note,
            ],
        )
        for bar in top_tools(cohort)
    ]
    table = Table("Tool", ["Sessions", "Calls", "Tokens", "Pin"], rows)
    return Section("Share of sessions that call a tool", Charts(draw, instead=table) if rows else None, layout="half")


def use(cohort: CohortResult) -> Section:
    calls = {tool.name: tool.calls for tool in cohort.tools}
    most_used = ", ".join(f"{name} ({calls[name]:,})" for name in cohort.most_used)
    said = [f"Most used: {most_used}." if most_used else "No calls were seen.", _searches(cohort.search)]
    return Section("Calls and searches", Bullets(said))


def _searches(search: SearchUse) -> str:
    said = "No search was seen."
    if search.count:
        said = f"Searches: {search.count:,}, of which {search.fruitless:,} fruitless ({search.empty:,} empty)."
    if search.seconds is None:
        return said
    basis: str = search.seconds.basis
    if search.timed and search.seconds_p90:
        basis = f"measured from {search.timed:,} timed, p90 {display.seconds(search.seconds_p90.value)}"
    return f"{said} One takes {display.figure(search.seconds, display.seconds)}, {basis}."


def servers(cohort: CohortResult) -> Section:
    headings = ["Tools loaded", "In every request, tokens", "If all were loaded", "Calls"]
    table = Table("Server, and what it is used for", headings, list(map(_server, cohort.servers[:_MOST_SERVERS])))
    rest = len(cohort.servers[_MOST_SERVERS:])
    return Section("Servers", table, Paragraph(f"The JSON has the other {rest:,}.", tone="small") if rest else None)


def _server(server: ServerUse) -> Row:
    known = server.loaded_tools is not None
    loaded = f"{server.loaded_tools:,} of {display.count(server.tools)}" if known else display.UNKNOWN
    sizes = [Amount(size, display.tokens) for size in (server.context_tokens, server.definition_tokens)]
    link = links.to_server(server.name) if server.calls or server.tools else None
    used_for = display.names(server.most_used, limit=3) if server.calls else "never called"
    return Row(server.name, [loaded, *sizes, display.count(server.calls)], used_for, link=link)


def findings(subject: Subject) -> Section:
    return Section("Findings", Entries([finding_entry(subject, each) for each in subject.cohort.findings]))


def finding_entry(subject: Subject, finding: Finding) -> Entry:
    badge = Badge("Fix", "urgent") if is_pressing(subject.agent, finding) else None
    worth = [effect for effect in effects(finding.cost) if effect.noticeable] if finding.cost else []
    paragraphs = [Paragraph(badge, finding.text), Paragraph(Muted(finding.action))]
    leads = [
        *links.to_tools(finding.tools[:_MOST_LINKED_TOOLS], subject).values(),
        *links.to_examples(finding.examples, subject.agent.agent),
    ]
    if "change" in finding.evidence:
        leads.append(links.to_cohort(subject, "See the change", "changes"))
    return Entry(paragraphs, Gain("If fixed, per session", worth) if worth else None, leads)


def gaps(cohort: CohortResult) -> Section:
    lacks = [f"{gap.text} {gap.weakens} {gap.remedy}" for gap in cohort.gaps]
    return Section(f"What these logs lack ({len(lacks)})", Bullets(lacks, "small"), layout="folded")
