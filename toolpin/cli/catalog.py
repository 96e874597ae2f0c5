"""`toolpin catalog`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolpin.cli.options import DEFAULT_TOKEN_MODEL, SECONDS_A_SERVER, Db, Json, TokenModel, Url
from toolpin.progress import working
from toolpin_collector.errors import UserError

if TYPE_CHECKING:
    from toolpin_collector.batch import Batch
    from toolpin_collector.mcp_catalog.config import Server

Configs = Annotated[
    list[Path],
    typer.Argument(metavar="CONFIG...", help="Such as .mcp.json, ~/.copilot/mcp-config.json or ~/.codex/config.toml."),
]
Only = Annotated[list[str] | None, typer.Option("--server", metavar="NAME", help="Only this server. Can be repeated.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Start the servers without asking.")]
Timeout = Annotated[float, typer.Option(min=0.1, max=3600, metavar="SECONDS", help="The time that each server gets.")]


def command(
    configs: Configs,
    only: Only = None,
    yes: Yes = False,
    timeout: Timeout = SECONDS_A_SERVER,
    model: TokenModel = DEFAULT_TOKEN_MODEL,
    db: Db = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """List and store the tools of the servers in an MCP config, with their size in tokens."""
    import msgspec

    from toolpin.backend import open_backend
    from toolpin.settings import load_settings
    from toolpin_collector.mcp_catalog.config import read_configs

    settings, config = load_settings(), read_configs(configs)
    if unknown := set(only or ()) - {*config.servers, *config.problems}:
        raise typer.BadParameter(f"the config has no enabled server {min(unknown)!r}", param_hint="--server")
    servers = {name: server for name, server in config.servers.items() if not only or name in only}
    problems = {name: cause for name, cause in config.problems.items() if not only or name in only}
    if not servers and not problems:
        raise UserError(f"There is no enabled MCP server in {', '.join(map(str, configs))}.")
    if servers:
        confirm_servers(servers, yes)
    batches = _listings(servers, timeout, problems)
    for name, cause in problems.items():
        _say(f"Warning: skipped {name}: {cause}.")
    if not batches:
        raise UserError("No server listed its tools, so nothing was stored.")
    with open_backend(settings, db, url, create=True) as backend:
        for batch in batches.values():
            backend.write(batch)
    sizes = sorted((_sizes(name, batch, model) for name, batch in batches.items()), key=lambda each: -each["tokens"])
    if as_json:
        skipped = [{"server": name, "reason": cause} for name, cause in problems.items()]
        listed = {"schema": 1, "model": model, "basis": "estimated", "servers": sizes, "skipped": skipped}
        print(msgspec.json.encode(listed).decode())
    else:
        _show(sizes, model)


def _say(text: str) -> None:
    from toolpin_analysis.display import printable

    print(printable(text), file=sys.stderr)


def confirm_servers(servers: "dict[str, Server]", yes: bool) -> None:
    from toolpin_collector.mcp_catalog.actions import action_of

    _say("To list their tools, toolpin will:")
    for name, server in servers.items():
        _say(f"  {name}: {action_of(server)}")
    if any(server.args for server in servers.values()):
        _say("Arguments can be secrets, so most show as `...`. Read the config first, unless it is your own.")
    if not yes:
        print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UserError("Nothing was started. Answer y, or pass --yes.")


@working("Listing tools")
def _listings(servers: "dict[str, Server]", timeout: float, problems: dict[str, str]) -> "dict[str, Batch]":
    from toolpin_collector.mcp_catalog.listing import list_tools
    from toolpin_collector.readers.listing import listing_batch

    batches = {}
    for name, tools in list_tools(servers, timeout).items():
        if isinstance(tools, str):
            problems[name] = tools
            continue
        try:
            batches[name] = listing_batch(name, tools)
        except UserError as error:
            problems[name] = str(error).rstrip(".")
    return batches


def _sizes(server: str, batch: "Batch", model: str) -> dict[str, Any]:
    from toolpin_analysis.platforms import model_of
    from toolpin_analysis.platforms.tokenizers import estimate_definition

    family = model_of(model).tokenizer
    sizes = {
        each.name: round(estimate_definition(each.name, each.description, each.parameters, family))
        for each in batch.definitions.values()
    }
    tools = [{"name": name, "tokens": sizes[name]} for name in sorted(sizes, key=lambda name: (-sizes[name], name))]
    return {"server": server, "tokens": sum(sizes.values()), "tools": tools}


def _show(servers: list[dict[str, Any]], model: str) -> None:
    from toolpin_analysis.display import plural, printable

    for server in servers:
        print(f"\n{server['tokens']:>9,}  {printable(server['server'])} ({plural(len(server['tools']), 'tool')})")
        for tool in server["tools"]:
            print(f"{tool['tokens']:>9,}    {printable(tool['name'])}")
    tools = plural(sum(len(server["tools"]) for server in servers), "tool")
    total = sum(server["tokens"] for server in servers)
    print(f"\nStored {tools} of {plural(len(servers), 'server')}: {total:,} tokens, estimated for {model}.")
