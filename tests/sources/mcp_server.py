"""A real MCP server for the catalog tests. Its arguments are `http|sse PORT`, or a way of paging over stdio."""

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
MODE = sys.argv[1]
NAMES = [f"{os.environ.get('PREFIX', 'tool')}_{number}" for number in range(5)]


async def list_tools(context, params):
    cursor = params.cursor if params else None
    start = PAGE if (MODE, cursor) == ("empty-cursor", "") else int(cursor or 0)
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    tools = [
        types.Tool(name=name, description="Does a thing. " * 10 * (1 + NAMES.index(name)), input_schema=schema)
        for name in NAMES[start : start + PAGE]
    ]
    following = "2" if MODE == "loop" else str(start + PAGE) if start + PAGE < len(NAMES) else None
    if (MODE, following) in (("empty-cursor", str(PAGE)), ("empty-end", None)):
        following = ""
    return types.ListToolsResult(tools=tools, next_cursor=following)


def guarded(app):
    async def check(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer SECRET") in scope["headers"]
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    return check


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


server = Server("test", on_list_tools=list_tools)
if MODE == "http":
    uvicorn.run(guarded(server.streamable_http_app()), host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
elif MODE == "sse":
    older = MCPServer("test")
    older.add_tool(lambda text: text, "echo", description="Repeats the text.")
    uvicorn.run(guarded(older.sse_app()), host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
else:
    anyio.run(over_stdio)
