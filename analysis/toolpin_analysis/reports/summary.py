"""The top of a report: the headline, the week's totals, and what needs attention."""

from collections import Counter
from datetime import UTC, date, datetime
from functools import cached_property

from toolpin_analysis import display
from toolpin_analysis.reports.advice import is_over, is_pressing, state
from toolpin_analysis.reports.changes import Change
from toolpin_analysis.reports.report import Report, to_change
from toolpin_analysis.reports.text import one_line
from toolpin_analysis.result import AgentResult, Finding

_MOST_COSTLY = 5
_COSTLY_SHARE = 0.1


def _waste(agent: AgentResult, finding: Finding) -> float:
    """Dollars over all sessions; 0 if that is a small part of the bill, is over, or the report's top covers it."""
    saving, bill = finding.cost and finding.cost.cost_usd, agent.strategies.current.cost_usd
    covered = is_pressing(agent, finding) or (agent.verdict.change and not finding.code.startswith("cache_"))
    if not saving or not bill or covered or is_over(agent, finding) or saving.low < _COSTLY_SHARE * bill.value:
        return 0
    return saving.value * agent.sessions


def day(moment: date) -> str:
    if isinstance(moment, datetime) and moment.tzinfo:
        moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y}"


def minute(moment: datetime) -> str:
    return f"{day(moment)} at {moment.astimezone(UTC):%H:%M} UTC"


class Summary:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.todo = to_change(report)
        self.held = [agent for agent in report.agents if agent.verdict.hold]
        self.weekly_savings = [agent.weekly_saving for agent in self.todo if agent.weekly_saving]
        self.changes: dict[str, Change] = {change.agent: change for change in report.changes or []}
        self.gone = [change.agent for change in self.changes.values() if change.status == "gone"]

    @cached_property
    def broken(self) -> list[tuple[AgentResult, Finding]]:
        return [(agent, found) for agent in self.report.agents for found in agent.findings if is_pressing(agent, found)]

    @cached_property
    def costly(self) -> list[tuple[AgentResult, Finding]]:
        """The findings that cost most in all, for an agent can be on the right setup and still overpay."""
        priced = [(_waste(agent, found), agent, found) for agent in self.report.agents for found in agent.findings]
        priced.sort(key=lambda item: -item[0])
        return [(agent, found) for waste, agent, found in priced[:_MOST_COSTLY] if waste]

    @cached_property
    def verified(self) -> list[AgentResult]:
        return [agent for agent in self.report.agents if agent.verification]

    @property
    def title(self) -> str:
        report = self.report
        title = f"Tool report for {one_line(report.team)}" if report.team else "Tool report"
        if report.week:
            title += f", week of {day(report.week)}"
        return f"{title} (generated traffic)" if report.generated else title

    @property
    def headline(self) -> str:
        agents = len(self.report.agents)
        if not agents:
            return "No traffic in this period"
        if not self.todo:
            if self.broken:
                return f"{display.plural(len(self.broken), 'problem')} to fix"
            undecided = all(state(agent) == "unknown" for agent in self.report.agents)
            return "No verdict yet" if undecided else "No tool setup to change this week"
        who = f"{len(self.todo):,} of {agents:,} agents" if agents > 1 else "This agent"
        return f"{who} should change {'its' if len(self.todo) == 1 else 'their'} tool setup"

    @property
    def standing(self) -> str:
        """The rest of the fleet, in a sentence."""
        tally = Counter(map(state, self.report.agents))
        groups = [
            (tally["keep"], "is best left as it is", "are best left as they are"),
            (tally["held"], "has advice on hold", "have advice on hold"),
            (tally["unknown"], "has no verdict yet", "have no verdict yet"),
        ]
        parts = [(n, one if n == 1 else many) for n, one, many in groups if n]
        said = [f"{f'{n:,}' if at else display.plural(n, 'agent')} {words}" for at, (n, words) in enumerate(parts)]
        sentences = [f"{display.names(said)}."] if said else []
        if self.broken and self.todo:
            sentences.append(f"Also to fix: {display.plural(len(self.broken), 'problem')}.")
        return " ".join(sentences)

    @property
    def period(self) -> str:
        report = self.report
        if not report.agents:
            return f"Analysed on {day(report.analyzed_at)}"
        first = day(min(agent.first_seen for agent in report.agents))
        last = day(max(agent.last_seen for agent in report.agents))
        sessions = display.plural(sum(agent.sessions for agent in report.agents), "session")
        return f"Based on {sessions} " + (
            f"on {first}" if first == last else f"from {first.removesuffix(last[-5:])} to {last}"
        )
