"""Offering the coding clients' logs on this machine to someone who named none."""

import sys
from pathlib import Path

import typer

from toolpin_collector.client_logs import CLIENTS, usual_paths
from toolpin_collector.errors import UserError


def choose_client() -> str:
    """Asks at a terminal. Anywhere else it lists the commands, since a script may have lost its path."""
    found = _found()
    if not found:
        advice = "name a log file or folder, or try `toolpin demo`. No coding client has logs here"
        raise typer.BadParameter(advice, param_hint="PATH")
    typer.echo("These coding clients have logs here:", err=True)
    for client, files in found.items():
        typer.echo(f"  toolpin analyze --from {client:<14}# {files:,} log {'files' if files > 1 else 'file'}", err=True)
    if not sys.stdin.isatty():
        raise typer.Exit(2)
    while (choice := typer.prompt("Analyse which", default=next(iter(found)), err=True)) not in found:
        typer.echo(f"Choose one of {', '.join(found)}.", err=True)
    return str(choice)


def _found() -> dict[str, int]:
    """How many log files each client has, the most first."""
    counts = {}
    for client in CLIENTS:
        try:
            counts[client] = sum(1 for folder in usual_paths(client) for _ in Path(folder).rglob("*.jsonl*"))
        except UserError:
            continue
    return {client: files for client, files in sorted(counts.items(), key=lambda each: -each[1]) if files}
