"""Results for a person at a terminal."""

from toolpin.terminal.answer import print_result
from toolpin.terminal.console import print_json
from toolpin.terminal.details import print_what_if
from toolpin.terminal.ingest import print_ingest, print_rejections

__all__ = ["print_ingest", "print_json", "print_rejections", "print_result", "print_what_if"]
