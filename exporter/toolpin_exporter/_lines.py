"""Makes a capture into a line of the exchange log, which holds no content."""

from dataclasses import dataclass
from datetime import datetime, timezone

import msgspec

from toolpin_exporter._bodies import cache_fields, cut_request, cut_response
from toolpin_exporter._bridges import read_bridged
from toolpin_exporter._capture import Capture
from toolpin_exporter._catalogs import Catalog, Catalogs
from toolpin_exporter._errors import error_fields
from toolpin_exporter._json import Json, child
from toolpin_exporter._origins import Origin
from toolpin_exporter._responses import read_response
from toolpin_exporter._sessions import find_opening

_MODEL_OBJECTS = (None, "response", "chat.completion", "error")
_REQUEST_SIGNS = frozenset({"messages", "input", "tools", "previous_response_id"})
_RESPONSE_SIGNS = frozenset({"content", "choices", "output", "object", "error"})
_REQUEST_START = b'{"request":{'


@dataclass(slots=True)
class Line:
    """An exchange-log entry that is safe to leave the process."""

    number: int
    json: bytes
    catalog: Catalog | None
    origin: Origin | None = None  # only a request that has tools has one
    repeat: bool = False  # stored already, and sent again only to carry its catalog

    def with_tools(self) -> bytes:
        assert self.catalog
        rest = self.json[len(_REQUEST_START) :]
        return b"".join([_REQUEST_START, b'"tools":', self.catalog.json, b"" if rest[:1] == b"}" else b",", rest])


def make_line(number: int, capture: Capture, catalogs: Catalogs) -> Line:
    if capture.success is not None:
        return Line(number, _encode(capture, {"outcome": {"success": capture.success}}), None)
    request, catalog = catalogs.read_request(capture.request)
    if capture.named_by_path:
        request = {**capture.named_by_path, **request}
    opening = None if capture.session else find_opening(request)
    # A stream's text is needed only for queries, for the session key of a first call, and for a bridge's arguments.
    with_text = capture.keep_queries or bool(opening and not opening.turn) or bool(catalog and catalog.bridges)
    response, measured = read_response(capture, with_text)
    if capture.platform == "bedrock" or "ResponseMetadata" in response:
        metadata = child(response, "ResponseMetadata")
        response["request_id"] = capture.header("x-amzn-requestid") or metadata.get("RequestId")
    if not _is_model_call(request, response):
        raise ValueError("not a model call")
    # A Responses request that uses a stored prompt lists no tools, but the response echoes them.
    catalog = catalog or catalogs.get(response.get("tools"))
    entry = {
        "request": cut_request(request, capture.keep_queries),
        "response": cut_response(response, capture.keep_queries) or None,
        "session_key": opening.session_key(response) if opening else None,
        "status": capture.status,
        "platform": capture.platform,
        "framework": capture.framework,
        "tools_digest": catalog.digest if catalog else None,
        **measured,
    }
    if catalog and catalog.bridges:
        entry["bridged"] = read_bridged(request, response, catalog.bridges, capture.keep_queries) or None
    if _is_anthropic(request, response, catalog):
        entry |= cache_fields(request, catalog.cache_marker if catalog else None)
    if capture.status >= 400 or response.get("error"):
        entry |= error_fields(response)
    return Line(number, _encode(capture, entry), catalog, _origin(capture, entry) if catalog else None)


def _origin(capture: Capture, entry: Json) -> Origin:
    request, response = child(entry, "request"), child(entry, "response")
    models = (request.get("model") or request.get("modelId"), response.get("model"))
    asked_for, answered_by = (each if isinstance(each, str) else None for each in models)
    return Origin(capture.agent, (capture.labels or {}).get("environment"), asked_for, answered_by)


def _encode(capture: Capture, entry: Json) -> bytes:
    entry |= {
        "agent": capture.agent,
        "session": capture.session,
        "labels": capture.labels or None,
        "timestamp": datetime.fromtimestamp(capture.timestamp, timezone.utc),
    }
    return msgspec.json.encode({key: value for key, value in entry.items() if value is not None})


def _is_model_call(request: Json, response: Json) -> bool:
    """record() may be given anything, such as a token count or an embedding."""
    if "input_tokens" in response or response.get("object") not in _MODEL_OBJECTS:
        return False
    return bool(request.keys() & _REQUEST_SIGNS or response.keys() & _RESPONSE_SIGNS)


def _is_anthropic(request: Json, response: Json, catalog: Catalog | None) -> bool:
    if not request.get("messages") or "modelId" in request or "choices" in response or "output" in response:
        return False
    if catalog and catalog.in_chat_shape:
        return False
    return "type" in response or "system" in request or "claude" in str(request.get("model"))
