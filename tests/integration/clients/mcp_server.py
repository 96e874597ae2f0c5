"""A stdio MCP server that starts at once: `mcp_server.py TOOLS.json`. It notes each call in TOOLS.calls."""

import json
import sys
from pathlib import Path

CATALOG = Path(sys.argv[1])


def answer(method, params):
    if method == "initialize":
        about = {"name": CATALOG.stem, "version": "1"}
        return {
            "result": {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
        }
    if method == "tools/list":
        return {"result": json.loads(CATALOG.read_text())}
    if method == "tools/call":
        with CATALOG.with_suffix(".calls").open("a") as calls:
            print(params["name"], file=calls)
        return {"result": {"content": [{"type": "text", "text": "Nothing to report."}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for message in map(json.loads, sys.stdin):
    if "id" in message and "method" in message:
        reply = {"jsonrpc": "2.0", "id": message["id"], **answer(message["method"], message.get("params"))}
        print(json.dumps(reply), flush=True)
