"""Names with markup, quotes and control characters stay text, wherever they are shown."""

import csv
import io
from html.parser import HTMLParser

import pytest

from tests.reports.made_up import agent, result, worked
from toolpin.server.weekly_message import message
from toolpin.views import terminal
from toolpin.views.report import build_report, render
from toolpin.views.report.spreadsheet import write_csv

NAMES = [
    "<blink>x</blink>",
    '"\' onmouseover="x',
    "[bold]x[/bold] [/]",
    "\x1b[2J\x1b]0;x\x07",
    "a\r\nBcc: x@example.org",
    "\u202egnp.exe",
    "=1+1",
]
UNSEEN = set("\x1b\x07\r\u202e")


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def fleet(name):
    return result(agent(name, name, tools=(name, "reply", "refund"), verification=worked()), agent("other"))


class Markup(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.shape = set()
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.shape |= {(tag, None), *((tag, key) for key, _ in attrs)}


def test_in_the_terminal(name, capsys):
    one = result(fleet(name).agents[0])
    for shown, in_detail in [(fleet(name), False), (one, False), (one, True)]:
        terminal.print_result(shown, in_detail)
        printed = capsys.readouterr().out
        assert not UNSEEN & set(printed) and "\nBcc" not in printed
        assert name in printed or not name.isprintable()


@pytest.mark.parametrize(
    "write", [lambda report: message(report, True, True, "https://toolpin.example"), lambda each: render(each, "html")]
)
def test_in_the_mail_and_the_report(name, write):
    page, plain = (write(build_report(fleet(each))) for each in (name, "plain"))
    assert Markup(page).shape == Markup(plain).shape and not UNSEEN & set(page)


def test_in_a_spreadsheet(name):
    file = io.StringIO(newline="")
    write_csv(fleet(name), file)
    file.seek(0)
    first, _ = csv.DictReader(file)
    assert first["agent"] == first["team"] == ("'" if name.startswith("=") else "") + name
