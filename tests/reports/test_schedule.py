import json
import logging
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reports.made_up import KOREAN, NOW, SCRIPT, agent, result
from tests.reports.receivers import SECRET
from toolpin.backend.weekly_calendar import WEEK, due, last_due_week, week_of
from toolpin.server import weekly_message
from toolpin.server.weekly import WeeklyReports
from toolpin.settings import Settings
from toolpin_collector.errors import UserError
from toolpin_collector.store import Store

MINUTE = timedelta(minutes=1)
DUE = datetime(2026, 12, 21, 8, tzinfo=UTC)


def fleet(since, until):
    return result(agent("support", "care", tools=(SCRIPT, KOREAN)), agent("triage", "ops"), since=since, until=until)


@pytest.fixture
def start(tmp_path):
    """Each call is a restart: nothing but the store carries over."""
    with Store(tmp_path / "toolpin.duckdb") as store:
        yield lambda analyze=fleet, **settings: WeeklyReports(Settings(**settings), store.documents, analyze)


def weeks(weekly):
    return [entry.week.isoformat() for entry in weekly.entries()]


def test_the_hour_is_local_on_both_sides_of_a_clock_change():
    settings = Settings(report_day="fri", report_hour=9, report_timezone=ZoneInfo("Europe/Berlin"))
    assert due(date(2026, 10, 16), settings) == datetime(2026, 10, 23, 7, tzinfo=UTC)
    assert due(date(2026, 10, 23), settings) == datetime(2026, 10, 30, 8, tzinfo=UTC)


@given(
    st.integers(0, 365 * 24 * 60),
    st.sampled_from(["mon", "thu", "sun"]),
    st.sampled_from([0, 2, 23]),
    st.sampled_from(["UTC", "America/New_York", "Pacific/Kiritimati", "Asia/Kolkata"]),
)
def test_the_last_due_week_is_due_and_the_next_is_not(minutes, day, hour, zone):
    settings = Settings(report_day=day, report_hour=hour, report_timezone=ZoneInfo(zone))
    now = NOW + minutes * MINUTE
    week = last_due_week(now, settings)
    assert due(week, settings) <= now < due(week + WEEK, settings)
    assert week_of(week + timedelta(days=6), settings) == week


def test_a_report_is_made_when_due_from_the_window_that_ends_then(start):
    weekly = start()
    weekly.tick(DUE - MINUTE)
    assert weeks(weekly) == ["2026-12-07"]
    weekly.tick(DUE + 3 * MINUTE)
    weekly.tick(DUE + 4 * MINUTE)
    report = weekly.kept(date(2026, 12, 14))
    assert weeks(weekly) == ["2026-12-14", "2026-12-07"]
    assert (report.since, report.until, len(report.changes)) == (DUE - timedelta(days=28), DUE, 2)
    assert start().last_made == (DUE + 3 * MINUTE).timestamp()


def test_weeks_missed_while_down_are_made_and_only_the_last_is_sent(start, webhook):
    start(report_to=[webhook.url()]).tick(NOW)
    weekly = start(report_to=[webhook.url()])
    weekly.tick(NOW + 3 * WEEK + timedelta(days=2))
    assert weeks(weekly) == ["2027-01-04", "2026-12-28", "2026-12-21", "2026-12-14"]
    assert [message["title"].partition(":")[0][21:] for message in webhook.messages] == ["14 Dec 2026", "4 Jan 2027"]


def test_a_week_without_traffic_is_neither_kept_nor_sent(start, webhook):
    weekly = start(lambda since, until: result(), report_to=[webhook.url()])
    weekly.tick(NOW)
    assert (weeks(weekly), weekly.last_made, webhook.attempts) == ([], None, 0)


def test_logs_imported_into_an_empty_week_are_reported_once_they_stop_growing(start, webhook):
    stored = []
    weekly = start(lambda since, until: result(*stored), report_to=[webhook.url()])
    for minutes in range(30):
        if minutes in (2, 7):
            stored.append(agent(f"imported at {minutes}"))
        weekly.tick(NOW + minutes * MINUTE)
        assert weeks(weekly) == (["2026-12-14"] if minutes >= 15 else [])
    assert (len(weekly.kept(date(2026, 12, 14)).agents), len(webhook.messages)) == (2, 1)


