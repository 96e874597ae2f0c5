"""What changed in several agents, and what that has saved beside their bill."""

from collections.abc import Sequence

from toolpin.views.blocks import Amount, Badge, Listing, Muted, Paragraph, Row, Section, Table
from toolpin.views.subjects import Subject
from toolpin.views.words import changes
from toolpin.views.words.dates import day
from toolpin.views.words.savings import saved_so_far
from toolpin_analysis import display
from toolpin_analysis.comparison.changes.journal import is_quiet
from toolpin_analysis.lineage import cohort_with
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.result import AgentResult, Result
from toolpin_analysis.model.savings import Savings


def what_changed(agents: Sequence[AgentResult], most: int | None) -> Section:
    """One row for each change in the period, the newest first. Where room is short, those with no effect go first."""
    found = [
        (Subject(agent, cohort, change.id), change)
        for agent in agents
        for change in agent.changes
        if change.at >= agent.first_seen and (cohort := cohort_with(agent, change))
    ]
    found.sort(key=lambda each: (each[1].status != "worse", is_quiet(each[1]), -each[1].at.timestamp()))
    shown = sorted(found[:most], key=lambda each: each[1].at, reverse=True)
    notes = []
    if any(change.design == "observed" for _, change in shown):
        notes.append("A change is compared with the sessions just before it, so anything else that changed counts too.")
    if len(shown) < len(found):
        notes.append("The other changes are on each agent's page.")
    rows = [_change(*each) for each in shown]
    return Section("What changed", Listing(["Date", "What", "Promised", "Got"], rows), Paragraph(*notes, tone="small"))


def what_was_saved(result: Result, most: int | None) -> Section:
    """For the fleet, each team, and the agents that saved or lost the most."""
    every = result.savers
    agents = _largest({each.agent: each for each in every})[:most]
    teams = _largest({f"Team {team}": each for team, each in result.savings_by_team.items()})[:most]
    rows = [
        _saved(*each) for each in (*(teams if result.savings_by_team.keys() - {_only_team(result)} else []), *agents)
    ]
    return Section(
        "Saved so far",
        Paragraph(saved_so_far(result.savings)),
        Table("With 95% ranges", ["Saved", "Billed", "Share of the bill saved"], rows if every[1:] else []),
    )


def _only_team(result: Result) -> str | None:
    """If all agents belong to one team, that team's row would repeat the total."""
    teams = {each.team for each in result.savers}
    return teams.pop() if len(teams) == 1 else None


def _change(subject: Subject, change: Change) -> list[Paragraph]:
    return [
        Paragraph(day(change.at)),
        Paragraph(subject, changes.what(change)),
        Paragraph(changes.promised(change)),
        Paragraph(
            Badge(changes.badge(change), changes.style(change)),
            changes.got(change),
            Muted(total) if (total := changes.in_all(change)) else None,
        ),
    ]


def _largest(owners: dict[str, Savings]) -> list[tuple[str, Savings]]:
    sizes = {name: abs(each.saved_usd.value) for name, each in owners.items() if each.saved_usd}
    return [(name, owners[name]) for name in sorted(sizes, key=lambda name: -sizes[name])]


def _saved(name: str, savings: Savings) -> Row:
    since = f"since {day(savings.bill_since)}" if savings.bill_since else ""
    cells = [display.usd(savings.bill_usd), display.percent(savings.share_of_bill)]
    return Row(name, [Amount(savings.saved_usd, display.usd), *cells], since)
