"""The top of a report: the headline, the week's totals, and what needs attention."""

from collections import Counter
from functools import cached_property

from toolpin.views.report.advice import action, is_over, is_pressing, overall_state, why_waiting
from toolpin.views.report.changes import Change
from toolpin.views.report.dates import day
from toolpin.views.report.experiments import grounds, standing
from toolpin.views.report.report import Report, advised
from toolpin.views.report.text import one_line
from toolpin_analysis import display
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.result import AgentResult, CohortState, Finding

_MOST_COSTLY = 5
_COSTLY_SHARE = 0.1


def _waste(agent: AgentResult, finding: Finding) -> float:
    """Dollars over all sessions; 0 if that is a small part of the bill, is over, or the report's top covers it."""
    saving, bill = finding.cost and finding.cost.cost_usd, agent.lead.strategies.current.cost_usd
    covered = is_pressing(agent, finding) or (agent.lead.verdict.change and not finding.code.startswith("cache_"))
    if not saving or not bill or covered or is_over(agent, finding) or saving.low < _COSTLY_SHARE * bill.value:
        return 0
    return saving.value * agent.sessions


class Summary:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.todo = advised(report, "change")
        self.waiting = advised(report, "held", "stopped")
        self.weekly_savings = [item.result.weekly_saving for item in self.todo if item.result.weekly_saving]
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
        return [agent for agent in self.report.agents if agent.verification and not agent.experiments]

    @cached_property
    def experiments(self) -> list[tuple[AgentResult, Experiment]]:
        return [(agent, experiment) for agent in self.report.agents for experiment in agent.experiments]

    @property
    def other_sections(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """All but the changes to make, as plain text: each title with its names and sentences."""
        return [
            ("Problems to fix", [(agent.agent, f"{each.text} {each.action}") for agent, each in self.broken]),
            ("Also worth fixing", [(agent.agent, f"{each.text} {each.action}") for agent, each in self.costly]),
            ("Experiments", [(agent.agent, f"{standing(each)}. {grounds(each)}") for agent, each in self.experiments]),
            (
                "How earlier changes turned out",
                [(agent.agent, agent.verification.text) for agent in self.verified if agent.verification],
            ),
            (
                "Advice left out of the totals",
                [(item.name, f"{action(item.result)}. {why_waiting(item.result)}") for item in self.waiting],
            ),
        ]

    @cached_property
    def places(self) -> dict[str, int]:
        return {agent.agent: place for place, agent in enumerate(self.report.agents, 1)}

    @cached_property
    def _tally(self) -> Counter[CohortState]:
        return Counter(map(overall_state, self.report.agents))

    @property
    def total_title(self) -> str:
        changes, counted = len(self.todo), len(self.weekly_savings)
        which = f"{counted:,} of the changes" if counted < changes else "every change" if changes > 1 else "the change"
        return f"Per week, with {which} made"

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
            undecided = self._tally["unknown"] == agents
            return "No verdict yet" if undecided else "No tool setup to change this week"
        changing = self._tally["change"]
        who = f"{changing:,} of {agents:,} agents" if agents > 1 else "This agent"
        return f"{who} should change {'its' if changing == 1 else 'their'} tool setup"

    @property
    def standing(self) -> str:
        """The rest of the fleet, in a sentence."""
        tally = self._tally
        groups = [
            (tally["keep"], "is best left as it is", "are best left as they are"),
            (tally["shared"], "shares another's settings", "share another's settings"),
            (tally["held"], "has advice on hold", "have advice on hold"),
            (tally["stopped"], "has stopped", "have stopped"),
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
