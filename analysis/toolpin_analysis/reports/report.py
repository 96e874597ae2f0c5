"""What a report holds: a result, what to do about it, and what changed in a week."""

from datetime import date

from msgspec import Struct, field
from msgspec.structs import replace

from toolpin_analysis import display
from toolpin_analysis.reports.advice import action
from toolpin_analysis.reports.changes import Change, changes_between
from toolpin_analysis.result import AgentResult, Result, Saving
from toolpin_collector.errors import UserError


class Task(Struct, frozen=True):
    agent: str
    team: str | None
    action: str
    weekly_saving: Saving | None


class Report(Result, kw_only=True):
    """The JSON report. The server keeps it as it is, so a new key needs a default."""

    week: date | None = None  # its first day; null for a report of loose logs
    team: str | None = None
    todo: list[Task] = field(default_factory=list)  # advised changes that are not on hold, the largest gain first
    changes: list[Change] | None = None  # null with no earlier week to compare

    @property
    def teams(self) -> list[str]:
        return sorted({agent.team for agent in self.agents if agent.team})

    def for_team(self, team: str | None) -> "Report":
        if team is None:
            return self
        if team not in self.teams:
            known = f"the teams are {display.names(self.teams, 10)}" if self.teams else "set `team` for an agent first"
            raise UserError(f"No agent with traffic belongs to the team {team!r}: {known}.")
        return replace(
            self,
            team=team,
            agents=[agent for agent in self.agents if agent.team == team],
            todo=[task for task in self.todo if task.team == team],
            changes=self.changes and [change for change in self.changes if change.team == team],
        )


def build_report(
    result: Result, previous: Result | None = None, team: str | None = None, week: date | None = None
) -> Report:
    """Leaves `ingest` out: a report gets forwarded, and rejections name local files."""
    return Report(
        analyzed_at=result.analyzed_at,
        since=result.since,
        until=result.until,
        generated=result.generated,
        # A hint about another command's flag means nothing to the person whom a report reaches.
        notes=[note for note in result.notes if not (result.agents and "--since" in note)],
        agents=result.agents,
        week=week,
        todo=[Task(agent.agent, agent.team, action(agent), agent.weekly_saving) for agent in to_change(result)],
        changes=changes_between(previous, result) if previous and previous.agents else None,
    ).for_team(team)


def to_change(result: Result) -> list[AgentResult]:
    return [agent for agent in result.agents if agent.verdict.change and not agent.verdict.hold]
