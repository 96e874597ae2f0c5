"""A verdict's pins in the units that the host can pin. One agent can have both, as with OpenAI's `mcp` entries."""

from dataclasses import dataclass

from toolpin_analysis.display import plural
from toolpin_analysis.model.advice import Candidate
from toolpin_analysis.model.result import CohortResult


@dataclass(frozen=True)
class Pinned:
    tools: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.tools or self.servers)

    def __sub__(self, other: "Pinned") -> "Pinned":
        tools, servers = set(other.tools), set(other.servers)
        return Pinned(
            tuple(name for name in self.tools if name not in tools),
            tuple(name for name in self.servers if name not in servers),
        )

    def holds(self, name: str, server: str | None) -> bool:
        return name in self.tools or server in self.servers

    @property
    def labels(self) -> list[str]:
        return [*self.tools, *(f"{server} (server)" for server in self.servers)]

    def counted(self, tool: str, server: str) -> str:
        """Such as "2 tools and 1 server", given the two nouns. Empty for none."""
        return " and ".join(
            plural(len(some), noun) for some, noun in ((self.tools, tool), (self.servers, server)) if some
        )

    @property
    def as_setup(self) -> str:
        return f"search with {self.counted('pin', 'pinned server') or 'no pins'}"


def in_use(result: CohortResult) -> Pinned:
    verdict = result.verdict
    return _by_unit(result, verdict.current_pins, verdict.current_servers, verdict.current_single_pins)


def best(result: CohortResult) -> Pinned:
    """The best that the host allows under search, whether or not the verdict advises it."""
    return _by_unit(result, result.verdict.pins, result.verdict.servers, result.verdict.single_pins)


def advised(result: CohortResult) -> Pinned:
    """Where no change is advised, the pins in use stand, even if others score a little better."""
    if result.verdict.strategy != "search":
        return Pinned()
    return best(result) if result.verdict.change else in_use(result)


def of_candidate(result: CohortResult, candidate: Candidate) -> Pinned:
    return _by_unit(result, candidate.pins, candidate.servers, {})


def _by_unit(result: CohortResult, pins: list[str], servers: list[str] | None, members: dict[str, list[str]]) -> Pinned:
    if result.verdict.servers is None:
        return Pinned(tuple(pins))
    own_unit = {tool.name for tool in result.tools if tool.pin_unit == "tool"}
    singles = [tool.name for tool in result.tools if (tool.member or tool.name) in members.get(tool.server or "", ())]
    tools = dict.fromkeys([*(name for name in pins if name in own_unit), *singles])
    return Pinned(tuple(tools), tuple(servers or ()))
