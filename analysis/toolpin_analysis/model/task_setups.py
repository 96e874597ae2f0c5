"""Telling an agent that pins by task from one whose pins changed over time."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TypeVar

_FEWEST_SESSIONS = 4  # of a task, all with the same pins: fewer could be a canary's luck
_NEARLY_ALL = 0.9

Pins = TypeVar("Pins", bound=Hashable)


def pins_of_tasks(tasks: Sequence[str | None], pins: Sequence[Pins | None]) -> dict[str | None, Pins]:
    """By session, in order of time. Empty unless some tasks keep to different pins over the same stretch of time."""
    places: dict[str | None, list[int]] = {}
    for place, task in enumerate(tasks):
        places.setdefault(task, []).append(place)
    settled = {task: found for task, own in places.items() if (found := _settled(own, pins))}
    if not settled:
        return {}
    latest, latest_places = max(settled.values(), key=lambda found: found[1][-1])

    def goes_on(own: list[int]) -> bool:
        """A task that has not run since the pins changed for all still shows the old ones."""
        return own[-_FEWEST_SESSIONS // 2] > latest_places[0]

    current = {task: its_pins for task, (its_pins, own) in settled.items() if its_pins == latest or goes_on(own)}
    return current if len(set(current.values())) > 1 else {}


def _settled(places: list[int], pins: Sequence[Pins | None]) -> tuple[Pins, list[int]] | None:
    """The pins of a task's latest sessions, and the places of those that had them, if it has kept to them since."""
    usual = Counter(pins[place] for place in reversed(places[-_FEWEST_SESSIONS:])).most_common(1)[0][0]
    own = [place for place in places if pins[place] == usual]
    since = len(places) - places.index(own[0])
    return (usual, own) if usual is not None and len(own) >= max(_FEWEST_SESSIONS, _NEARLY_ALL * since) else None
