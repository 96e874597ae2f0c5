"""One provider request and its response, as a record."""

import re

import msgspec
from msgspec.structs import replace

from toolpin_collector.batch import Batch
from toolpin_collector.bridges.pairs import prefix_of
from toolpin_collector.readers.bridged import Bridged, Bridges, add_bridged
from toolpin_collector.readers.digests import note_digest
from toolpin_collector.readers.format import Unreadable
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.tools import ToolList, read_tools
from toolpin_collector.readers.values import instant, platform_of, provider_of
from toolpin_collector.readers.wire import gemini
from toolpin_collector.readers.wire.anthropic import cache_scope
from toolpin_collector.readers.wire.bridged import read_bridged
from toolpin_collector.readers.wire.context import Context
from toolpin_collector.readers.wire.failure import classify
from toolpin_collector.readers.wire.history import history_of, read_history, session_key
from toolpin_collector.readers.wire.openrouter import is_routed, read_router_search
from toolpin_collector.readers.wire.reply import read_reply
from toolpin_collector.readers.wire.shapes import AwsMetadata, Item, Link, Request, Response, Usage, present
from toolpin_collector.readers.wire.tool_choice import forced_tools
from toolpin_collector.readers.wire.tool_lists import declared
from toolpin_collector.readers.wire.usage import read_terms, read_usage
from toolpin_collector.records import Api, Record

REQUEST = msgspec.json.Decoder(Request, strict=False)
RESPONSE = msgspec.json.Decoder(Response, strict=False)
_NO_REQUEST, _NO_RESPONSE, _NO_TOOLS = Request(), Response(), ToolList.of([])
_NO_METADATA, _NO_USAGE = AwsMetadata(), Usage()
_MODEL_OBJECTS = (None, "response", "chat.completion", "chat.completion.chunk", "error")
_OTHER_KIND = re.compile(r"[a-z_.]+")
REPLY_PENDING = "replies_pending"
_PROVIDERS = {"messages": "anthropic", "responses": "openai", "chat": "openai"}


class Bodies(msgspec.Struct):
    request: Request | None
    response: Response | None
    digest: str | None = None  # the sender's name for the tool list
    first_pass: Usage | None = None
    reduced: bool = False  # by the exporter: the history has lost its text, its cache markers and its early turns
    bridged: list[Bridged] | None = None  # what the exporter read in the arguments and results that it cut
    cache_ttl: str | None = None  # of the last cache marker, which the exporter cut

    def fill(self, record: Record, options: ReadOptions, batch: Batch) -> bool:
        """Completes `record`, whose session and status may be set. False if the bodies are no model request."""
        request, response = self.request or _NO_REQUEST, self.response or _NO_RESPONSE
        gemini.refuse_bodies(request, response)
        if _is_no_model_request(request, response):
            return False
        _read_failure(record, response)
        _read_identity(record, request, response)
        context, history, turn = Context(), history_of(request), response.turn
        record.tool_results = read_history(history, context, options.keep_queries)
        record.loaded = list(context.loaded)
        read_reply(turn, record, context, options.keep_queries, response.stopped_early or bool(record.error))
        record.supplied = context.supplied(batch)
        tools = self._read_catalog(record, request, response, batch)
        add_bridged(record, self._bridged(history, turn, record, tools, options))
        _read_purpose(record, request, response)
        usage = response.counts
        if usage and response.deferred_tools_details:
            usage = replace(usage, deferred_tools_details=response.deferred_tools_details)
        if is_routed(request, turn, tools):
            record.platform = "openrouter"
            read_router_search(record, request, usage)
        if not record.error:
            self._read_bill(record, request, response, usage)
        if history and not self.reduced:
            if record.api == "messages":
                record.cache_scope = cache_scope(request, any(entry.cache_marker for entry in tools.catalog.entries))
            if not (record.session or record.previous):
                record.session_key = session_key(request, history, turn)
        return True

    def _read_bill(self, record: Record, request: Request, response: Response, usage: Usage | None) -> None:
        if usage:
            read_usage(record, usage, self.first_pass or response.first_pass_usage)
        read_terms(record, request, response, usage or _NO_USAGE, self.cache_ttl)
        if record.uncached == 0 and not (record.cache_read or record.cache_write):
            # Some gateways write zeros for counts that they do not have. No prompt is empty.
            record.uncached = record.cache_read = record.cache_write = record.cache_write_long = None
            record.output = record.output or None

    def _bridged(
        self, history: list[Item], turn: list[Item], record: Record, tools: ToolList, options: ReadOptions
    ) -> list[Bridged]:
        if self.bridged is not None:
            return self.bridged if options.keep_queries else [replace(use, query=None) for use in self.bridged]
        if not self.reduced:
            bridges = Bridges(options, None if tools is _NO_TOOLS else tools.catalog, tools.definitions)
            return list(read_bridged(history, turn, record, bridges)) if bridges.may_be_used else []
        # The exporter sent no arguments for a bridge that only the settings describe. Its calls are marked as naming
        # no tool, so that the analysis can report them.
        described = (
            call for call in record.calls for each in options.bridges if prefix_of(call.name, each.call) is not None
        )
        return [Bridged(call.id, call.name, called=[]) for call in described if call.id]

    def _read_catalog(self, record: Record, request: Request, response: Response, batch: Batch) -> ToolList:
        places = (request.tools, request.functions, (request.tool_config or request).tools, response.tools)
        if raw := next(filter(present, places), None):
            tools = read_tools(raw, declared)
            record.catalog = tools.add_to(batch)
            if self.digest:
                note_digest(batch, record.agent, self.digest, record.catalog, raw)
            return tools
        # With no list and no use of a tool, the agent had none. With a use, the list is elsewhere or was not logged.
        used = bool(record.calls or record.searches)
        if self.digest:
            record.catalog = batch.catalog_named(record.agent, self.digest) or self.digest  # the store may know it
        elif record.previous and (request.thread or used):
            record.inherits = True
        elif not used and (request.messages is not None or request.input is not None):
            record.catalog = _NO_TOOLS.add_to(batch)
        return _NO_TOOLS


