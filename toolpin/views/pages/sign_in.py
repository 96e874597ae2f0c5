"""Changing from the read token to the admin token. A browser asks for a password only when it is refused."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from toolpin.views.pages.html import link
from toolpin.views.pages.site import Site


def add_routes(pages: APIRouter, _: Site) -> None:
    @pages.get("/sign-in")
    def sign_in(name: str = "", cohort: str = "") -> Response:
        """`server/access.py` lets only the admin token get here."""
        return RedirectResponse(link("agent", name=name, cohort=cohort) + "#experiment" if name else "./", 303)
