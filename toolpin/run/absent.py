"""The agents that have no traffic in the window: those with older traffic, and those with only their changes left."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from msgspec.structs import asdict

from toolpin.settings import Settings
from toolpin_analysis.comparison.changes.journal import account_of
from toolpin_analysis.model.changes import NEVER_SEEN, Journal
from toolpin_analysis.model.result import OlderAgent, RememberedAgent, Result
from toolpin_collector.store.reading import Reader


def older_agents(
    reader: Reader, settings: Settings, before: float, only: str | None, journals: Mapping[str, Journal]
) -> list[OlderAgent]:
    seen = {agent: datetime.fromtimestamp(int(last), UTC) for agent, last in reader.last_seen_before(before).items()}
    wanted = seen if only is None else {only, *reader.projects().named(only)}
    return [
        OlderAgent(
            agent,
            settings.for_agent(agent).team,
            last,
            last.date() - timedelta(days=settings.window_days),
            **asdict(account_of(journals.get(agent, NEVER_SEEN), before).savings),
        )
        for agent, last in seen.items()
        if agent in wanted
    ]


def remembered_agents(
    result: Result, settings: Settings, journals: Mapping[str, Journal], until: float
) -> list[RememberedAgent]:
    absent = sorted(journals.keys() - {each.agent for each in result.savers})
    savings = {agent: account_of(journals[agent], until).savings for agent in absent}
    return [
        RememberedAgent(agent, settings.for_agent(agent).team, **asdict(own))
        for agent, own in savings.items()
        if own.saved_usd or own.bill_usd
    ]
