"""Calling `tools/list` on servers, each within a time limit."""

import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from toolpin_collector.loopback import exempt_from_proxy
from toolpin_collector.mcp_catalog.config import Server, UnsetVariable
from toolpin_collector.records import MAX_TOOLS

_AT_ONCE = 8
_AS_SENT = "x-as-sent"
Tools = list[dict[str, Any]]


class _Refused(Exception):
    pass


def list_tools(servers: Mapping[str, Server], timeout: float) -> dict[str, Tools | str]:
    """For each server its tools, or why there are none."""
    # The SDK logs tracebacks, with URLs and whatever the server printed.
    logging.getLogger("mcp").setLevel(logging.CRITICAL + 1)
    results: dict[str, Tools | str] = dict.fromkeys(servers, "")

    async def ask(name: str, limiter: anyio.CapacityLimiter) -> None:
        async with limiter:
            results[name] = await _tools_or_cause(servers[name], timeout)

    async def ask_all() -> None:
        limiter = anyio.CapacityLimiter(_AT_ONCE)
        async with anyio.create_task_group() as group:
            for name in servers:
                group.start_soon(ask, name, limiter)

    anyio.run(ask_all)
    return results


async def _tools_or_cause(server: Server, timeout: float) -> Tools | str:
    result: Tools | str = f"no answer within {timeout:g} s (raise --timeout if it is slow to start)"
    statuses: list[int] = []
    try:
        with anyio.move_on_after(timeout):
            async with _connected(server, statuses) as client:
                result = await _pages(client, server)
    except Exception as error:  # a server can fail in any way, and that must cost only its own tools
        return result if isinstance(result, list) else _cause(error, server, statuses)
    return result


async def _pages(client: Client, server: Server) -> Tools:
    """An empty cursor is a cursor in MCP, but some servers end with one. They then start over, or refuse it."""
    tools: dict[str, dict[str, Any]] = {}
    cursors: list[str | None] = [None]
    while True:
        try:
            page = await client.list_tools(cursor=cursors[-1])
        except MCPError:
            if cursors[-1] == "":
                break
            raise
        known = len(tools)
        for tool in page.tools:
            schema = tool.input_schema[_AS_SENT]
            tools[tool.name] = {"name": tool.name, "description": tool.description, "inputSchema": schema}
        if len(tools) > MAX_TOOLS:
            raise _Refused(f"it lists more than {MAX_TOOLS:,} tools")
        repeats = len(tools) == known and page.next_cursor in cursors
        if page.next_cursor is None or (repeats and cursors[-1] == ""):
            break
        if repeats and page.next_cursor:
            raise _Refused("its pages of tools go round in a circle")
        cursors.append(page.next_cursor)
    return [tool for name, tool in tools.items() if server.offers(name)]


async def _wrap_schemas(message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """The SDK refuses a whole list for one schema that is not typed as an object, so it is shown none of them."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    return result | {"tools": [_wrapped(tool) if isinstance(tool, dict) else tool for tool in result["tools"]]}


def _wrapped(tool: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", _AS_SENT: tool.get("inputSchema")}
    return {"name": tool.get("name"), "description": tool.get("description"), "inputSchema": schema}


@asynccontextmanager
async def _connected(server: Server, statuses: list[int]) -> AsyncIterator[Client]:
    async def note_status(response: httpx2.Response) -> None:
        statuses.append(response.status_code)

    client_over = partial(Client, middleware=[_wrap_schemas])
    if server.command:
        parameters = StdioServerParameters(
            command=server.expanded(server.command),
            args=list(map(server.expanded, server.args)),
            env=server.environment(),
            cwd=server.cwd and server.expanded(server.cwd),
        )
        with Path(os.devnull).open("w") as quiet:
            async with client_over(stdio_client(parameters, quiet)) as client:
                yield client
        return
    url, headers = server.expanded(server.url), server.expanded_headers()
    exempt_from_proxy(urlsplit(url).hostname or "")
    if server.type == "sse":
        async with client_over(sse_client(url, headers), mode="legacy") as client:
            yield client
    else:
        http = httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [note_status]})
        async with http, client_over(streamable_http_client(url, http_client=http)) as client:
            yield client


def _cause(error: BaseException, server: Server, statuses: list[int]) -> str:
    """Never the error's own text, which may quote a URL or a token."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, _Refused):
        return str(error)
    if isinstance(error, UnsetVariable):
        return f"the environment variable {error} is not set"
    if isinstance(error, ValidationError):
        place = ".".join(str(step) for step in error.errors()[0]["loc"][:3])
        return f"its answer is not valid MCP (at {place})"
    if server.command:
        if isinstance(error, OSError):
            return f"its command could not be started ({error.strerror})"
        return "it stopped or gave no tool list (run its command by hand to see why)"
    status = error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else max(statuses, default=0)
    if status in (401, 403):
        return f"it answered {status} (put a token in its headers: toolpin cannot sign in with OAuth)"
    return f"it answered {status} and gave no tool list" if status else "it could not be reached"
