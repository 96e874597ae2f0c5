"""Work that the server repeats. A failure is logged, and the next round runs as usual."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from toolpin_collector.errors import UserError
from toolpin_collector.ingest.faults import log_fault
from toolpin_collector.ingest.limits import Refusal

_log = logging.getLogger("toolpin")


def new_scheduler() -> BackgroundScheduler:
    return BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})


def repeat(
    scheduler: BackgroundScheduler, doing: str, work: Callable[[], object], seconds: float, at_once: bool = True
) -> None:
    first = datetime.now(UTC) + timedelta(seconds=0 if at_once else seconds)
    scheduler.add_job(logging_faults(doing, work), "interval", seconds=seconds, next_run_time=first)


def logging_faults(doing: str, work: Callable[[], object]) -> Callable[[], None]:
    def job() -> None:
        try:
            work()
        except Refusal as refusal:
            _log.info("Put off %s. %s", doing, refusal)
        except UserError as error:
            _log.error("Failed while %s. %s", doing, error)
        except Exception as error:
            log_fault(doing, error)

    return job
