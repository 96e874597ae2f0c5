"""JSON answers made by msgspec, and their description in OpenAPI."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from starlette.responses import Response, StreamingResponse

SCHEMA_REFERENCE = "#/components/schemas/{name}"
_PIECE_BYTES = 2**17


def answer(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def in_pieces(json: bytes) -> Response:
    """Sent whole, a large body is copied into each connection's buffer while every other request waits."""

    async def pieces() -> AsyncIterator[bytes]:
        for start in range(0, len(json), _PIECE_BYTES):
            yield json[start : start + _PIECE_BYTES]
            await asyncio.sleep(0)

    return StreamingResponse(pieces(), headers={"Content-Length": str(len(json))}, media_type="application/json")


def json_of(shape: type) -> dict[str, Any]:
    """The application adds the schemas that this refers to."""
    return {"content": {"application/json": {"schema": {"$ref": SCHEMA_REFERENCE.format(name=shape.__name__)}}}}
