"""The models and environments that this process has sent tools to. They stand in when a session names neither."""

from typing import NamedTuple

_MOST_KEPT = 1000


class Origin(NamedTuple):
    agent: str | None
    environment: str | None
    asked_for: str | None  # the request's model
    answered_by: str | None  # the response's, which names the cohort


class Origins:
    """One thread notes origins, and any thread may read them."""

    def __init__(self) -> None:
        self._models: dict[tuple[str | None, str | None, str | None], str | None] = {}

    def note(self, origin: Origin) -> None:
        """A failed request names no model in its answer, so an earlier answer to the same name stands."""
        key = (origin.agent, origin.environment, origin.asked_for)
        if key in self._models or len(self._models) < _MOST_KEPT:
            self._models[key] = origin.answered_by or self._models.get(key) or origin.asked_for

    def of(self, agent: str | None) -> list[tuple[str | None, str | None]]:
        """Each model that this agent has used, with its environment."""
        return [(model, place) for (own, place, _), model in self._models.copy().items() if own == agent]
