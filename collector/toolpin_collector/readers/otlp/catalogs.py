"""Tool lists in span attributes."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from toolpin_collector.batch import Batch
from toolpin_collector.readers.format import BAD_INPUT, Json
from toolpin_collector.readers.otlp import restated_tools
from toolpin_collector.readers.otlp.attributes import flattened, is_cut_off, mapping, mappings
from toolpin_collector.readers.otlp.decoding import Span
from toolpin_collector.readers.tools import Reading, Tool, ToolList, TooManyTools, read_tools
from toolpin_collector.readers.values import encode
from toolpin_collector.readers.wire.tool_lists import declared
from toolpin_collector.records import Entry, Record

HOSTED_SEARCH_TOOLS = ("tool_search_tool_regex", "tool_search_tool_bm25", "tool_search")
CLIENT_SEARCH_TOOLS = ("tool_search_tool", "ToolSearch")
_WHOLE_LISTS = ("gen_ai.tool.definitions", "ai.prompt.tools")


def add_catalog(span: Span, record: Record, batch: Batch) -> None:
    """Sets the record's catalog if the span lists tools, and notes what the list has lost."""
    attributes = span.attributes
    if stated := restated_tools.of_pydantic_ai(mapping(attributes.get("model_request_parameters"))):
        record.catalog = read_tools(msgspec.Raw(encode(stated)), restated_tools.pydantic_ai_tools).add_to(batch)
        return
    as_sent = [tool.get("tool.json_schema") for tool in flattened(attributes, "llm.tools")]
    reading: Reading = _copilot if record.host == "copilot" else _as_sent if as_sent else _rewritten
    if as_sent and record.framework == "langchain" and record.api:
        reading = declared  # its models for these APIs log the list that they send
    whole = next((attributes[key] for key in _WHOLE_LISTS if attributes.get(key)), None)
    tools = _quickly(f"[{','.join(map(str, as_sent))}]" if as_sent else whole, reading)
    cut = bool(span.dropped) and not whole
    if tools is None:
        found = mappings(as_sent or whole) or _of_frameworks(attributes)
        cut = cut or is_cut_off(whole) or any(map(is_cut_off, as_sent))
        tools = read_tools(msgspec.Raw(encode(found)), reading) if found else None
    if cut and (tools or whole or as_sent):
        record.gaps = sorted({*record.gaps, "attributes_dropped"})
    if tools is None or not tools.catalog.entries:
        return
    if cut:
        # The search tool and the deferred tools may be among those that were dropped.
        tools = ToolList.of((_unflagged(tool) for tool in tools.tools), partial=True)
    if any(entry.deferred is None for entry in tools.catalog.entries):
        record.gaps = [*record.gaps, "defer_flag"]
    record.catalog = tools.add_to(batch)


def _quickly(text: object, reading: Reading) -> ToolList | None:
    """Text that was seen before is not parsed again."""
    try:
        return read_tools(msgspec.Raw(text.encode(errors="replace")), reading) if isinstance(text, str) else None
    except TooManyTools:
        raise
    except BAD_INPUT:
        return None


def _of_frameworks(attributes: Json) -> list[Json]:
    if functions := [tool for tool in flattened(attributes, "llm.request.functions") if "name" in tool]:
        return functions
    if pydantic_ai := mapping(attributes.get("model_request_parameters")):
        return mappings(pydantic_ai.get("function_tools")) + mappings(pydantic_ai.get("output_tools"))
    google_adk = mapping(mapping(attributes.get("gcp.vertex.agent.llm_request")).get("config"))
    return [
        tool for group in mappings(google_adk.get("tools")) for tool in mappings(group.get("function_declarations"))
    ]


def _as_sent(tools: list[Json], _server: str) -> Iterator[Tool]:
    """OpenInference keeps the provider's JSON, unless a framework's own shape came between."""
    if any("inputSchema" in tool or "function_declarations" in tool for tool in tools):
        return _rewritten([each for tool in tools for each in tool.get("function_declarations") or [tool]], "")
    return _rewritten(tools, "") if all(map(_in_neutral_shape, tools)) else declared(tools)


def _in_neutral_shape(tool: Json) -> bool:
    """Frameworks restate any provider's tools as Chat Completions does, wrapped or not, and leave the flag out."""
    neutral = "function" in tool or not {"type", "input_schema", "toolSpec", "cachePoint"} & tool.keys()
    return neutral and "defer_loading" not in tool and "defer_loading" not in mapping(tool.get("function"))


def _rewritten(tools: list[Json], _server: str) -> Iterator[Tool]:
    """Most of these shapes have no place for the defer flag, so its absence says nothing."""
    if restated_tools.states_vercel_options(tools):
        yield from restated_tools.vercel_tools(tools, "")
        return
    for tool in map(_unflagged, declared([_plain(tool) for tool in tools])):
        if tool.entry.name in (*HOSTED_SEARCH_TOOLS, *CLIENT_SEARCH_TOOLS):
            yield Tool(replace(tool.entry, kind="search", unit="none", deferred=False), tool.definition)
        else:
            yield tool


def _plain(tool: Json) -> Json:
    schemas = (tool.get(key) for key in ("parameters", "input_schema", "inputSchema", "parameters_json_schema"))
    schema = next(filter(None, schemas), None)
    if schema is None:
        return tool
    plain = {"name": tool.get("name"), "description": tool.get("description"), "parameters": mapping(schema) or None}
    return plain | {"defer_loading": tool.get("defer_loading")}


def _unflagged(tool: Tool) -> Tool:
    return Tool(replace(tool.entry, deferred=tool.entry.deferred or None), tool.definition)


def _copilot(tools: list[Json], _server: str) -> Iterator[Tool]:
    """Copilot names an MCP tool `server-tool`. Its own tools have no hyphen, and are never deferred."""
    listed = list(_rewritten(tools, ""))
    names = (tool.entry.name.rpartition("-") for tool in listed)
    # Either half may have hyphens of its own, but a tool with an underscore in its name hardly ever does.
    servers = sorted({server for server, _, member in names if server and "_" in member}, key=len, reverse=True)
    for entry, definition in listed:
        yield Tool(entry if entry.kind == "search" else _copilot_entry(entry, servers), definition)


def _copilot_entry(entry: Entry, servers: list[str]) -> Entry:
    server = next((each for each in servers if entry.name.startswith(f"{each}-")), entry.name.partition("-")[0])
    if server and (member := entry.name[len(server) + 1 :]):
        return replace(entry, unit="server", server=server, member=member)
    return replace(entry, kind="builtin", unit="none", deferred=False)
