"""Results for a person at a terminal."""

from toolpin.views.terminal.answer import print_result
from toolpin.views.terminal.console import print_json
from toolpin.views.terminal.details import print_what_if
from toolpin.views.terminal.ingest import print_ingest, print_rejections

__all__ = ["print_ingest", "print_json", "print_rejections", "print_result", "print_what_if"]
