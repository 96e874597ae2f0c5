"""Every page, in one router."""

from fastapi import APIRouter

from toolpin.pages import agent, experiment, fleet, reference, reports, runbook
from toolpin.pages.site import Site
from toolpin.server.service import Service


def router(service: Service) -> APIRouter:
    pages, site = APIRouter(include_in_schema=False), Site(service)
    for part in (fleet, agent, experiment, reports, reference, runbook):
        part.add_routes(pages, site)
    return pages
