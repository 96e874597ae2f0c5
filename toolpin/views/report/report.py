"""What a report holds: a result, what to do about it, and what changed in a week."""

from collections.abc import Callable
from datetime import date
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from toolpin.views.report.week_on_week import WeekOnWeek, changes_between
from toolpin.views.sections.overview import in_state
from toolpin.views.words.advice import action
from toolpin_analysis import display
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.result import AgentResult, CohortResult, OlderAgent, RememberedAgent, Result
from toolpin_collector.errors import UserError


class ToDo(Struct, frozen=True):
    agent: str
    team: str | None
    action: str
    weekly_saving: Saving | None
    cohort: str | None = None  # named where the agent has several


_Owned = TypeVar("_Owned", AgentResult, CohortResult, OlderAgent, RememberedAgent, ToDo, WeekOnWeek)


class Report(Result, kw_only=True):
    """The JSON report. The server keeps it as it is, so a new key needs a default."""

    week: date | None = None  # its first day; null for a report of loose logs
    team: str | None = None
    # The advised changes of running cohorts that are not on hold, the largest gain first.
    todo: list[ToDo] = field(default_factory=list)
    changes: list[WeekOnWeek] | None = None  # null with no earlier week to compare

    @property
    def teams(self) -> list[str]:
        return sorted({agent.team for agent in self.agents if agent.team})

    def for_team(self, team: str | None) -> "Report":
        if team is None:
            return self
        if team not in self.teams:
            known = f"the teams are {display.names(self.teams, 10)}" if self.teams else "set `team` for an agent first"
            raise UserError(f"No agent with traffic belongs to the team {team!r}: {known}.")
        return self.narrowed(lambda _, its_team: its_team == team, team)

    def narrowed(self, is_wanted: Callable[[str, str | None], bool], team: str | None) -> "Report":
        """`is_wanted` takes an agent's name and team."""
        dropped = tuple(f"{each.agent}: " for each in self.agents if not is_wanted(each.agent, each.team))
        return replace(
            self,
            team=team,
            notes=[note for note in self.notes if not note.startswith(dropped)],
            agents=[each for each in self.agents if is_wanted(each.agent, each.team)],
            older=[each for each in self.older if is_wanted(each.agent, each.team)],
            remembered=[each for each in self.remembered if is_wanted(each.agent, each.team)],
            todo=[each for each in self.todo if is_wanted(each.agent, each.team)],
            changes=self.changes and [each for each in self.changes if is_wanted(each.agent, each.team)],
        )

    def with_teams(self, team_of: Callable[[str], str | None]) -> "Report":
        """As the teams are now."""

        def moved(each: _Owned) -> _Owned:
            return replace(each, team=team_of(each.agent))

        return replace(
            self,
            agents=[replace(moved(each), cohorts=list(map(moved, each.cohorts))) for each in self.agents],
            older=list(map(moved, self.older)),
            remembered=list(map(moved, self.remembered)),
            todo=list(map(moved, self.todo)),
            changes=self.changes and list(map(moved, self.changes)),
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
        notes=[note for note in result.notes if "--since" not in note],
        agents=result.agents,
        older=result.older,
        remembered=result.remembered,
        week=week,
        todo=[
            ToDo(each.agent.agent, each.agent.team, action(each.cohort), each.cohort.weekly_saving, each.cohort_name)
            for each in in_state(result.agents, "change")
        ],
        changes=changes_between(previous, result) if previous and previous.agents else None,
    ).for_team(team)
