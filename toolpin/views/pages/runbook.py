"""The manual's runbook, so that an alert can link to it."""

import re
from importlib.resources import files

from fastapi import APIRouter, Response
from markdown_it import MarkdownIt

from toolpin.views.pages.site import Site


def add_routes(pages: APIRouter, site: Site) -> None:
    @pages.get("/runbook")
    def runbook() -> Response:
        text = files(__package__).joinpath("runbook.md").read_text("utf-8")
        unlinked = re.sub(r"\[([^]]+)\]\([^#)][^)]*\)", r"\1", text)  # the rest of the manual is not served
        body = MarkdownIt().enable("table").render(unlinked)
        anchored = re.sub(r"<h2>(\w+)", lambda found: f'<h2 id="{found[1].lower()}">{found[1]}', body)
        return site.page("runbook", site.latest(), runbook=anchored)
