"""The tool list that a command was given: a file that holds one, or an MCP config whose servers are asked."""

from contextlib import suppress
from pathlib import Path

from toolpin.cli.options import SECONDS_A_SERVER
from toolpin.progress import working
from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.config import Config, read_configs
from toolpin_collector.readers.format import BAD_INPUT, Json, reason_for
from toolpin_collector.readers.listing import listed_tool
from toolpin_collector.readers.tool_list_file import read_tool_objects
from toolpin_collector.readers.tools import Tool
from toolpin_collector.readers.wire.tool_lists import declared

_WANTED = "an MCP tools/list result, a provider's list of tools, or an MCP config"


def read_tool_list(path: Path, start_servers: bool) -> list[Tool]:
    """Repeated names are kept, because a check must see them."""
    config = Config({}, {})
    with suppress(UserError):  # the reader of tool lists then says what is wrong with the file
        config = read_configs([path])
    is_config = config.servers or config.problems
    listed = _ask_servers(path, config, start_servers) if is_config else read_tool_objects(path, _WANTED)
    tools: list[Tool] = []
    for number, each in enumerate(listed, 1):
        try:
            tools += [listed_tool(each, None)] if "server" in each else declared([each])
        except BAD_INPUT as error:
            raise UserError(f"Cannot read tool {number} of {path}: {reason_for(error)}.") from None
    return tools


def _ask_servers(path: Path, config: Config, yes: bool) -> list[Json]:
    """A server that does not answer is an error, because its tools would otherwise look removed."""
    from toolpin.cli.catalog import confirm_servers
    from toolpin_collector.mcp_catalog.listing import list_tools

    if not config.problems:
        confirm_servers(config.servers, yes)
    with working("Listing tools"):
        answers = config.problems or list_tools(config.servers, SECONDS_A_SERVER)
    tools: list[Json] = []
    for server, answer in answers.items():
        if isinstance(answer, str):
            raise UserError(f"Cannot list the tools of {server} in {path}: {answer}.")
        tools += [each | {"server": server} for each in answer]
    return tools
