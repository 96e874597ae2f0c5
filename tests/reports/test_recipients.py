"""Each recipient gets a report once, whatever happens to the others."""

import json
import os
import ssl
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.reports.made_up import NOW, agent, result
from tests.reports.receivers import Mailbox, Webhook
from toolpin.backend.weekly_calendar import WEEK
from toolpin.server.weekly import WeeklyReports
from toolpin.settings import Settings
from toolpin_collector.errors import UserError
from toolpin_collector.store import Store

ANA, GONE, BEN, COPY = (f"{name}@example.org" for name in ("ana", "gone", "ben", "copy"))


@pytest.fixture
def run(tmp_path):
    """Each call is a restart, followed by a tick at each of those minutes."""
    with Store(tmp_path / "toolpin.duckdb") as store:

        def run(*urls, minutes=(0, 1, 3), start=NOW):
            weekly = WeeklyReports(Settings(report_to=urls), store.documents, lambda *_: result(agent("support")))
            for minute in minutes:
                weekly.tick(start + timedelta(minutes=minute))
            return weekly

        yield run


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=toolpin test")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + draft.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.mark.parametrize("starttls", [False, True], ids=["plain", "STARTTLS"])
def test_a_refused_recipient_is_asked_once_and_costs_the_others_nothing(run, tmp_path, monkeypatch, starttls, caplog):
    tls = self_signed(tmp_path / "mail.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
    with closing(Mailbox(tls if starttls else None)) as mailbox:
        mailbox.replies[GONE] = "550 No such user"
        url = mailbox.url(f"{ANA},{GONE},{BEN}") + f"&cc={COPY}"
        run(url)
        weekly = run(url)
        assert sorted(mailbox.delivered) == [ANA, BEN, COPY] and mailbox.asked.count(GONE) == 1
        assert (weekly.refusals, weekly.retrying, weekly.undelivered) == ([("report_to[0]", GONE, 550)], 0, 1)
        assert "refused for good (550)" in caplog.text and GONE not in caplog.text

        mailbox.replies.clear()
        assert run(url, start=NOW + WEEK).refusals == []
        assert sorted(mailbox.delivered) == [ANA, ANA, BEN, BEN, COPY, COPY, GONE]


def test_mail_is_not_sent_to_a_server_whose_certificate_is_unknown(run, tmp_path):
    with closing(Mailbox(self_signed(tmp_path / "mail.pem"))) as mailbox:
        assert run(mailbox.url(), minutes=[0]).retrying == 1 and mailbox.asked == []


def test_only_the_recipient_with_a_passing_failure_is_tried_again(run, mailbox):
    mailbox.replies[BEN] = "451 Try later"
    assert run(mailbox.url(f"{ANA},{BEN}")).retrying == 1
    assert mailbox.asked == [ANA, BEN, BEN, BEN]
    mailbox.replies.clear()
    assert run(mailbox.url(f"{ANA},{BEN}")).undelivered == 0
    assert mailbox.delivered == [ANA, BEN]


def test_editing_the_list_sends_only_to_the_newcomer(run, mailbox):
    run(mailbox.url(ANA))
    run(mailbox.url(f"{BEN},{ANA}"), mailbox.url(BEN))
    assert mailbox.delivered == [ANA, BEN]


def test_a_mail_url_with_no_valid_recipient_is_refused_at_start(run, mailbox):
    with pytest.raises(UserError, match=r"report_to\[0\]: it has no valid address"):
        run(mailbox.url("nobody"))


def test_a_channel_that_fails_brings_the_urls_other_channels_no_copy(run):
    topics = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            topics.append(json.loads(body)["channel"])
            self.send_response(500 if topics[-1] == "broken" else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as chat:
        threading.Thread(target=chat.serve_forever, args=(0.01,), daemon=True).start()
        for _ in range(2):
            run(f"mmost://127.0.0.1:{chat.server_port}/token?channel=sound,broken", minutes=[0])
        chat.shutdown()
    assert sorted(topics) == ["broken", "broken", "sound"]


def test_a_webhook_on_this_machine_is_reached_without_the_proxy(run, webhook, monkeypatch):
    with closing(Webhook()) as proxy:
        monkeypatch.setenv("no_proxy", "corp.example")
        monkeypatch.setenv("http_proxy", proxy.url().replace("json:", "http:"))
        run(webhook.url())
        assert (len(webhook.messages), proxy.attempts) == (1, 0)
    assert os.environ["no_proxy"].startswith("corp.example")
