"""The command line: one module a command. Each imports what it needs when it runs, so `--help` answers at once."""

import atexit
import errno
import gc
import os
import sys
from importlib import import_module

import typer

from toolpin_collector.errors import UserError

COMMANDS = (
    "demo",
    "analyze",
    "import_",
    "recommend",
    "changes",
    "searches",
    "sql",
    "whatif",
    "config",
    "experiment",
    "apply",
    "compare",
    "check",
    "report",
    "catalog",
    "serve",
    "export",
    "backup",
    "prune",
    "agent",
)

app = typer.Typer(
    help="Reads an LLM agent's traffic and says which tools to pin and when to use tool search.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    app.command(name.rstrip("_"))(import_module(f"toolpin.cli.{name}").command)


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
    if sys.argv[1:2] == ["analyze"]:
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
