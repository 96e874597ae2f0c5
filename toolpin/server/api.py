"""The routes that read results."""

from asyncio import to_thread, wrap_future
from datetime import UTC, date, datetime
from functools import partial
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse
from pydantic import AfterValidator, Field

from toolpin.backend.history import AgentHistory
from toolpin.backend.wire import EXPORT_TYPE
from toolpin.server.downloads import made_file, pack
from toolpin.server.service import Service
from toolpin.views.report import Report
from toolpin_analysis.comparison.changes.listing import ChangeList, list_changes
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.check import Demands
from toolpin_analysis.model.document import to_json
from toolpin_analysis.model.policy import Preset
from toolpin_analysis.model.result import Result
from toolpin_collector.ingest.answers import answer, in_pieces, json_of


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


Moment = Annotated[datetime, AfterValidator(_in_utc)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), lt=date(9999, 1, 1))]


def results_router(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["read"])
    encoded: list[tuple[Result, bytes]] = []

    def respond(result: Result) -> Response:
        """Those who shared an analysis share its JSON too, which for a large fleet takes a while to write."""
        if not encoded or encoded[0][0] is not result:
            encoded[:] = [(result, to_json(result))]
        return in_pieces(encoded[0][1])

    # These are async because waiting in a thread would use up the threads that every other route needs.
    @routes.post("/analyses", responses={200: json_of(Result)})
    async def analyze(team: str = "") -> Response:
        """Analyses now, stores the result, and answers with it when done."""
        return respond(_narrowed(await wrap_future(service.queue_analysis()), None, team))

    @routes.get("/recommendations", responses={200: json_of(Result)})
    async def recommendations(
        agent: str | None = None,
        team: str = "",
        since: Moment | None = None,
        until: Moment | None = None,
        optimize: Preset | None = None,
        fresh: bool = False,
    ) -> Response:
        """The latest stored result. With `since`, `until`, `optimize` or `fresh`, a new one that is not stored."""
        if fresh or since or until or optimize or service.settings.collect_only:
            result = await wrap_future(service.queue_recommend(since, until, agent, optimize))
            return respond(_narrowed(result, None, team, known=bool(since or until or agent)))
        return respond(_narrowed(service.latest or await wrap_future(service.queue_analysis()), agent, team))

    @routes.get("/whatif", responses={200: json_of(WhatIf)})
    async def whatif(
        agent: str,
        strategy: Literal["search", "load_all"] = "search",
        pin: Annotated[list[str] | None, Query()] = None,
        since: Moment | None = None,
        optimize: Preset | None = None,
        model: str | None = None,
        environment: str | None = None,
    ) -> Response:
        """Replays one cohort's traffic under a setup of your choice. Repeat `pin` for each tool."""
        question = (agent, strategy, pin or [], since, optimize, model, environment)
        return answer(await wrap_future(service.queue_whatif(*question)))

    @routes.get("/changes", responses={200: json_of(ChangeList)})
    async def changes(
        agent: str | None = None, team: str = "", since: Moment | None = None, fresh: bool = False
    ) -> Response:
        """Every change that is remembered, and the savings so far. With `fresh`, the traffic is analysed first."""
        if fresh or service.settings.collect_only:
            result = await wrap_future(service.queue_recommend(None, None, agent, None))
        else:
            result = service.latest or await wrap_future(service.queue_analysis())

        def written() -> bytes:
            return to_json(list_changes(result, service.journals.all(), service.settings, since, agent, team or None))

        return in_pieces(await to_thread(written))

    @routes.get("/demands", responses={200: json_of(Demands)})
    async def demands(agent: str | None = None, since: Moment | None = None) -> Response:
        """Each cohort's tools with their use and any kept queries. `toolpin check` tests a new list against these."""
        return answer(await wrap_future(service.queue_demands(since, agent)))

    @routes.get("/tables", response_class=FileResponse)
    def tables(agent: str | None = None, since: Moment | None = None) -> Response:
        """A tar of the five plain tables as Parquet, over which `toolpin sql` runs a query on its own machine."""
        write = partial(service.write_tables, since, agent)
        return made_file(service.store, "tables.tar", EXPORT_TYPE, partial(pack, write))

    @routes.get("/report", responses={200: json_of(Report)})
    async def report(week: Day | None = None, agent: str | None = None, team: str = "") -> Response:
        """The report of the week that holds the day `week`, by this server's calendar, or as of now. It is not kept."""
        return in_pieces(to_json((await wrap_future(service.queue_report(week, agent))).for_team(team or None)))

    @routes.get("/history", responses={200: json_of(AgentHistory), 404: {"description": "No analysis has the agent."}})
    def history(agent: str, model: str | None = None, environment: str | None = None) -> Response:
        """One agent's verdict and figures in the stored analyses, oldest first.

        `model` and `environment` choose a cohort.
        """
        found = service.history.of(agent, model, environment)
        if not found.history:
            raise HTTPException(404, "No stored analysis has that agent.")
        return answer(found)

    return routes


def _narrowed(result: Result, agent: str | None, team: str, known: bool = False) -> Result:
    """Unless the team is `known`, one with no agent is taken for a misspelling, as on the pages."""
    if agent is not None:
        older = [each for each in result.older if each.agent == agent]
        result, known = msgspec.structs.replace(result, agents=result.named(agent), older=older, remembered=[]), True
    if not team:
        return result
    agents, older = [a for a in result.agents if a.team == team], [a for a in result.older if a.team == team]
    if not (agents or older or known):
        raise HTTPException(404, f"No agent with traffic belongs to the team {team!r}.")
    others = tuple(f"{each.agent}{end}" for each in result.agents if each.team != team for end in (": ", " could"))
    notes = [note for note in result.notes if not note.startswith(others)]
    remembered = [each for each in result.remembered if each.team == team]
    return msgspec.structs.replace(result, agents=agents, older=older, remembered=remembered, notes=notes)
