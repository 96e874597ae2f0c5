"""`POST /v1/exchanges`, `POST /v1/outcomes` and `POST /v1/records`."""

from typing import Any

from fastapi import APIRouter, Request, Response

from toolpin_collector.ingest.answers import answer, json_of
from toolpin_collector.ingest.intake import Intake, Receipt
from toolpin_collector.ingest.record_bodies import RecordsBody, read_records
from toolpin_collector.readers.exchange import read_body, read_outcomes
from toolpin_collector.records import LABELS

RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "Committed, apart from what `rejected` lists.", **json_of(Receipt)},
    400: {"description": "Nothing could be read. `detail` says why."},
    413: {"description": "Over a limit on size, which `detail` names."},
    429: {"description": "Overloaded. Send it again after `Retry-After` seconds."},
    503: {"description": "The store is failing. Send it again after `Retry-After` seconds."},
}
_ENVELOPE = {
    "agent": {"type": "string"},
    "session": {"type": "string"},
    "timestamp": {"type": ["string", "number"], "description": "The start: ISO 8601, epoch seconds or ms."},
    "labels": {"type": "object", "properties": {label: {"type": "string"} for label in LABELS}},
    "outcome": {"type": "object", "properties": {"success": {"type": "boolean"}}, "required": ["success"]},
}
_OUTCOME = {"type": "object", "properties": _ENVELOPE, "required": ["session", "outcome"]}
_EXCHANGE = {
    "type": "object",
    "properties": {
        **_ENVELOPE,
        "latency_ms": {"type": "number"},
        "status": {"type": "integer"},
        "request": {"type": "object", "description": "The provider's request body."},
        "response": {"type": "object", "description": "The provider's response body."},
        "response_sse": {"type": "string", "description": "The provider's event stream."},
    },
}


def _body_of(entry: dict[str, Any]) -> dict[str, Any]:
    content = {
        "application/json": {"schema": {"anyOf": [entry, {"type": "array", "items": entry}]}},
        "application/x-ndjson": {"schema": {"type": "string"}},
    }
    return {"requestBody": {"required": True, "content": content}}


def router(intake: Intake) -> APIRouter:
    routes = APIRouter(tags=["send"], responses=RESPONSES)

    @routes.post("/v1/exchanges", openapi_extra=_body_of(_EXCHANGE))
    async def send_exchanges(request: Request) -> Response:
        """Stores an exchange log: one object, an array or JSON Lines, plain or gzip."""
        return answer_receipt(await intake.receive(request, read_body))

    @routes.post("/v1/outcomes", openapi_extra=_body_of(_OUTCOME))
    async def send_outcomes(request: Request) -> Response:
        """Stores whether sessions succeeded: one object, an array or JSON Lines. A session's latest counts."""
        return answer_receipt(await intake.receive(request, read_outcomes))

    @routes.post("/v1/records", openapi_extra={"requestBody": {"required": True, **json_of(RecordsBody)}})
    async def send_records(request: Request) -> Response:
        """Stores records that `toolpin import --url` has read."""
        return answer_receipt(await intake.receive(request, read_records))

    return routes


def answer_receipt(receipt: Receipt) -> Response:
    lost = next((rejection for rejection in receipt.rejected if not rejection.kept), None)
    receipt.shorten()
    if receipt.stored or lost is None:
        return answer(receipt)
    receipt.detail = f"No request was stored. At {lost.where}: {lost.reason}"
    return answer(receipt, 400)
