"""The message that announces a weekly report, in the form that a service takes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from toolpin.views.addresses import address_on, pages_on
from toolpin.views.report import Format, Report
from toolpin.views.report.rendering import MEDIA_TYPES, fill
from toolpin.views.report.summary import Summary

if TYPE_CHECKING:
    from apprise import AppriseAttachment, NotifyBase

# Base64 adds a third, and many mail servers stop at 10 MB.
LARGEST_ATTACHMENT = 7_000_000


class Letter(NamedTuple):
    title: str
    body: str
    body_format: str
    files: "AppriseAttachment | None"


def message(report: Report, as_html: bool, attached: bool, public_url: str | None) -> str:
    return fill(
        "message.html" if as_html else "message.txt",
        report,
        where="The full report is attached."
        if attached
        else "The full report is on the toolpin server, under Reports.",
        sections=Summary(report).sections(elsewhere="in the report"),
        address=pages_on(public_url),
        report_address=public_url and address_on(public_url, "report", week=report.week, team=report.team),
    )


def letter_for(
    service: "NotifyBase", report: Report, rendered: Callable[[Format], bytes], public_url: str | None
) -> Letter:
    import apprise
    from apprise.attachment.memory import AttachMemory
    from apprise.plugins.custom_json import NotifyJSON

    kinds: list[Format] = ["html", "json"] if isinstance(service, NotifyJSON) else ["html"]
    kinds = [kind for kind in kinds if _takes_files(service) and len(rendered(kind)) <= LARGEST_ATTACHMENT]
    name = f"toolpin-report-{report.week}"
    files = [AttachMemory(rendered(kind), f"{name}.{kind}", MEDIA_TYPES[kind]) for kind in kinds]  # type: ignore[no-untyped-call]
    as_html = service.resolve_format() == apprise.NotifyFormat.HTML
    summary = Summary(report)
    return Letter(
        f"{summary.title}: {summary.headline}",
        message(report, as_html, bool(kinds), public_url),
        "html" if as_html else "text",
        apprise.AppriseAttachment(files) if files else None,
    )


def _takes_files(service: "NotifyBase") -> bool:
    from apprise.plugins.slack import NotifySlack, SlackMode

    # Apprise says that Slack takes files, but only a bot can upload them.
    return service.mode == SlackMode.BOT if isinstance(service, NotifySlack) else service.attachment_support
