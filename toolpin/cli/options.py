"""Options and defaults that several commands share."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

DEFAULT_TOKEN_MODEL = "claude-opus-5"
FAILED_CHECK = 3  # an exit code apart from 1 and 2, which mean that nothing was checked
SECONDS_A_SERVER = 30


def parse_moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter("write a date as 2026-12-01, or a time as 2026-12-01T09:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def pin_names(pins: list[str] | None) -> list[str]:
    return [name.strip() for listed in pins or () for name in listed.split(",") if name.strip()]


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
Pins = Annotated[
    list[str] | None,
    typer.Option("--pin", metavar="NAME", help="A tool or server to pin. Repeat it, or separate with commas."),
]
Catalogs = Annotated[
    list[str] | None,
    typer.Option("--catalog", metavar="[SERVER=]FILE", help="An MCP tools/list result, for logs with names only."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="For these logs: environment, release, task, experiment or arm."),
]
