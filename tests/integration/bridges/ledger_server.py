"""A FastMCP server with 24 tools. Its argument is a file with the code that gives `mcp` its search transform."""

import sys
from pathlib import Path
from typing import Annotated

from fastmcp import FastMCP

mcp = FastMCP("ledger")


def add(verb, noun):
    def tool(
        customer: Annotated[str, "The customer's number, as it stands on their latest statement."],
        since: Annotated[str, "The first day to include, as YYYY-MM-DD. Leave it out for the last month."] = "",
        limit: Annotated[int, "The most rows to return. The newest come first."] = 20,
    ) -> str:
        return f"Done for {customer}."

    mcp.tool(tool, name=f"{verb}_{noun}", description=f"Will {verb} a customer's {noun} and report what it now holds.")


for noun in ("invoice", "order", "route", "parcel", "contract", "refund"):
    for verb in ("read", "close", "amend", "copy"):
        add(verb, noun)
exec(Path(sys.argv[1]).read_text())
mcp.run(show_banner=False)
