"""The routes that report the server's health and look after the store."""

from asyncio import to_thread
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from pydantic import Field

from toolpin.backend.wire import BACKUP_TYPE, EXPORT_TYPE, Agents, Pruned
from toolpin.server.api import Moment
from toolpin.server.downloads import made_file, pack
from toolpin.server.service import Service
from toolpin_collector.ingest.answers import answer, json_of
from toolpin_collector.store.parquet import write_export

Position = Annotated[str, Field(pattern=r"^.+:[0-9]{1,12}(\.[0-9]+)?$")]


def upkeep_router(service: Service) -> APIRouter:
    routes = APIRouter(tags=["upkeep"])

    @routes.get("/healthz")
    async def health() -> dict[str, str]:
        """Needs no token. `degraded` means that the last commit failed."""
        return {"status": "degraded" if service.committer.failing else "ok"}

    @routes.get("/readyz", responses={503: {"description": "The store cannot be written."}})
    async def readiness() -> Response:
        """Needs no token. Answers 200 while traffic can be stored."""
        failing = service.committer.failing
        return answer({"status": "degraded" if failing else "ok"}, 503 if failing else 200)

    @routes.get("/metrics", response_class=PlainTextResponse)
    async def metrics(request: Request) -> Response:
        """For Prometheus. A scrape runs no analysis."""
        body, headers = await to_thread(service.scrape, request.headers.get("accept-encoding", ""))
        return Response(body, headers=headers)

    @routes.get("/v1/backup", response_class=FileResponse)
    def backup() -> Response:
        """A consistent copy of the store, as a DuckDB file."""
        return made_file(service.store, "toolpin.duckdb", BACKUP_TYPE, service.store.backup)

    @routes.get("/v1/export", response_class=FileResponse)
    def export(after: Annotated[list[Position] | None, Query()] = None) -> Response:
        """A tar of Parquet files, for `toolpin export`. Each `after` is STORE:TIME, how far a store is exported."""
        positions = {store: float(time) for store, _, time in (item.rpartition(":") for item in after or [])}
        write = partial(write_export, service.store.database, positions)
        return made_file(service.store, "export.tar", EXPORT_TYPE, partial(pack, write))

    @routes.post("/v1/prune", responses={200: json_of(Pruned)})
    def prune(before: Moment) -> Response:
        """Deletes traffic from before a time. It needs the admin token."""
        return answer(Pruned(service.prune(before)))

    @routes.delete("/v1/agents", responses={200: json_of(Agents)})
    def delete_agents(agent: Annotated[list[str], Query()], dry_run: bool = False) -> Response:
        """Deletes agents with their traffic and history. Each `agent` is a name, or a pattern such as `tmp-*`."""
        return answer(Agents(service.delete_agents(agent, dry_run)))

    @routes.post("/v1/agents/rename", responses={200: json_of(Agents)})
    def rename_agent(agent: str, to: str) -> Response:
        """Moves an agent's traffic and history to another name. If that is taken, the two become one agent."""
        service.rename_agent(agent, to)
        return answer(Agents([to]))

    return routes
