import pytest

from tests.reports.receivers import SECRET
from tests.support.server import Server, wait_for
from toolpin.server.weekly import WeeklyReports
from toolpin.settings import Settings
from toolpin_collector.store import Store


def test_a_report_arrives_once_by_mail_and_by_webhook_across_restarts(store, mailbox, webhook):
    webhook.status = 503
    with Server(store.parent, report_to=[mailbox.url(), webhook.url()]) as server:
        wait_for(lambda: "Could not deliver the report to report_to[1]" in server.log)
        assert (len(mailbox.messages), webhook.messages) == (1, [])
        assert "has not reached 1 destination" in server.get("/reports").text
        assert "toolpin_last_report" in server.get("/metrics").text

        server.kill()
        webhook.status = 200
        server.start()
        wait_for(lambda: "to report_to[1]." in server.log)

        (attached,) = mailbox.messages[0].iter_attachments()
        assert attached.get_payload(decode=True) == server.get("/report").content
        server.kill()

    with Store(store) as reopened:
        settings = Settings(report_to=[*server.settings["report_to"], webhook.url("added")])
        WeeklyReports(settings, reopened.documents, lambda since, until: pytest.fail("made again")).tick()
    assert len(mailbox.messages) == 1
    assert [message["path"].rpartition("/")[2] for message in webhook.messages] == ["all", "added"]
    assert server.log.count("Made the report") == 1
    assert SECRET not in server.log
    assert SECRET.encode() not in store.read_bytes()
