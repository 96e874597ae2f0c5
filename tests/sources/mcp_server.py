"""A real MCP server for the catalog tests. Its arguments are `stdio` or `http PORT`."""

import os
import sys

import anyio
import uvicorn
from mcp import types
from mcp.server import MCPServer
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.responses import Response

PAGE = 2
NAMES = [f"{os.environ.get('PREFIX', 'tool')}_{number}" for number in range(5)]


async def list_tools(context, params):
    start = int(params.cursor or 0) if params else 0
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    tools = [
        types.Tool(name=name, description="Does a thing. " * 10 * (1 + NAMES.index(name)), input_schema=schema)
        for name in NAMES[start : start + PAGE]
    ]
    return types.ListToolsResult(tools=tools, next_cursor=str(start + PAGE) if start + PAGE < len(NAMES) else None)


def over_http():
    """Streamable HTTP at /mcp and the older SSE at /sse. Both ask for a token."""
    older = MCPServer("test")
    older.add_tool(lambda text: text, "echo", description="Repeats the text.")
    streamable, sse = server.streamable_http_app(), older.sse_app()

    async def app(scope, receive, send):
        chosen = streamable if scope["type"] != "http" or scope["path"] == "/mcp" else sse
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer SECRET") in scope["headers"]
        await (chosen if allowed else Response(status_code=401))(scope, receive, send)

    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="error")


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


server = Server("test", on_list_tools=list_tools)
if sys.argv[1] == "http":
    over_http()
else:
    anyio.run(over_stdio)
