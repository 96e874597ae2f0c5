"""An MCP server's `tools/list` result, which defines the tools that a log only names."""

from pathlib import Path

from toolpin_collector.batch import Batch
from toolpin_collector.errors import UserError
from toolpin_collector.readers.compression import read_chunks
from toolpin_collector.readers.documents import split
from toolpin_collector.readers.format import BAD_INPUT, Json, Unreadable, reason_for
from toolpin_collector.readers.tools import Tool, ToolList, defined, objects
from toolpin_collector.readers.values import encode, parse
from toolpin_collector.records import Listing


def listing_batch(server: str, tools: list[Json]) -> Batch:
    batch = Batch()
    try:
        members = (_member(tool, server) for tool in objects(parse(encode(tools))))
        batch.listings.append(Listing(server, ToolList.of(members).add_to(batch)))
    except BAD_INPUT as error:
        raise UserError(f"The tool list of {server} cannot be used: {reason_for(error)}.") from None
    return batch


def _member(tool: Json, server: str) -> Tool:
    """In a list of several servers' tools, each names its own, and two may share a name."""
    name, own = tool.get("name"), tool.get("server") or tool.get("server_name")
    if name and isinstance(own, str) and own != server:
        return defined(tool, name=f"{own}/{name}", server=own, member=name)
    return defined(tool, server=server, member=name)


def read_listing(server: str, path: Path) -> Batch:
    """Reads the result, the JSON-RPC answer around it or the bare list of tools, in one page or several."""
    try:
        with path.open("rb") as file:
            tools = [tool for _, document in split(read_chunks(file), "") for tool in _tools_in(parse(document))]
        if not tools:
            raise Unreadable("it lists no tools")
    except (OSError, *BAD_INPUT) as error:
        cause = error.strerror if isinstance(error, OSError) else reason_for(error)
        raise UserError(f"Cannot read {path} ({cause}): give the JSON result of the server's tools/list.") from None
    return listing_batch(server, tools)


def _tools_in(document: Json) -> list[Json]:
    page = document.get("result") or document
    if "tools" in page:
        return objects(page["tools"])
    return (
        [page] if "name" in page and not page.keys().isdisjoint({"description", "inputSchema", "input_schema"}) else []
    )
