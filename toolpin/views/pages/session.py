"""One session: its requests, searches and calls in order. The store has no content, so neither has the page."""

from collections import defaultdict
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse

from toolpin.run.one_session import Row, Session, keys_for
from toolpin.views import links
from toolpin.views.blocks import Entries, Entry, Link, Paragraph, Section
from toolpin.views.pages.html import link
from toolpin.views.pages.paging import Paged
from toolpin.views.pages.site import Since, Site
from toolpin.views.report import Report
from toolpin.views.subjects import Subject, subjects_of
from toolpin_analysis.cohorts import cohort_key, key_of
from toolpin_collector.errors import UserError
from toolpin_collector.rows import shown_id

_REQUESTS_A_PAGE = 200
_MOST_AGENTS = 20


class Step(NamedTuple):
    """A request, with what the model did in its reply."""

    request: Row
    offset: float | None  # seconds since the session began
    searches: list[Row]
    calls: list[Row]


def add_routes(pages: APIRouter, site: Site) -> None:
    @pages.get("/session")
    def one_session(
        id: str = "", agent: str = "", since: Since = None, page: Annotated[int, Query(ge=1)] = 1
    ) -> Response:
        given = id.strip()
        for key in keys_for(given) if given else []:
            found = site.sessions(key)
            own = [each for each in found if each.totals["session"] == shown_id(key)]
            if own and given != shown_id(key):
                # A sender's name for a session may be personal, so it stays out of the address that gets shared.
                return RedirectResponse(link("session", id=shown_id(key), agent=agent, since=since), 303)
            if own:
                session = next((each for each in own if each.totals["agent"] == agent), own[0])
                report = site.report(since, agent or None)
                subject = _subject_of(session, report)
                return site.page(
                    "session",
                    report,
                    since,
                    totals=session.totals,
                    subject=subject,
                    tool_links=_tool_links(session, subject),
                    paged=Paged(_steps(session), page, _REQUESTS_A_PAGE),
                    longest=max(each["prompt_tokens"] or 0 for each in session.requests),
                    has_parent=_has_parent(site, session),
                    others=[each.totals for each in found if each is not session],
                )
        report = site.report(since)
        return site.page("find_session", report, since, 404 if given else 200, given=given, latest=_latest(report))


def _latest(report: Report) -> Section:
    subjects = [each for agent in report.agents for each in subjects_of(agent) if each.cohort.latest_sessions]
    subjects.sort(key=lambda each: each.cohort.last_seen, reverse=True)
    entries = [
        Entry([Paragraph(each.name)], links=links.to_examples(each.cohort.latest_sessions, each.agent.agent))
        for each in subjects[:_MOST_AGENTS]
    ]
    return Section("Or open one of the latest", Entries(entries))


def _has_parent(site: Site, session: Session) -> bool:
    """A parent may never have been sent, or may have been pruned."""
    parent = session.totals["parent_session"]
    try:
        return bool(parent) and any(each.totals["session"] == parent for each in site.sessions(keys_for(parent)[0]))
    except UserError:  # The parent is too long to show.
        return False


def _steps(session: Session) -> list[Step]:
    searches, calls = _by_request(session.searches), _by_request(session.calls)
    began = session.totals["started"]
    return [
        Step(
            each,
            (each["time"] - began).total_seconds() if began and each["time"] else None,
            searches[each["request"]],
            calls[each["request"]],
        )
        for each in session.requests
    ]


def _by_request(rows: list[Row]) -> defaultdict[int, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["request"]].append(row)
    return grouped


def _subject_of(session: Session, report: Report) -> Subject | None:
    """None if the period has no page for its agent."""
    subjects = [each for agent in report.named(session.totals["agent"])[:1] for each in subjects_of(agent)]
    key = cohort_key(session.totals["model"], session.totals["environment"])
    own = (each for each in subjects if key_of(each.cohort) == key)
    return next(own, subjects[0] if subjects else None)


def _tool_links(session: Session, subject: Subject | None) -> dict[str, Link]:
    found = (name for search in session.searches for name in search["found"] or ())
    return links.to_tools({*(call["tool"] for call in session.calls), *found}, subject) if subject else {}
