from contextlib import closing

from tests.reports.made_up import AWKWARD_AGENT, KOREAN, SCRIPT, agent, result, worked
from tests.reports.receivers import Mailbox
from tests.support.fleet import CALENDAR, SETTINGS, fleet_lines
from tests.support.server import Server, wait_for
from toolpin.views.report import write_report


def test_the_report_file(tab, tmp_path):
    path = tmp_path / "report.html"
    tools = (SCRIPT, KOREAN, "$\\frac{1}{0$", "x" * 256)
    fleet = result(agent(AWKWARD_AGENT, "y" * 200, tools=tools, verification=worked()), agent("z" * 200))
    write_report(path, fleet, previous=fleet, details=True)
    text, page = tab.open(path.as_uri()), tab.page
    assert SCRIPT in text and KOREAN in text and page.locator("script").count() == 0
    assert {"now", "advised", "0 pins", "20 pins", *tools[:3]} <= set(page.locator("svg text").all_text_contents())
    measured, estimated, assumed = (
        page.locator(f"td .{basis}").first.text_content().strip() for basis in ("measured", "estimated", "assumed")
    )
    assert estimated.startswith("about") and assumed.startswith("assumed")
    assert not measured.startswith(("about", "assumed"))
    assert tab.serious_violations() == []


def test_a_team_added_after_the_report_gets_a_mail_whose_links_open(tab, tmp_path):
    (tmp_path / "fleet.jsonl").write_text(fleet_lines())
    server = Server(tmp_path, **CALENDAR)
    server.cli("import", "fleet.jsonl")
    with server:
        wait_for(lambda: "Made the report" in server.log)
    with closing(Mailbox()) as mailbox:
        later = {"port": server.settings["port"], "public_url": server.url, "team_report_to": {"care": [mailbox.url()]}}
        with Server(tmp_path, **SETTINGS, **CALENDAR, **later) as server:
            (mail,) = wait_for(lambda: mailbox.messages)
            (saved := tmp_path / "mail.html").write_text(mail.get_body(["html"]).get_content())
            assert "Tool report for care" in tab.open(saved.as_uri())
            assert tab.serious_violations() == []
            tab.follow("frozen")
            assert tab.page.inner_text("h1").startswith("frozen")
            tab.open(saved.as_uri())
            assert "Tool report for care" in tab.follow("Open the full report")
            tab.open(f"{server.url}/reports")
            assert "Tool report for care" in tab.follow("care")
