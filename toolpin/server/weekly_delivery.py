"""Sending a report once to each destination, and remembering who has it and who refused it."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple, cast

from toolpin.server.destinations import Destination, destinations_in, slow_hash
from toolpin.server.weekly_message import Letter, letter_for
from toolpin.settings import Settings
from toolpin.views.report import Report, render
from toolpin_collector.store.documents import Documents

_log = logging.getLogger("toolpin")
_LONGEST_WAIT_MINUTES = 60


class Refused(NamedTuple):
    """A mail server's permanent no."""

    setting: str
    address: str
    code: int


class _Outcome(NamedTuple):
    to: Destination
    delivered: bool
    refusal_code: int | None = None


@dataclass
class _Failure:
    count: int
    retry_at: datetime


class Courier:
    def __init__(self, settings: Settings, documents: Documents) -> None:
        self._documents = documents
        self._public_url = settings.public_url
        self._destinations = destinations_in(settings)
        self._week: date | None = None
        self._receipts: set[str] = set()
        self._waiting: dict[str, _Failure | None] = {}

    @property
    def failing(self) -> int:
        """Destinations that have failed and will be tried again."""
        return sum(failure is not None for failure in list(self._waiting.values()))

    def refusals(self, week: date) -> list[Refused]:
        """The store holds only the code. The address comes from the settings."""
        names = set(self._documents.names("report-refusal"))
        return [
            Refused(to.setting, to.address, int(kept.body))
            for to in self._destinations.values()
            if to.address
            and (name := _refusal_name(week, to)) in names
            and (kept := self._documents.get("report-refusal", name))
        ]

    def deliver(self, week: date, load: Callable[[], Report | None], now: datetime) -> None:
        """Tries each destination that has neither a receipt nor a refusal, and is not waiting out a failure."""
        if week != self._week:
            self._begin(week)
        ready = [key for key, failure in self._waiting.items() if failure is None or failure.retry_at <= now]
        if not ready or not (report := load()):
            return
        rendered = cache(lambda team, kind: render(report.for_team(team), kind).encode())
        for _, of_one_url in groupby(map(self._destinations.__getitem__, ready), lambda to: to.url_key):
            first, *_ = group = list(of_one_url)
            if first.team is not None and first.team not in report.teams:
                for to in group:
                    del self._waiting[to.key]
                _log.warning("Sent nothing to %s: no agent of that team has traffic in the report.", first.setting)
                continue
            own = report.for_team(first.team)
            letter = letter_for(first.service, own, partial(rendered, first.team), self._public_url)
            for outcome in _mail(group, letter) if first.address else [self._notify(first, letter)]:
                self._settle(week, outcome, now)

    def _begin(self, week: date) -> None:
        self._receipts = {name for name in self._documents.names("report-receipt") if name.startswith(f"{week}/")}
        settled = self._receipts | set(self._documents.names("report-refusal"))
        self._waiting = {
            key: None
            for key, to in self._destinations.items()
            if settled.isdisjoint({f"{week}/{key}", f"{week}/{to.url_key}", _refusal_name(week, to)})
        }
        self._week = week

    def _notify(self, to: Destination, letter: Letter) -> _Outcome:
        import apprise

        def receipt_for(target: object) -> str:
            return f"{self._week}/{slow_hash(repr(target), to.url_key)}"

        # A URL can name several channels or numbers. Its service asks these two about each, but forgets between tries.
        if to.service.overflow_mode != apprise.OverflowMode.SPLIT:
            vars(to.service).update(
                is_delivered=lambda target, *_, **__: receipt_for(target) in self._receipts,
                mark_delivered=lambda target, *_, **__: self._keep_receipt(receipt_for(target)),
            )
        sent = apprise.Apprise(to.service).notify(
            title=letter.title, body=letter.body, body_format=letter.body_format, attach=letter.files
        )
        return _Outcome(to, bool(sent))

    def _settle(self, week: date, outcome: _Outcome, now: datetime) -> None:
        to = outcome.to
        earlier = self._waiting.pop(to.key)  # first, so that a full disk cannot cause a message a minute
        if outcome.delivered:
            self._keep_receipt(f"{week}/{to.key}")
            _log.info("Delivered the report for the week of %s to %s.", week, to.setting)
        elif code := outcome.refusal_code:
            self._documents.put("report-refusal", _refusal_name(week, to), str(code).encode())
            _log.warning("A recipient in %s was refused for good (%d). The reports page names it.", to.setting, code)
        else:
            count = earlier.count + 1 if earlier else 1
            minutes = min(2 ** (count - 1), _LONGEST_WAIT_MINUTES)
            # Ticks are a minute apart, give or take: the half minute keeps a retry from slipping to the next one.
            self._waiting[to.key] = _Failure(count, now + timedelta(minutes=minutes - 0.5))
            _log.warning(
                "Could not deliver the report to %s (%s); trying again in %d min. `apprise -vv -b test URL` shows why.",
                to.setting,
                to.service.service_name,
                minutes,
            )

    def _keep_receipt(self, name: str) -> None:
        self._receipts.add(name)
        self._documents.put("report-receipt", name, b"")


def _refusal_name(week: date, to: Destination) -> str:
    """It names the URL too, so that correcting the sender or the password brings another try."""
    return f"{week}/{to.url_key}/{to.key}"


def _mail(group: list[Destination], letter: Letter) -> Iterator[_Outcome]:
    from apprise.plugins.email.base import NotifyEmail

    from toolpin.server.mail import ACCEPTED, is_permanent, send_mail

    by_address = {to.address: to for to in group if to.address}
    service = cast(NotifyEmail, group[0].service)
    for address, reply in send_mail(service, list(by_address), letter.title, letter.body, letter.files):
        yield _Outcome(by_address[address], reply == ACCEPTED, reply if is_permanent(reply) else None)
