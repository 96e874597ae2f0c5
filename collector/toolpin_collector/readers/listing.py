"""An MCP server's `tools/list` result, which defines the tools that a log only names."""

from pathlib import Path

from toolpin_collector.batch import Batch
from toolpin_collector.errors import UserError
from toolpin_collector.readers.format import BAD_INPUT, Json, reason_for
from toolpin_collector.readers.tool_list_file import read_tool_objects
from toolpin_collector.readers.tools import Tool, ToolList, defined, objects
from toolpin_collector.readers.values import encode, parse
from toolpin_collector.records import Listing


def listing_batch(server: str, tools: list[Json]) -> Batch:
    batch = Batch()
    try:
        members = (listed_tool(tool, server) for tool in objects(parse(encode(tools))))
        batch.listings.append(Listing(server, ToolList.of(members).add_to(batch)))
    except BAD_INPUT as error:
        raise UserError(f"The tool list of {server} cannot be used: {reason_for(error)}.") from None
    return batch


def listed_tool(tool: Json, server: str | None) -> Tool:
    """In a list of several servers' tools, each names its own, and two may share a name."""
    name, own = tool.get("name"), tool.get("server") or tool.get("server_name")
    if name and isinstance(own, str) and own != server:
        return defined(tool, name=f"{own}/{name}", server=own, member=name)
    return defined(tool, server=server, member=name)


def read_listing(server: str, path: Path) -> Batch:
    """Reads the result, the JSON-RPC answer around it or the bare list of tools, in one page or several."""
    return listing_batch(server, read_tool_objects(path, "the JSON result of the server's tools/list"))
