"""Every page, in one router."""

from fastapi import APIRouter

from toolpin.server.service import Service
from toolpin.views.pages import agent, experiment, fleet, reference, reports, runbook, session, sign_in, tools
from toolpin.views.pages.site import Site


def router(service: Service) -> APIRouter:
    pages, site = APIRouter(include_in_schema=False), Site(service)
    for part in (fleet, agent, tools, session, experiment, reports, reference, runbook, sign_in):
        part.add_routes(pages, site)
    return pages
