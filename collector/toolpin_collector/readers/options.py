"""What a user can tell the readers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from toolpin_collector.bridges.pairs import Bridge
from toolpin_collector.records import NAMED_BY_DEFAULT, NAMED_BY_LOG, NAMED_BY_USER


@dataclass(frozen=True)
class NamingRule:
    """Traffic whose `field` matches the shell-style `match` belongs to `agent`.

    `field` is `repository`, `key_alias`, `tag`, or the name of a resource attribute such as `service.name`.
    """

    field: str
    match: str
    agent: str


@dataclass(frozen=True)
class EvaluationRule:
    """The OpenTelemetry evaluation that gives a session's outcome. A score decides if there is one, else a label."""

    name: str
    passes: tuple[str, ...] = ()
    min_score: float | None = None

    def __post_init__(self) -> None:
        if not self.passes and self.min_score is None:
            raise ValueError('say what passes, as passes = ["pass"] or min_score = 0.5')


@dataclass(frozen=True)
class ReadOptions:
    agent: str | None = None
    keep_queries: bool = False
    naming: tuple[NamingRule, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)  # for every record of a file, in place of its own
    evaluation: EvaluationRule | None = None
    bridges: tuple[Bridge, ...] = ()  # those that the user described

    def name_agent(
        self, sent: str | None = None, logged: str | None = None, fields: dict[str, list[str]] | None = None
    ) -> tuple[str, int]:
        """The agent and its `Record.naming`: `--agent`, the sender's name, a rule on `fields`, then the log's own."""
        if chosen := self.agent or sent:
            return chosen, NAMED_BY_USER
        for rule in self.naming:
            if any(fnmatchcase(value, rule.match) for value in (fields or {}).get(rule.field, ())):
                return rule.agent, NAMED_BY_USER
        return (logged, NAMED_BY_LOG) if logged else ("default", NAMED_BY_DEFAULT)
