"""What the pages share: the result for a period, and the frame around it."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated

from pydantic import BeforeValidator
from starlette.responses import Response

from toolpin.server.api import Moment
from toolpin.server.service import Service
from toolpin.views.pages.html import html
from toolpin.views.report import Report, build_report
from toolpin.views.report.summary import Summary
from toolpin_analysis.model.result import Result

# A form sends a date that was left blank as "".
Since = Annotated[Moment | None, BeforeValidator(lambda given: given or None)]
_KEPT_PERIODS = 4


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service
        self._period = lru_cache(_KEPT_PERIODS)(self._analyze)

    def report(self, since: datetime | None = None, agent: str | None = None) -> Report:
        """Another period is analysed on request, and stands until the next analysis. `agent` only spares work."""
        service = self.service
        result = self._period(since, agent, service.freshness.analyses) if since else service.latest
        return build_report(result or Result(analyzed_at=datetime.now(UTC), generated=service.generated))

    def page(self, name: str, report: Report, since: datetime | None = None, /, **values: object) -> Response:
        return html(
            name,
            report=report,
            summary=Summary(report),
            generated=report.generated,
            since=since and since.isoformat().removesuffix("T00:00:00+00:00"),
            settings=self.service.settings,
            freshness=self.service.freshness,
            now=datetime.now(UTC),
            **values,
        )

    def _analyze(self, since: datetime, agent: str | None, _analyses: int) -> Result:
        return self.service.recommend(since, agent=agent)
