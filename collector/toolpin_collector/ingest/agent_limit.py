"""Which agents hold one of the `max_agents` places."""

import math
from collections.abc import Callable, Mapping

IDLE_SECONDS = 86_400


class AgentLimit:
    """Idleness goes by the times of the requests, so one import of old logs cannot churn through places for ever."""

    def __init__(self, most: int, last_seen: Mapping[str, float]) -> None:
        self.most = most
        self.rejected = 0  # records, since the process started
        self.on_leaving: Callable[[str], None] = lambda _: None
        self._last_seen = dict(last_seen)
        self._idlest = -math.inf  # no agent was last seen before this, which spares most searches

    @property
    def taken(self) -> int:
        return len(self._last_seen)

    def admit(self, agent: str, time: float) -> bool:
        if agent not in self._last_seen and not self._make_room(time - IDLE_SECONDS):
            self.rejected += 1
            return False
        self._last_seen[agent] = max(time, self._last_seen.get(agent, time))
        self._idlest = min(self._idlest, self._last_seen[agent])
        return True

    def reset(self, last_seen: Mapping[str, float]) -> None:
        for agent in self._last_seen.keys() - last_seen.keys():
            self.on_leaving(agent)
        self._last_seen, self._idlest = dict(last_seen), -math.inf

    def _make_room(self, idle_before: float) -> bool:
        if self.taken >= self.most and self._idlest < idle_before:
            for agent, seen in sorted(self._last_seen.items(), key=lambda item: item[1]):
                self._idlest = seen
                if self.taken < self.most or seen >= idle_before:
                    break
                del self._last_seen[agent]
                self.on_leaving(agent)
        return self.taken < self.most
