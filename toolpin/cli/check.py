"""`toolpin check`."""

from pathlib import Path
from typing import Annotated

import typer

from toolpin.cli.options import (
    DEFAULT_TOKEN_MODEL,
    FAILED_CHECK,
    AgentFilter,
    Catalogs,
    Client,
    Db,
    Json,
    Paths,
    Since,
    TokenModel,
    Url,
)
from toolpin.progress import working
from toolpin_collector.errors import UserError

New = Annotated[Path, typer.Argument(metavar="NEW", help="A tools/list result, a provider's tools, or an MCP config.")]
Against = Annotated[Path | None, typer.Option(metavar="OLD", help="The list as it was before the change.")]
MaxTokens = Annotated[int | None, typer.Option(min=0, metavar="N", help="Fail if the list takes more tokens.")]
MaxIncrease = Annotated[int | None, typer.Option(min=0, metavar="N", help="Fail if the change adds more tokens.")]
AsMarkdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Start the servers of an MCP config without asking.")]


def command(
    new: New,
    paths: Paths = None,
    against: Against = None,
    max_tokens: MaxTokens = None,
    max_increase: MaxIncrease = None,
    model: TokenModel = DEFAULT_TOKEN_MODEL,
    client: Client = None,
    catalogs: Catalogs = None,
    agent: AgentFilter = None,
    since: Since = None,
    db: Db = None,
    url: Url = None,
    yes: Yes = False,
    markdown: AsMarkdown = False,
    json: Json = False,
) -> None:
    """Check a tool list before it ships. Exits with 3 if a budget is passed or a tool is lost."""
    from toolpin.cli.source import Source
    from toolpin.cli.tool_lists import read_tool_list
    from toolpin.settings import load_settings
    from toolpin.views import terminal
    from toolpin.views.report.plain import Markdown
    from toolpin.views.sections.check import check_sections
    from toolpin.views.terminal.console import open_console
    from toolpin.views.terminal.sections import print_sections
    from toolpin_analysis.searches.check import Budgets, check_list

    if max_increase is not None and against is None:
        raise typer.BadParameter("name the earlier list with --against", param_hint="--max-increase")
    if json and markdown:
        raise typer.BadParameter("give --json or --markdown, not both")
    source = Source(load_settings(), paths, client, catalogs, since, db, url)
    tools, earlier = read_tool_list(new, yes), read_tool_list(against, yes) if against else None
    demands = source.demands(agent).cohorts if source.exists else None
    budgets = Budgets(max_tokens, max_increase)
    with working("Checking the list"):
        check = check_list(tools, earlier, demands, model, budgets)
    if (source.is_logs or db or url or agent) and not check.costs:
        # A check that passed because it saw no traffic would be taken for a check against it.
        raise UserError(f"No agent in that traffic has the tools of {against or new}: check the paths and --agent.")
    if json:
        terminal.print_json(check)
    elif markdown:
        print(f"### toolpin check\n\n{Markdown(4).write(check_sections(check, budgets))}")
    else:
        print_sections(open_console(), check_sections(check, budgets))
    if check.fails:
        raise typer.Exit(FAILED_CHECK)