def _is_no_model_request(request: Request, response: Response) -> bool:
    """Token counts, embeddings, files, batches and the like."""
    if response.object not in _MODEL_OBJECTS or response.type not in (None, "message", "error"):
        if not _OTHER_KIND.fullmatch(response.object or response.type or ""):
            raise Unreadable("the response's `type` or `object` is not one that a provider writes")
        return True
    if isinstance(request.input, list) and request.input and isinstance(request.input[0], str):
        return True
    return response.input_tokens is not None and response.usage is None


def _read_purpose(record: Record, request: Request, response: Response) -> None:
    """What the request asked of the model, where that is not an ordinary reply."""
    converse_choice = request.tool_config and request.tool_config.choice
    record.forced = forced_tools(request.tool_choice, request.function_call, converse_choice, response.tool_choice)
    options = request.prompt_cache_options if isinstance(request.prompt_cache_options, dict) else {}
    record.warms_cache = bool(options.get("prewarm")) or (request.max_tokens == 0 and not _has_reply(record, response))
    in_background = request.background or response.background
    if response.status == "queued" or (response.status == "in_progress" and in_background):
        record.gaps = [*record.gaps, REPLY_PENDING]


def _has_reply(record: Record, response: Response) -> bool:
    """Some gateways take a limit of 0 tokens for no limit."""
    return bool(record.calls or response.content or response.choices or response.output)


def _read_failure(record: Record, response: Response) -> None:
    error = response.error or response.aws_error
    if not record.error and (error or response.status == "failed" or (record.status or 0) >= 400):
        record.error, record.error_tool = classify(error or response.message)


def _read_identity(record: Record, request: Request, response: Response) -> None:
    record.id = response.id or response.request_id or ""
    record.request_id = response.request_id or (response.aws_metadata or _NO_METADATA).request_id or None
    record.model = response.model or request.model or request.model_id or None
    record.api = _api_of_response(response) or _api_of_request(request, record.model)
    if not (record.api or record.error):
        raise Unreadable(
            "the bodies are not those of Anthropic Messages, OpenAI Responses, Chat Completions or Converse"
        )
    record.provider = provider_of(record.model, _PROVIDERS.get(record.api or ""))
    record.platform = record.platform or ("bedrock" if record.api == "converse" else platform_of(record.id))
    if record.start is None:
        record.start = instant(response.created or response.created_at or None)
    thread = request.thread and request.thread.previous_message_id
    record.previous = request.previous_response_id or response.previous_response_id or thread or None
    conversation = request.conversation or response.conversation
    record.session = record.session or (conversation.id if isinstance(conversation, Link) else conversation) or None


def _api_of_response(response: Response) -> Api | None:
    usage = response.usage
    if response.choices is not None or (usage and usage.prompt_tokens is not None):
        return "chat"
    if response.object == "response" or isinstance(response.output, list):
        return "responses"
    if response.output:
        return "converse"
    if response.type or response.content is not None:
        return "messages"
    if usage and usage.input_tokens is not None:
        return "responses" if usage.input_tokens_details or (response.id or "").startswith("resp") else "messages"
    return None


def _api_of_request(request: Request, model: str | None) -> Api | None:
    if request.input is not None or request.previous_response_id:
        return "responses"
    if request.tool_config or request.model_id:
        return "converse"
    if request.messages is None and not (model and present(request.tools)):
        return None
    is_anthropic = "claude" in (model or "") or request.system or b'"input_schema"' in bytes(request.tools)
    return "messages" if is_anthropic else "chat"
