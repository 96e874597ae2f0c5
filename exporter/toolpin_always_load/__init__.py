"""`toolpin-always-load`: runs a stdio MCP server, and marks chosen tools so that Claude Code keeps them loaded.

Only a server can mark a single tool. Every other byte, in either direction, passes through unchanged.
This is a package apart from the exporter, whose imports would delay every session's start.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Collection

_MARK = "anthropic/alwaysLoad"


def marked(line: bytes, tools: Collection[str]) -> bytes:
    """The line, with the mark on those of `tools` that it lists. A name may be spelt as in Claude Code's logs."""
    if b'"tools"' not in line:
        return line
    try:
        message = json.loads(line)
        chosen = [
            tool
            for tool in message["result"]["tools"]
            if tool["name"] in tools or re.sub(r"[^A-Za-z0-9_-]", "_", tool["name"]) in tools
        ]
        for tool in chosen:
            tool["_meta"] = {**(tool.get("_meta") or {}), _MARK: True}
    except (ValueError, LookupError, TypeError, RecursionError):
        return line
    return json.dumps(message, separators=(",", ":")).encode() + b"\n" if chosen else line


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="toolpin-always-load",
        usage="%(prog)s --tool NAME [--tool NAME ...] -- COMMAND [ARGUMENT ...]",
        description="Runs a stdio MCP server, and has Claude Code keep the named tools loaded.",
    )
    parser.add_argument("--tool", action="append", required=True, metavar="NAME", help="a tool to keep loaded")
    # Split by hand, because argparse can drop a second `--` from the server's own arguments.
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    tools, command = parser.parse_args(words[:end]).tool, words[end + 1 :]
    if not command:
        parser.error("give the server's command after --")
    try:
        # The server inherits standard input and error. `which` finds npx.cmd and its like on Windows.
        server = subprocess.Popen([shutil.which(command[0]) or command[0], *command[1:]], stdout=subprocess.PIPE)
    except OSError as error:
        sys.exit(f"toolpin-always-load cannot start {command[0]}: {error.strerror}.")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: server.send_signal(received))
    try:
        for line in server.stdout or ():
            sys.stdout.buffer.write(marked(line, tools))
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        server.terminate()
    code = server.wait()
    sys.exit(code if code >= 0 else 128 - code)
