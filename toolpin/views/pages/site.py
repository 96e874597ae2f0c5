"""What the pages share: the result for a period, answers that are kept until the next analysis, and the frame."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import chain
from typing import Annotated

from msgspec.structs import replace
from pydantic import BeforeValidator
from starlette.requests import Request
from starlette.responses import Response

from toolpin.run.one_session import Session, sessions_with
from toolpin.server.api import Moment
from toolpin.server.service import Service
from toolpin.views.pages.html import html
from toolpin.views.report import Report, build_report
from toolpin.views.report.summary import Summary
from toolpin.views.subjects import Subject
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.result import AgentResult, Result
from toolpin_analysis.ranking import foremost, rank
from toolpin_collector.records import Definition
from toolpin_collector.store.reading import Reader

# A form sends a date that was left blank as "".
Since = Annotated[Moment | None, BeforeValidator(lambda given: given or None)]
EVER = datetime(2000, 1, 1, tzinfo=UTC)
_KEPT_PERIODS, _KEPT_WHAT_IFS = 4, 64
_MOST_EARLIER_ENDS = 10  # Each takes an analysis of its own.
_SECOND = timedelta(seconds=1)


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service
        self._period = lru_cache(_KEPT_PERIODS)(self._analyze)
        self._what_if = lru_cache(_KEPT_WHAT_IFS)(self._replay)

    def latest(self) -> Report:
        """The last analysis."""
        service = self.service
        return build_report(service.latest or Result(analyzed_at=datetime.now(UTC), generated=service.generated))

    def report(self, since: datetime | None = None, agent: str | None = None) -> Report:
        """Another period is analysed on request, and kept until the next analysis. Naming an `agent` saves work."""
        start, end = self.start(since), self._end_of_old_traffic()
        if start is None:
            return self.latest()
        until = end if end and end > start else None
        return build_report(self._period(start, until, agent if since else None, self.service.freshness.analyses))

    def start(self, since: datetime | None) -> datetime | None:
        """A server that has only old traffic shows all of it, where its usual window would be empty."""
        return since or (EVER if self._end_of_old_traffic() else None)

    def what_if(self, subject: Subject, strategy: Strategy, pins: list[str], since: datetime | None) -> WhatIf:
        cohort, chosen = subject.cohort, tuple(pins) if strategy == "search" else ()
        which = (cohort.model or "", cohort.environment or "") if subject.cohort_name else (None, None)
        return self._what_if(cohort.agent, strategy, chosen, self.start(since), which, self.service.freshness.analyses)

    def sessions(self, key: int) -> list[Session]:
        return sessions_with(self._reader(), self.service.settings, key)

    def definition(self, agent: str, wanted: str | None) -> Definition | None:
        return self._reader().definition(agent, wanted) if wanted else None

    def address(self, request: Request) -> str:
        """The server's address, for the commands that a page offers to copy."""
        return (self.service.settings.public_url or str(request.base_url)).rstrip("/")

    def page(
        self, name: str, report: Report, since: datetime | None = None, status: int = 200, /, **values: object
    ) -> Response:
        return html(
            name,
            status,
            report=report,
            summary=Summary(report),
            generated=report.generated or self.service.generated,
            since=since and since.isoformat().removesuffix("T00:00:00+00:00"),
            is_archive=self.start(since) != since,
            settings=self.service.settings,
            freshness=self.service.freshness,
            now=datetime.now(UTC),
            **values,
        )

    def _end_of_old_traffic(self) -> datetime | None:
        """None while any agent has traffic in the window. Old logs are judged as of this time, or all look stopped."""
        latest = self.service.latest
        if latest is None or latest.agents or not latest.older:
            return None
        return max(each.last_seen for each in latest.older) + _SECOND

    def _reader(self) -> Reader:
        return Reader(self.service.store.database, self.service.settings.parquet)

    def _analyze(self, since: datetime, until: datetime | None, agent: str | None, _analyses: int) -> Result:
        result = self.service.recommend(since, until, agent)
        if until is None:
            return result
        # Old logs end at different times, and one that ends sooner than another has not stopped either.
        ended = [each for each in result.agents if foremost(each).state == "stopped"]
        busiest = sorted(ended, key=lambda each: -each.sessions)[:_MOST_EARLIER_ENDS]
        alone = (self.service.recommend(since, each.last_seen + _SECOND, each.agent).agents[:1] for each in busiest)
        agents = {each.agent: each for each in chain(result.agents, map(_not_stopped, ended), *alone)}
        return replace(result, agents=rank(list(agents.values())))

    def _replay(
        self,
        agent: str,
        strategy: Strategy,
        pins: tuple[str, ...],
        since: datetime | None,
        cohort: tuple[str | None, str | None],
        _analyses: int,
    ) -> WhatIf:
        return self.service.whatif(agent, strategy, list(pins), since, None, *cohort)


def _not_stopped(agent: AgentResult) -> AgentResult:
    """The agent keeps its advice. It gets no weekly figures, which would take an analysis of its own."""
    return replace(agent, cohorts=[replace(agent.lead, stopped=False), *agent.cohorts[1:]])
