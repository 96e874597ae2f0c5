"""The command line: one module a command. Each imports what it needs when it runs, so `--help` answers at once."""

import errno
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from toolpin.start_up import start_up
from toolpin_collector.errors import UserError

COMMANDS_BY_JOB = {
    "Get a verdict": ("demo", "analyze", "recommend", "whatif", "report"),
    "Look inside": ("tools", "searches", "changes", "sql"),
    "Make a change and prove it": ("config", "apply", "experiment", "compare", "check"),
    "Collect traffic": ("serve", "import_", "catalog"),
    "Look after the store": ("export", "backup", "prune", "agent"),
}
_MODULES = {module.rstrip("_"): module for module in chain.from_iterable(COMMANDS_BY_JOB.values())}


class _Commands(Mapping[str, Any]):
    """Builds a command when it is asked for, since a run needs only one."""

    def __getitem__(self, name: str) -> Any:
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(name)(import_module(f"toolpin.cli.{_MODULES[name]}").command)
        return typer.main.get_command(alone)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _ByJob(TyperGroup):
    def __init__(self, **options: Any) -> None:
        options["commands"] = _Commands()
        super().__init__(**options)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Typer groups commands only in its Rich layout, which takes longer to import than the rest of `--help`."""
        widest = max(map(len, self.commands))
        for job, modules in COMMANDS_BY_JOB.items():
            names = [module.rstrip("_") for module in modules]
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(widest), self.commands[name].get_short_help_str(999)) for name in names]
                )


app = typer.Typer(
    cls=_ByJob, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"toolpin {version('toolpin')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Reads an LLM agent's traffic and says which tools to pin and when to use tool search."""


def main() -> None:
    start_up(serving="serve" in sys.argv or "--serve" in sys.argv)
    try:
        app(prog_name="toolpin")
    except UserError as error:
        from toolpin_analysis.display import printable_lines

        print(printable_lines(str(error)), file=sys.stderr)
        sys.exit(1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print("A disk is full: make room, or point TMPDIR at a larger one for temporary files.", file=sys.stderr)
        sys.exit(1)
