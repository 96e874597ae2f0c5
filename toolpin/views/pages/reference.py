"""The API's reference and the pages' script. Both come from this server, so they work offline."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response

from toolpin.views.pages.site import Site


def add_routes(pages: APIRouter, site: Site) -> None:
    script = files(__package__).joinpath("page.js").read_bytes()

    @pages.get("/docs")
    def api_reference(request: Request) -> Response:
        return site.page("reference", site.latest(), api=request.app.openapi())

    @pages.get("/page.js")
    def page_script() -> Response:
        return Response(script, media_type="text/javascript")
