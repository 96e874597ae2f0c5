"""Sending a report once to each destination, through Apprise. Destinations are named by setting, never by URL."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pydantic import SecretStr

from toolpin.settings import Settings
from toolpin.views.pages.html import link
from toolpin.views.report import Format, Report, render
from toolpin.views.report.rendering import MEDIA_TYPES, fill
from toolpin.views.report.summary import Summary
from toolpin_collector.errors import UserError
from toolpin_collector.store.documents import Documents

if TYPE_CHECKING:
    from apprise import NotifyBase

_log = logging.getLogger("toolpin")
# Base64 adds a third, and many mail servers stop at 10 MB.
LARGEST_ATTACHMENT = 7_000_000
_LONGEST_WAIT_MINUTES = 60


class Destination(NamedTuple):
    setting: str
    team: str | None
    service: "NotifyBase"
    key: str


@dataclass
class _Failure:
    count: int
    retry_at: datetime


class Courier:
    def __init__(self, settings: Settings, documents: Documents) -> None:
        self._documents = documents
        self._public_url = settings.public_url
        lists: list[tuple[str, str | None, list[SecretStr]]] = [("report_to", None, settings.report_to)]
        lists += [(f"team_report_to.{team}", team, urls) for team, urls in settings.team_report_to.items()]
        found = [_destination(f"{name}[{at}]", team, url) for name, team, urls in lists for at, url in enumerate(urls)]
        self._destinations = {destination.key: destination for destination in found}
        self._week: date | None = None
        self._waiting: dict[str, _Failure | None] = {}

    @property
    def failing(self) -> int:
        return sum(failure is not None for failure in list(self._waiting.values()))

    def deliver(self, week: date, load: Callable[[], Report | None], now: datetime) -> None:
        """Tries each destination that has no receipt and is not waiting out a failure."""
        if week != self._week:
            receipts = set(self._documents.names("report-receipt"))
            self._waiting = {key: None for key in self._destinations if f"{week}/{key}" not in receipts}
            self._week = week
        ready = [key for key, failure in self._waiting.items() if failure is None or failure.retry_at <= now]
        if not ready or not (report := load()):
            return
        rendered = cache(lambda team, kind: render(report.for_team(team), kind).encode())
        for destination in map(self._destinations.__getitem__, ready):
            self._attempt(destination, report, rendered, now)

    def _attempt(
        self, to: Destination, report: Report, rendered: Callable[[str | None, Format], bytes], now: datetime
    ) -> None:
        if to.team is not None and to.team not in report.teams:
            del self._waiting[to.key]
            _log.warning("Sent nothing to %s: no agent of that team has traffic in the report.", to.setting)
        elif _send(to.service, report.for_team(to.team), lambda kind: rendered(to.team, kind), self._public_url):
            del self._waiting[to.key]  # first, so that a full disk cannot cause a message a minute
            self._documents.put("report-receipt", f"{report.week}/{to.key}", b"")
            _log.info("Delivered the report for the week of %s to %s.", report.week, to.setting)
        else:
            count = earlier.count + 1 if (earlier := self._waiting[to.key]) else 1
            minutes = min(2 ** (count - 1), _LONGEST_WAIT_MINUTES)
            # Ticks are a minute apart, give or take: the half minute keeps a retry from slipping to the next one.
            self._waiting[to.key] = _Failure(count, now + timedelta(minutes=minutes - 0.5))
            _log.warning(
                "Could not deliver the report to %s (%s); trying again in %d min. `apprise -vv -b test URL` shows why.",
                to.setting,
                to.service.service_name,
                minutes,
            )


def _destination(setting: str, team: str | None, url: SecretStr) -> Destination:
    import apprise

    # Apprise quotes URLs in its messages, and so does urllib3 under it.
    for library in ("apprise", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    address = url.get_secret_value().strip()
    service = apprise.Apprise.instantiate(address)
    if service is None:
        raise UserError(
            f"Fix the setting {setting}: Apprise does not take it as a URL (mailtos://, slack://, jsons://)."
        )
    # Receipts go into the store and its backups, and a URL may hold a short password: hence a slow hash.
    key = hashlib.pbkdf2_hmac("sha256", address.encode(), f"toolpin {team!r}".encode(), 50_000).hex()
    return Destination(setting, team, service, key)


def message(report: Report, as_html: bool, attached: bool, public_url: str | None) -> str:
    def address(page: str, **query: object) -> str:
        return link(f"{str(public_url).rstrip('/')}/{page}", **query)

    return fill(
        "message.html" if as_html else "message.txt",
        report,
        where="The full report is attached."
        if attached
        else "The full report is on the toolpin server, under Reports.",
        address=public_url and (lambda agent, cohort: address("agent", name=agent.agent, cohort=cohort)),
        report_address=public_url and address("report", week=report.week, team=report.team),
    )


def _send(service: "NotifyBase", report: Report, rendered: Callable[[Format], bytes], public_url: str | None) -> bool:
    import apprise
    from apprise.attachment.memory import AttachMemory
    from apprise.plugins.custom_json import NotifyJSON

    kinds: list[Format] = ["html", "json"] if isinstance(service, NotifyJSON) else ["html"]
    kinds = [kind for kind in kinds if _takes_files(service) and len(rendered(kind)) <= LARGEST_ATTACHMENT]
    name = f"toolpin-report-{report.week}"
    files = [AttachMemory(rendered(kind), f"{name}.{kind}", MEDIA_TYPES[kind]) for kind in kinds]  # type: ignore[no-untyped-call]
    as_html = service.resolve_format() == apprise.NotifyFormat.HTML
    summary = Summary(report)
    outcome = apprise.Apprise(service).notify(
        title=f"{summary.title}: {summary.headline}",
        body=message(report, as_html, bool(kinds), public_url),
        body_format="html" if as_html else "text",
        attach=files or None,
    )
    return bool(outcome)


def _takes_files(service: "NotifyBase") -> bool:
    from apprise.plugins.slack import NotifySlack, SlackMode

    # Apprise says that Slack takes files, but only a bot can upload them.
    return service.mode == SlackMode.BOT if isinstance(service, NotifySlack) else service.attachment_support
