"""`toolpin report`."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import typer

from toolpin.cli.options import AgentFilter, Db, Json, Url


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter("write a day in the week as 2026-12-14, or the week as 2026-W51") from None
    if not 2000 <= day.year < 9999:
        raise typer.BadParameter("name a week since the year 2000")
    return day


Week = Annotated[
    date | None, typer.Option(parser=_day, metavar="DATE", help="Any day of the week. [default: the report as of now]")
]
Team = Annotated[str | None, typer.Option(metavar="NAME", help="Only this team's agents.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Ends in .html, .md or .json. [default: toolpin-report.html]"),
]
Kind = Annotated[
    Literal["html", "md", "json"] | None,
    typer.Option("--format", help="Print this format on standard output, or write it to --output."),
]
Details = Annotated[bool, typer.Option("--details", help="Add each agent's figures, findings and config.")]


def command(
    week: Week = None,
    team: Team = None,
    agent: AgentFilter = None,
    output: Output = None,
    kind: Kind = None,
    as_json: Json = False,
    details: Details = False,
    db: Db = None,
    url: Url = None,
) -> None:
    """Write the weekly report: what went wrong, what to do, what changed and what was saved."""
    from toolpin.backend import open_backend
    from toolpin.settings import load_settings
    from toolpin.views.report import format_of, render, save

    if as_json and kind not in (None, "json"):
        raise typer.BadParameter("give --json or --format, not both")
    kind = "json" if as_json else kind
    path = output or Path("toolpin-report.html")
    to_file = output is not None or kind is None
    kind = kind or format_of(path)
    settings = load_settings()
    with open_backend(settings, db, url, only_analyses=True) as backend:
        text = render(backend.report(week, agent).for_team(team), kind, details, settings.public_url)
    if to_file:
        save(path, text)
        typer.echo(f"Wrote {path}", err=as_json)
    else:
        typer.echo(text.encode(), nl=False)
