"""An agent's last day beside the week before it, for metrics and alerts, and each day, for charts."""

from datetime import date

from msgspec import Struct


class SearchOutcomes(Struct, frozen=True):
    """Each search is in one count, so the fruitless ones are `unused` and `empty` together."""

    useful: int = 0
    unused: int = 0
    empty: int = 0
    unknown: int = 0  # its result is not in the log, or its session may still use it


class Period(Struct, frozen=True):
    requests: int = 0
    cache_hit_ratio: float | None = None
    searches: SearchOutcomes = SearchOutcomes()
    timed_searches: int = 0
    search_median_seconds: float | None = None


class Activity(Struct, frozen=True):
    """Only requests with a time of their own count: the time of import says nothing about the agent."""

    recent: Period = Period()
    baseline: Period = Period()
    last_request: float | None = None  # epoch seconds
    longest_pause_seconds: float | None = None


class Day(Struct, frozen=True):
    """The sessions that began on one day, in UTC. Of an agent that is sampled, they are the sample's."""

    day: date
    sessions: int
    cost_usd: float | None  # this and the next: mean over sessions
    search_seconds: float | None
    success_ratio: float | None
    cache_hit_ratio: float | None
