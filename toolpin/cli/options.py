"""Options that several commands share."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

DEFAULT_TOKEN_MODEL = "claude-opus-5"


def parse_moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter("write a date as 2026-12-01, or a time as 2026-12-01T09:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Db = Annotated[Path | None, typer.Option(metavar="FILE", help="The store. [default: toolpin.duckdb]")]
Url = Annotated[str | None, typer.Option("--url", metavar="URL", help="A running `toolpin serve`, in place of --db.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Details = Annotated[bool, typer.Option("--details", help="Print every figure, reason and finding.")]
Only = Annotated[str | None, typer.Option("--only", metavar="NAME", help="Show this agent alone.")]
PrintConfig = Annotated[bool, typer.Option("--print-config", help="Print the advice as configuration to paste.")]
AgentFilter = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only this agent.")]
AgentLabel = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="The agent that made these logs.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="The cohort on this model. [default: the lead]")]
TokenModel = Annotated[str, typer.Option(metavar="NAME", help="Estimate tokens for this model.")]
Environment = Annotated[
    str | None, typer.Option(metavar="NAME", help="The cohort in this environment. [default: the lead]")
]
Since = Annotated[
    datetime | None,
    typer.Option(parser=parse_moment, metavar="DATE", help="Traffic from this date. [default: 28 days ago]"),
]
Optimize = Annotated[
    Literal["balanced", "latency", "cost", "context"] | None,
    typer.Option(help="How to weigh money, waiting and context. [default: balanced]"),
]
ReportFile = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Also write a report: .html, .md or .json.")
]
Paths = Annotated[
    list[str] | None, typer.Argument(metavar="PATH...", help="Log files, folders, or - for standard input.")
]
Client = Annotated[
    Literal["claude-code", "copilot", "codex"] | None,
    typer.Option("--from", help="Read this client's logs from their usual place."),
]
Catalogs = Annotated[
    list[str] | None,
    typer.Option("--catalog", metavar="[SERVER=]FILE", help="An MCP tools/list result, for logs with names only."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="For these logs: environment, release, task, experiment or arm."),
]
