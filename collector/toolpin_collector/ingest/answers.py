"""JSON answers made by msgspec, and their description in OpenAPI."""

from typing import Any

import msgspec
from starlette.responses import Response

SCHEMA_REFERENCE = "#/components/schemas/{name}"


def answer(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def json_of(shape: type) -> dict[str, Any]:
    """The application adds the schemas that this refers to."""
    return {"content": {"application/json": {"schema": {"$ref": SCHEMA_REFERENCE.format(name=shape.__name__)}}}}
