"""The most used tools, a server with the agents that use it, and one tool."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from toolpin.views import links
from toolpin.views.blocks import Link
from toolpin.views.pages.choosing import find_subject
from toolpin.views.pages.paging import Paged
from toolpin.views.pages.site import Since, Site
from toolpin.views.sections import one_tool, tools
from toolpin.views.subjects import Subject, subjects_of
from toolpin.views.tool_list import (
    ToolTotals,
    Use,
    agents_with,
    list_tools,
    server_of,
    tool_totals,
    use_of,
    uses_by_server,
)
from toolpin.views.words import advice
from toolpin.views.words.tools import extent, place_in_setup
from toolpin_analysis.comparison.changes.journal import account_of
from toolpin_analysis.comparison.changes.words import in_words
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.changes import NEVER_SEEN
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse

_TOOLS_A_PAGE = 50
_MOST_USERS = 200


def add_routes(pages: APIRouter, site: Site) -> None:
    @pages.get("/tools")
    def most_used(
        since: Since = None,
        server: str = "",
        agent: str = "",
        cohort: str = "",
        q: str = "",
        page: Annotated[int, Query(ge=1)] = 1,
    ) -> Response:
        words = q.strip()
        if agent:
            report, subject, since = find_subject(site, agent, cohort, since)
            found = _matching(tool_totals([subject.cohort]), words, page)
            return site.page(
                "tools",
                report,
                since,
                title=f"The tools of {subject.name}",
                asked={"agent": agent, "cohort": cohort, "q": words},
                extent=advice.description(subject.cohort),
                users=None,
                most_used=tools.most_used(found.rows, subject.cohort.sessions, subject),
                servers=None,
                paged=found,
            )
        report = site.report(since)
        listed = list_tools(report.agents, server or None)
        if server and not listed.servers:
            raise HTTPException(404, f"No agent has a server named “{server}” in this period.")
        found = _matching(listed.tools, words, page)
        uses = uses_by_server(report.agents)[server] if server else []
        users = [(links.to_cohort(subject, section="tools"), use) for subject, use in uses]
        servers = [] if server else [each for each in listed.servers if words.casefold() in each.server.casefold()]
        return site.page(
            "tools",
            report,
            since,
            title=f"The {server} server" if server else "Tools",
            asked={"server": server, "q": words},
            extent=extent([each.calls for each in listed.tools], agents_with(server, report.agents)),
            users=tools.users("Who uses it", *_first(users)),
            most_used=tools.most_used(found.rows, listed.sessions),
            servers=tools.servers(servers[:_MOST_USERS], "Search finds the others." if servers[_MOST_USERS:] else ""),
            paged=found,
        )

    @pages.get("/tool")
    def tool(name: str = "", agent: str = "", cohort: str = "", since: Since = None) -> Response:
        if agent:
            return of_one_cohort(name, agent, cohort, since)
        report = site.report(since)
        having = [
            (subject, use)
            for each in report.agents
            for subject in subjects_of(each)
            if (use := _named(subject.cohort, name))
        ]
        totals = [(each, use) for each in report.agents for use in each.tools if use.name == name]
        if not totals:
            raise HTTPException(404, f"No agent has a tool named “{name}” in this period.")
        if len(having) == 1:
            return of_one_cohort(name, having[0][0].agent.agent, having[0][0].cohort_name or "", since)
        having.sort(key=lambda each: -each[1].calls)
        users = [(_named_after(subject, name), use_of(subject.cohort, [use])) for subject, use in having]
        busiest, own = max(totals, key=lambda each: (bool(each[1].definition), each[1].calls))
        sections = [
            one_tool.over_time(totals),
            one_tool.description(site.definition(busiest.agent, own.definition)),
            tools.users("Who uses it", *_first(users)),
        ]
        return site.page("tool", report, since, name=name, server=_listed_server(own), subject=None, sections=sections)

    def of_one_cohort(name: str, agent: str, cohort: str, since: datetime | None) -> Response:
        report, subject, since = find_subject(site, agent, cohort, since)
        use, agent = _named(subject.cohort, name), subject.agent.agent
        if use is None:
            raise HTTPException(404, f"{subject.name} has no tool named “{name}” in this period.")
        account = account_of(site.service.journals.all().get(agent, NEVER_SEEN), report.analyzed_at.timestamp())
        changes = [in_words(each) for each in account.changes if name in each.tools]
        sections = [
            one_tool.over_time([(subject.cohort, use)], changes),
            one_tool.description(site.definition(agent, use.definition)),
            one_tool.pinning(subject.cohort, use),
        ]
        return site.page(
            "tool",
            report,
            since,
            name=name,
            server=_listed_server(use),
            subject=subject,
            use=use,
            place_in_setup=place_in_setup(use, subject.cohort.verdict.current_strategy == "search"),
            sections=sections,
            what_if=_what_if(subject, use),
            later_sections=[one_tool.searches(subject, use), one_tool.edits(name, changes)],
        )


def _matching(every: list[ToolTotals], words: str, page: int) -> Paged[ToolTotals]:
    return Paged([each for each in every if words.casefold() in each.tool.casefold()], page, _TOOLS_A_PAGE)


def _named(cohort: CohortResult, name: str) -> ToolUse | None:
    return next((tool for tool in cohort.tools if tool.name == name), None)


def _listed_server(tool: ToolUse) -> str | None:
    """A server has a page only while some tool of it is offered or called."""
    return server_of(tool) if tool.calls or tool.in_catalog else None


def _named_after(subject: Subject, tool: str) -> Link:
    return links.to_tool(tool, subject)._replace(words=subject.name)


def _first(users: list[tuple[Link, Use]]) -> tuple[list[tuple[Link, Use]], str]:
    rest = len(users[_MOST_USERS:])
    return users[:_MOST_USERS], f"The other {rest:,} call it less." if rest else ""


def _what_if(subject: Subject, tool: ToolUse) -> Link | None:
    """The replay of this one pin, added or taken away. It reads the whole agent, so it waits for a click."""
    cohort = subject.cohort
    if tool.pin_unit == "none" or not tool.in_catalog or cohort.verdict.current_strategy == "unknown":
        return None
    in_use = pinned.in_use(cohort)
    if in_use.holds(tool.name, tool.server):
        words = "Replay the sessions without this pin"
        mates = [each.name for each in cohort.tools if each.server == tool.server and each.pin_unit != "none"]
        pins = [*in_use.tools, *(each for each in in_use.servers if each != tool.server)]
        pins = [each for each in pins + (mates if tool.server in in_use.servers else []) if each != tool.name]
    else:
        words, pins = "Replay the sessions with this tool pinned", [*in_use.tools, *in_use.servers, tool.name]
    link = links.to_cohort(subject, words, "what-if")
    return link._replace(query={**link.query, "strategy": "search", "pin": pins})
