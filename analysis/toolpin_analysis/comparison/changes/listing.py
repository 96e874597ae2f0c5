"""Every remembered change of every agent, with the savings so far. It is what `toolpin changes` gives."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import field
from msgspec.structs import asdict

from toolpin_analysis.cohorts import key_of
from toolpin_analysis.comparison.changes.journal import Account, account_of
from toolpin_analysis.comparison.changes.words import in_words
from toolpin_analysis.model.changes import NEVER_SEEN, Change, Journal
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, Result
from toolpin_analysis.model.savings import Savings, add_by_team, add_savings

_HARM = ("change_hurt", "success_fell")


class CohortSavings(Savings, frozen=True, kw_only=True):
    model: str | None
    environment: str | None


class AgentChanges(Savings, frozen=True, kw_only=True):
    agent: str
    team: str | None
    changes: list[Change]  # newest first
    verification: Change | None
    findings: list[Finding]  # those about harm, from every cohort
    cohorts: list[CohortSavings]


class ChangeList(Savings, frozen=True, kw_only=True):
    schema: int = 1
    analyzed_at: datetime
    generated: bool = False  # the traffic is the demo's
    savings_of_teams: dict[str, Savings] = field(default_factory=dict)
    agents: list[AgentChanges] = field(default_factory=list)  # harm first, then the latest change first


def list_changes(
    result: Result,
    journals: Mapping[str, Journal],
    policy: Policy,
    since: datetime | None = None,
    agent: str | None = None,
    team: str | None = None,
) -> ChangeList:
    """It includes agents whose traffic has left the window or been pruned. `since` narrows no savings."""
    results = {each.agent: each for each in result.named(agent)}
    names = results.keys() | {name for name, each in journals.items() if agent in (None, name) and any(each.facts)}
    now, agents = result.analyzed_at.timestamp(), []
    for name in sorted(names):
        own, account = results.get(name), account_of(journals.get(name, NEVER_SEEN), now)
        its_team = own.team if own else policy.for_agent(name).team
        if team in (None, its_team):
            agents.append(_of_agent(name, its_team, own, account, since))
    agents.sort(key=lambda each: (not each.findings, -each.changes[0].at.timestamp() if each.changes else 0))
    return ChangeList(
        **asdict(add_savings({each.agent: each for each in agents})),
        analyzed_at=result.analyzed_at,
        generated=result.generated,
        savings_of_teams=add_by_team((each.agent, each.team, each) for each in agents),
        agents=agents,
    )


def _of_agent(
    name: str, team: str | None, result: AgentResult | None, account: Account, since: datetime | None
) -> AgentChanges:
    keys = dict.fromkeys([*map(key_of, account.changes), *((bill.model, bill.environment) for bill in account.bills)])
    return AgentChanges(
        **asdict(account.savings),
        agent=name,
        team=team,
        changes=[in_words(each) for each in account.changes if since is None or each.at >= since],
        verification=result.verification if result else account.keys()["verification"],
        findings=[f for cohort in (result.cohorts if result else []) for f in cohort.findings if f.code in _HARM],
        cohorts=[
            CohortSavings(**asdict(account.of_cohort(key).savings), model=key[0], environment=key[1]) for key in keys
        ],
    )
