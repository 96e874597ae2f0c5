"""The server's log, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from toolpin.settings import LogFormat


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), super().format(record)
        return json.dumps({"time": time, "level": level, "logger": record.name, "message": message})


def start_logging(log_format: LogFormat) -> None:
    handler = logging.StreamHandler()
    if log_format == "json":
        handler.setFormatter(_JsonFormatter())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("toolpin").setLevel(logging.INFO)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # skipping a job that is still running is no news
