"""Mail with an answer for each recipient. Apprise reads the URL and writes the message, but gives one for all."""

import math
import smtplib
from collections.abc import Iterator
from typing import cast

from apprise import AppriseAttachment
from apprise.exception import AppriseException
from apprise.plugins.email.base import NotifyEmail
from apprise.plugins.email.smtp import SMTP_EXCEPTIONS, AppriseSMTPController

ACCEPTED = 250
Reply = int | None  # an SMTP code, or None if there was no answer


def recipients_of(service: NotifyEmail) -> list[str]:
    return [*(address for _, address in service.targets), *sorted(service.cc), *sorted(service.bcc)]


def is_permanent(reply: Reply) -> bool:
    return reply is not None and reply >= 500


class _Connection(AppriseSMTPController):
    def replies_to(self, sender: str, addresses: list[str], message: str) -> dict[str, int]:
        assert self._socket is not None
        try:
            refused, others = self._socket.sendmail(sender, addresses, message), ACCEPTED
        except smtplib.SMTPRecipientsRefused as error:
            refused, others = error.recipients, 421  # a server that hangs up leaves the later ones unasked
        except smtplib.SMTPResponseException as error:
            refused, others = {}, error.smtp_code
        return {address: refused[address][0] if address in refused else others for address in addresses}


def send_mail(
    service: NotifyEmail, addresses: list[str], subject: str, body: str, files: AppriseAttachment | None
) -> Iterator[tuple[str, Reply]]:
    """Sends one copy to each of `addresses`, which are among the service's, and gives each reply as it comes."""
    waiting, failure = dict.fromkeys(addresses), None
    sender = str(service.from_addr[1])
    messages = NotifyEmail.prepare_emails(
        subject,
        body,
        service.from_addr,
        service.targets,
        service.cc,
        service.bcc,
        service.reply_to,
        smtp_host=service.smtp_host,
        notify_format=service.resolve_format(),
        attach=files,
        headers={"X-Application": service.app_id, **service.headers},
        names=service.names,
        pgp=service.pgp,
        pgp_mode=service.pgp_mode,
        tzinfo=service.tzinfo,
    )
    connection = _Connection(
        service.smtp_host,
        cast(int, service.port),
        str(service.secure_mode),
        service.user,
        service.password,
        service.verify_certificate,
        math.ceil(service.socket_connect_timeout),
    )
    try:
        with connection:
            for message in messages:
                # Every message names those in copy, who need only one.
                envelope = [address for address in dict.fromkeys(message.to_addrs) if address in waiting]
                replies = connection.replies_to(sender, envelope, message.body) if envelope else {}
                for address, reply in replies.items():
                    del waiting[address]
                    yield address, reply
    except (*SMTP_EXCEPTIONS, UnicodeError, AppriseException) as error:
        failure = getattr(error, "smtp_code", None)
    for address in waiting:
        yield address, failure
