"""The command line: one module a command. Each imports what it needs when it runs, so `--help` answers at once."""

import atexit
import errno
import gc
import os
import sys
from importlib import import_module
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from toolpin_collector.errors import UserError

COMMANDS_BY_JOB = {
    "Get a verdict": ("demo", "analyze", "recommend", "whatif", "report"),
    "Look inside": ("tools", "searches", "changes", "sql"),
    "Make a change and prove it": ("config", "apply", "experiment", "compare", "check"),
    "Collect traffic": ("serve", "import_", "catalog"),
    "Look after the store": ("export", "backup", "prune", "agent"),
}


class _ByJob(TyperGroup):
    """Typer groups commands only in its Rich layout, which takes longer to import than the rest of `--help`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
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
for name in chain.from_iterable(COMMANDS_BY_JOB.values()):
    app.command(name.rstrip("_"))(import_module(f"toolpin.cli.{name}").command)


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


def tune_process() -> None:
    # The matrices are small, so linear algebra on several threads only competes with the rest of the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many short-lived objects and no cycles; frequent collections would take a sixth of their time.
    gc.set_threshold(50_000)


class _WithoutPandas:
    """Arrow and DuckDB load pandas wherever it is installed, which takes half a second. Only Spark needs it."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def main() -> None:
    tune_process()
    atexit.register(gc.freeze)  # or the interpreter's last act is to search every loaded module for cycles
    if sys.argv[1:2] in (["analyze"], ["check"], ["sql"]):
        sys.meta_path.insert(0, _WithoutPandas())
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
