"""The manual covers the product. Metrics are checked against a live server, in dashboards/test_prometheus.py."""

import re
from pathlib import Path

import pytest
import typer

from toolpin.cli import app
from toolpin.settings import Settings
from toolpin_analysis.model.advice import SetupFigures, Verdict
from toolpin_analysis.model.document import AgentEntry
from toolpin_analysis.model.result import Result
from toolpin_analysis.model.usage import SearchUse, ToolUse

PROJECT = Path(__file__).resolve().parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_flag_is_documented(name):
    command = COMMANDS[name]
    assert command.help
    assert f"`toolpin {name}" in (PROJECT / "docs/commands.md").read_text()
    flags = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
    assert [flag for flag in flags if not re.search(rf"{flag}\b", MANUAL)] == []


def test_each_setting_is_documented():
    assert [name for name in Settings.model_fields if f"`{name}`" not in MANUAL] == []


def test_each_key_of_the_result_is_documented():
    page = (PROJECT / "docs/result.md").read_text()
    shapes = (Result, AgentEntry, Verdict, ToolUse, SearchUse, SetupFigures)
    assert [key for shape in shapes for key in shape.__struct_fields__ if f"`{key}`" not in page] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor
