"""Logging a fault in toolpin itself."""

import logging
import traceback

_log = logging.getLogger("toolpin")


def log_fault(doing: str, error: BaseException) -> None:
    """Leaves out the exception's message, which may quote a prompt."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("Unexpected %s while %s. This is a bug in toolpin.\n%s", type(error).__name__, doing, frames)
