"""What toolpin knows of models, APIs and clients, as data. Outside `configs/`, no other analysis code names one."""

from dataclasses import dataclass, replace
from functools import lru_cache

from toolpin_analysis.platforms.apis import SEARCHING_ROUTERS, Api, api_of
from toolpin_analysis.platforms.clients import Client, client_of
from toolpin_analysis.platforms.models import Model, model_of, version_of

__all__ = ["Profile", "client_of", "model_of", "profile_of"]


@dataclass(frozen=True)
class Profile:
    """The rules that hold for one request."""

    model: Model
    api: Api
    search_api: Api  # the one that it would search on: its own, unless that has no search
    client: Client
    searches: bool | None  # whether tool search is to be had; None where that is not known
    prerequisite: str | None  # what it would take, where it is not

    @property
    def caches_unasked(self) -> bool:
        return self.api.caches_unasked if self.model.caches_unasked is None else self.model.caches_unasked

    @property
    def leaves_visible(self) -> str:
        """What a deferred tool leaves in context: `nothing`, its `name`, or a `stub` unless it is in a namespace."""
        return self.client.leaves_visible or self.search_api.leaves_visible


@lru_cache(maxsize=4096)
def profile_of(
    host: str, provider: str | None, api_name: str | None, model_name: str | None, platform: str | None = None
) -> Profile:
    profile = _direct_profile(host, provider, api_name, model_name)
    if platform in SEARCHING_ROUTERS:
        return replace(profile, search_api=replace(profile.search_api, leaves_visible="nothing"))
    return profile


def _direct_profile(host: str, provider: str | None, api_name: str | None, model_name: str | None) -> Profile:
    model, client = model_of(model_name), client_of(host)
    api = api_of(api_name or model.api, provider)
    searches = model.searches
    if model.api in client.searches_from and (version := version_of(model_name)):
        searches = searches or version >= client.searches_from[model.api]
    needs = [model.prerequisite] if searches is False else []
    if not client.coding and api.searches is False:
        own = api_of(model.api, provider)
        instead = api.instead or own.title
        return Profile(
            model, api, own, client, False, f"{' and '.join([instead, *needs])}, since {api.title} has no tool search"
        )
    # A gateway that translates for another vendor's model may or may not carry search across.
    if searches and not client.coding and api.name != model.api:
        searches = None
    return Profile(model, api, api, client, searches, next(iter(needs), None))