def test_a_failed_analysis_is_tried_again(start):
    failures = [OSError()]

    def flaky(since, until):
        if failures:
            raise failures.pop()
        return fleet(since, until)

    weekly = start(flaky)
    with pytest.raises(OSError):
        weekly.tick(NOW)
    weekly.tick(NOW + MINUTE)
    assert weeks(weekly) == ["2026-12-14"]


def test_a_failing_destination_is_retried_ever_later_and_holds_up_no_other(start, webhook, mailbox, caplog):
    caplog.set_level(logging.DEBUG)
    webhook.status = 503
    weekly = start(report_to=[webhook.url(), mailbox.url(), mailbox.url()])
    for minutes in range(15):
        weekly.tick(NOW + minutes * MINUTE)
    assert (webhook.attempts, weekly.undelivered, len(mailbox.messages)) == (4, 1, 1)  # at 0, 1, 3 and 7 minutes
    webhook.status = 200
    for minutes in range(15, 40):
        weekly.tick(NOW + minutes * MINUTE)
    assert (len(webhook.messages), weekly.undelivered, len(mailbox.messages)) == (1, 0, 1)
    assert "report_to[0]" in caplog.text and SECRET not in caplog.text


def test_each_team_gets_its_own_report(start, webhook):
    teams = {team: [webhook.url(team)] for team in ("care", "ops", "absent")}
    members = {"support": {"team": "care"}, "triage": {"team": "ops"}}
    start(report_to=[webhook.url()], team_report_to=teams, agents=members).tick(NOW)
    reports = {
        m["path"].split("/")[-1]: json.loads(m["files"]["toolpin-report-2026-12-14.json"]) for m in webhook.messages
    }
    agents = {path: [agent["agent"] for agent in report["agents"]] for path, report in reports.items()}
    assert agents == {"all": ["support", "triage"], "care": ["support"], "ops": ["triage"]}
    assert f"- support: Turn on tool search and pin {SCRIPT} and {KOREAN}." in webhook.messages[1]["message"]


def test_a_mail_has_a_summary_that_needs_no_style_sheet_and_the_report_attached(start, mailbox):
    start(report_to=[mailbox.url()]).tick(NOW)
    (mail,) = mailbox.messages
    body = mail.get_body(["html"]).get_content()
    (attached,) = mail.iter_attachments()
    assert mail["Subject"] == "Tool report, week of 14 Dec 2026: 2 of 2 agents should change their tool setup"
    assert "&lt;script&gt;" in body and KOREAN in body and "about $240" in body
    assert "<style" not in body and "<svg" not in body
    assert attached.get_filename() == "toolpin-report-2026-12-14.html"
    assert attached.get_payload(decode=True).count(b"<svg") == 4


def test_a_mails_text_part_has_the_reports_address(start, mailbox):
    start(report_to=[mailbox.url()], public_url="https://toolpin.example/").tick(DUE)
    assert "https://toolpin.example/report?week=2026-12-14" in mailbox.messages[0].get_body(("plain",)).get_content()


def test_a_report_too_large_to_attach_is_still_announced(start, webhook, monkeypatch):
    monkeypatch.setattr(weekly_message, "LARGEST_ATTACHMENT", 100)
    start(report_to=[webhook.url()]).tick(NOW)
    (message,) = webhook.messages
    assert message["files"] == {} and "on the toolpin server" in message["message"]


@pytest.mark.parametrize("url", [f"nosuch://{SECRET}", SECRET, f"slack://{SECRET}", ""])
def test_a_bad_url_is_refused_at_start_without_being_quoted(start, url, caplog):
    with pytest.raises(UserError, match=r"team_report_to.care\[0\]") as refusal:
        start(team_report_to={"care": [url]})
    assert SECRET not in str(refusal.value) + caplog.text
