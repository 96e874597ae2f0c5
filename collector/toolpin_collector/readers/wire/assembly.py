"""What every provider's stream needs, to become the responses that it would have been without streaming."""

from abc import ABC, abstractmethod

from toolpin_collector.readers.format import Json


class Assembly(ABC):
    def __init__(self) -> None:
        self.responses: list[Json] = []
        self.parts: dict[object, Json] = {}  # the current response's blocks, items or calls, by index
        self._pieces: list[tuple[Json, str, list[str]]] = []  # text that arrives in pieces, and where it belongs

    @abstractmethod
    def take(self, event: Json) -> None: ...

    def start(self, response: Json) -> Json:
        self.responses.append(response)
        self.parts = {}
        return response

    def fail(self, error: object) -> None:
        (self.responses[-1] if self.responses else self.start({}))["error"] = error

    def gather(self, owner: Json, key: str, first: str = "") -> list[str]:
        self._pieces.append((owner, key, [first]))
        return self._pieces[-1][2]

    def finish(self) -> list[Json]:
        for owner, key, pieces in self._pieces:
            owner[key] = "".join(pieces)
        return self.responses
