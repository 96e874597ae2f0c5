"""The server's log, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from toolpin.settings import LogFormat
from toolpin_analysis.display import printable_lines


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable_lines(super().format(record))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), super().format(record)
        return json.dumps({"time": time, "level": level, "logger": record.name, "message": message})


def start_logging(log_format: LogFormat) -> None:
    handler = logging.StreamHandler()
    as_text = _TextFormatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonFormatter() if log_format == "json" else as_text)
    handler.setLevel(logging.INFO)  # Some libraries turn on their own debug messages.
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("toolpin").setLevel(logging.INFO)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # skipping a job that is still running is no news
