"""Putting the routes together."""

import logging
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from toolpin.backend.history import AgentHistory
from toolpin.backend.wire import Agents, Pruned
from toolpin.rollouts.assignments import Assignments
from toolpin.rollouts.rollout import ExperimentList, Standing, StartRequest
from toolpin.server.access import OPEN_ROUTES, Access
from toolpin.server.api import results_router
from toolpin.server.experiments import experiments_router
from toolpin.server.faults import Faults
from toolpin.server.refusals import refuse
from toolpin.server.service import Service
from toolpin.server.upkeep import upkeep_router
from toolpin.views.pages import routes as pages
from toolpin.views.report import Report
from toolpin_analysis.comparison.changes.listing import ChangeList
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.check import Demands
from toolpin_analysis.model.document import AgentEntry
from toolpin_analysis.model.result import Result
from toolpin_collector.errors import UserError
from toolpin_collector.ingest import litellm, otlp, routes
from toolpin_collector.ingest.answers import SCHEMA_REFERENCE
from toolpin_collector.ingest.intake import Intake, Receipt
from toolpin_collector.ingest.limits import Refusal
from toolpin_collector.ingest.record_bodies import RecordsBody
from toolpin_collector.store.failures import DatabaseError, StoreFailure, cause_of

_log = logging.getLogger("toolpin")
_SHAPES = (
    Receipt,
    RecordsBody,
    Result,
    Report,
    AgentEntry,
    WhatIf,
    AgentHistory,
    ChangeList,
    Demands,
    Agents,
    Pruned,
    Assignments,
    ExperimentList,
    Standing,
    StartRequest,
)
_PASSING_FAILURES = (StoreFailure, DatabaseError, OSError, MemoryError)


def create_app(service: Service) -> FastAPI:
    app = FastAPI(title="toolpin", version=version("toolpin"), docs_url=None, redoc_url=None)
    intake = Intake(service.committer, service.settings.read_options())
    for source in (routes, otlp, litellm):
        app.include_router(source.router(intake))
    app.include_router(results_router(service))
    app.include_router(experiments_router(service))
    app.include_router(upkeep_router(service))
    app.include_router(pages.router(service))
    app.add_middleware(Faults)
    app.add_middleware(Access, settings=service.settings, tokens=lambda: service.tokens, is_demo=service.generated)
    for kind in (Refusal, HTTPException, UserError, RequestValidationError, *_PASSING_FAILURES):
        app.add_exception_handler(kind, _refuse)
    app.openapi = cache(lambda: _describe(app))  # type: ignore[method-assign]  # FastAPI documents this way.
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refuse(request.scope, error.detail, error.status_code, error.headers)
    refusal = _as_refusal(error)
    return refuse(request.scope, refusal.message, refusal.status, refusal.headers)


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return Refusal(422, f"Fix the parameter {problem['loc'][-1]}: {problem['msg']}.")
    if isinstance(error, _PASSING_FAILURES):
        _log.error("A request was answered with 503. %s: %s", type(error).__name__, cause_of(error))
        return Refusal(503, "The store cannot be used just now (see the server's log): try again.")
    return Refusal(400, str(error))


def _describe(app: FastAPI) -> dict[str, Any]:
    """FastAPI sees neither msgspec's shapes nor the tokens, which a middleware checks."""
    description = FastAPI.openapi(app)
    _, schemas = msgspec.json.schema_components(_SHAPES, ref_template=SCHEMA_REFERENCE)
    schemas["AgentResult"] = schemas["AgentEntry"]  # as `to_json` writes it
    del schemas["CohortResult"]
    schemas["HTTPValidationError"] = {"type": "object", "properties": {"detail": {"type": "string"}}}
    description["components"] = {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    description["security"] = [{"token": []}, {}]
    for route in OPEN_ROUTES:
        description["paths"][route]["get"]["security"] = []
    return description
