"""Making the weekly report on schedule, and keeping it."""

import logging
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

import msgspec
from msgspec import Struct

from toolpin.backend.weekly_calendar import WEEK, due, last_due_week, window
from toolpin.server.holds import under_present_names, with_holds
from toolpin.server.weekly_delivery import Courier, Refused
from toolpin.settings import Settings
from toolpin.views.report import Report, build_report
from toolpin.views.report.summary import Summary
from toolpin_analysis.model.document import to_json
from toolpin_analysis.model.result import Result
from toolpin_collector.store.documents import Documents
from toolpin_collector.store.late import Stretch

_log = logging.getLogger("toolpin")
MOST_WEEKS_CAUGHT_UP = 12
LOOK_AGAIN = timedelta(minutes=5)
_IMPORT_PAUSE_SECONDS = 20  # An import that has stored nothing for this long is taken to be over.

Analyze = Callable[[datetime, datetime], Result]
StoredAfter = Callable[[float], list[Stretch]]


class Entry(Struct, frozen=True):
    """A kept report's line in the list, so that listing them opens none."""

    week: date
    made: float
    headline: str
    teams: list[str]
    checked: float = 0  # when late logs for its week were last looked at


class WeeklyReports:
    """`tick` is for one thread at a time. Any thread may read."""

    def __init__(
        self, settings: Settings, documents: Documents, analyze: Analyze, stored_after: StoredAfter = lambda _: []
    ) -> None:
        self._settings = settings
        self._documents = documents
        self._analyze = analyze
        self._stored_after = stored_after
        self._checked = 0.0
        self.revision = 0  # It rises whenever `kept` could give another answer.
        self._courier = Courier(settings, documents)
        self._newest = max(self.entries(), key=lambda entry: entry.week, default=None)
        self._settled = self._newest.week if self._newest else None
        self._entry_is_current = False
        self._last_look = (datetime.min.replace(tzinfo=UTC), 0)  # at a week with no report: when, and its requests

    def reconfigure(self, settings: Settings) -> None:
        """Changes nothing if a destination is invalid."""
        if (settings.report_to, settings.team_report_to, settings.agents, settings.team) != (
            self._settings.report_to,
            self._settings.team_report_to,
            self._settings.agents,
            self._settings.team,
        ):
            self._courier = Courier(settings, self._documents)
        self._settings, self._entry_is_current = settings, False
        self.revision += 1

    @property
    def last_made(self) -> float | None:
        return self._newest.made if self._newest else None

    @property
    def undelivered(self) -> int:
        """Destinations that the newest report has failed to reach so far."""
        return self.retrying + len(self.refusals)

    @property
    def retrying(self) -> int:
        return self._courier.failing

    @property
    def refusals(self) -> list[Refused]:
        return self._courier.refusals(self._newest.week) if self._newest else []

    def entries(self) -> list[Entry]:
        """The newest first."""
        kept = (self._documents.get("report-entry", name) for name in reversed(self._documents.names("report-entry")))
        return [msgspec.json.decode(document.body, type=Entry) for document in kept if document]

    def kept(self, week: date) -> Report | None:
        """The stored report, with the teams and the holds as they are set now."""
        if not (document := self._documents.get("report", week.isoformat())):
            return None
        report = with_holds(msgspec.json.decode(document.body, type=Report), self._settings)
        held = {agent.agent for agent in report.agents if any(cohort.verdict.hold for cohort in agent.cohorts)}
        report.todo = [task for task in report.todo if task.agent not in held]
        policy = under_present_names(self._settings, report)
        return report.with_teams(lambda agent: policy.for_agent(agent).team)

    def tick(self, now: datetime | None = None) -> None:
        """Makes the reports that are due, and sends the last week's wherever it has not yet arrived."""
        now = now or datetime.now(UTC)
        latest = last_due_week(now, self._settings)
        for weeks_back in reversed(range(MOST_WEEKS_CAUGHT_UP if self._settled else 1)):
            week = latest - weeks_back * WEEK
            if self._settled is None or week > self._settled:
                self._make(week, self._result_for(week), now)
                self._settled, self._last_look = week, (now, 0)
        if self._newest is None or self._newest.week < latest:
            self._await_import(latest, now)
        if self._newest and self._newest.week == latest:
            self._update_entry(self._newest)
            self._courier.deliver(latest, lambda: self.kept(latest), now)
        self._correct_for_late_logs(now.timestamp())

    def _correct_for_late_logs(self, now: float) -> None:
        """A corrected report is not sent again. The oldest goes first, because each is compared with the last."""
        marks = [(entry, max(entry.made, entry.checked)) for entry in self.entries()[:MOST_WEEKS_CAUGHT_UP]]
        stored = self._stored_after(max(self._checked, min(mark for _, mark in marks))) if marks else []
        is_importing = False
        for entry, mark in reversed(marks):
            since, until = (each.timestamp() for each in window(due(entry.week, self._settings), self._settings))
            late = max((each.imported for each in stored if each.first < until and each.last >= since), default=0)
            if late > max(mark, now - _IMPORT_PAUSE_SECONDS):
                is_importing = True
            elif late > mark:
                self._correct(entry, now)
        if not is_importing:
            self._checked = now - _IMPORT_PAUSE_SECONDS

    def _correct(self, entry: Entry, now: float) -> None:
        result, kept = self._result_for(entry.week), self.kept(entry.week)
        if result.agents and not (kept and _has_lost_traffic(kept, result)):
            report = self._keep(entry.week, result)
            entry = msgspec.structs.replace(entry, headline=Summary(report).headline, teams=report.teams)
            _log.info("Corrected the report for the week of %s with logs that came late.", entry.week)
        self._list(msgspec.structs.replace(entry, checked=now))

    def _update_entry(self, entry: Entry) -> None:
        """The settings may have teams and holds that were not there when the report was made."""
        if not self._entry_is_current and (report := self.kept(entry.week)):
            self._newest = msgspec.structs.replace(entry, teams=report.teams, headline=Summary(report).headline)
            if self._newest != entry:
                self._documents.put("report-entry", entry.week.isoformat(), msgspec.json.encode(self._newest))
        self._entry_is_current = True

    def _await_import(self, week: date, now: datetime) -> None:
        """Logs for an empty week may come later. They are reported once they stop growing, not when half imported."""
        looked, seen = self._last_look
        if now - looked < LOOK_AGAIN:
            return
        result = self._result_for(week)
        requests = sum(agent.requests for agent in result.agents)
        self._last_look = (now, requests)
        if requests == seen:
            self._make(week, result, now)

    def _make(self, week: date, result: Result, now: datetime) -> None:
        if not result.agents:
            return
        report = self._keep(week, result)
        self._list(Entry(week, now.timestamp(), Summary(report).headline, report.teams))
        _log.info("Made the report for the week of %s.", week)

    def _keep(self, week: date, result: Result) -> Report:
        report = build_report(result, self.kept(week - WEEK) or self._result_for(week - WEEK), week=week)
        self._documents.put("report", week.isoformat(), to_json(report))
        self.revision += 1
        return report

    def _list(self, entry: Entry) -> None:
        self._documents.put("report-entry", entry.week.isoformat(), msgspec.json.encode(entry))
        if self._newest is None or entry.week >= self._newest.week:
            self._newest = entry

    def _result_for(self, week: date) -> Result:
        return self._analyze(*window(due(week, self._settings), self._settings))


def _has_lost_traffic(kept: Result, fresh: Result) -> bool:
    """The start of its period has been pruned since, so the kept report knows more than a new one would."""
    first_kept, first_fresh = (min(agent.first_seen for agent in each.agents) for each in (kept, fresh))
    return first_fresh > first_kept + timedelta(days=1)
