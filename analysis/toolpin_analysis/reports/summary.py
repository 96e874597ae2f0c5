"""The top of a report: the headline, the week's totals, and what needs attention."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import cached_property
from typing import NamedTuple

from toolpin_analysis import display
from toolpin_analysis.figure import Figure, weakest
from toolpin_analysis.reports.advice import is_over, is_pressing, state
from toolpin_analysis.reports.changes import Change
from toolpin_analysis.reports.report import Report, to_change
from toolpin_analysis.reports.text import one_line
from toolpin_analysis.result import AgentResult, Finding, Saving

_MOST_COSTLY = 5
_COSTLY_SHARE = 0.1


class Effect(NamedTuple):
    """One side of a saving, worded by its sign so that no reader has to decode a minus."""

    size: Figure | None
    unit: display.Unit
    words: str
    loss: bool

    @property
    def noticeable(self) -> bool:
        return self.size is not None and self.unit(self.size.value) != self.unit(0)


class _Side(NamedTuple):
    pick: Callable[[Saving], Figure | None]
    unit: display.Unit
    less: str
    more: str
    neither: str


# The score is left out on purpose: it ranks, and would be taken for money.
_SIDES = (
    _Side(lambda saving: saving.cost_usd, display.usd, "less billed", "more billed", "billed"),
    _Side(lambda saving: saving.search_seconds, display.hours, "less waiting", "more waiting", "waiting"),
    _Side(
        lambda saving: saving.context_tokens,
        display.tokens,
        "fewer tokens in context",
        "more tokens in context",
        "tokens in context",
    ),
)


def effects(*savings: Saving) -> list[Effect]:
    """Money, waiting and context, each added up over the savings that state it."""
    found = []
    for side in _SIDES:
        known = [figure for saving in savings if (figure := side.pick(saving))]
        if not known:
            found.append(Effect(None, side.unit, side.neither, False))
            continue
        whose = f", for {len(known)} of {len(savings)} agents" if len(known) < len(savings) else ""
        found.append(difference(_added(known), side.unit, side.less + whose, side.more + whose))
    return found


def difference(saving: Figure, unit: display.Unit, less: str = "less", more: str = "more") -> Effect:
    if (saving.value or saving.low + saving.high) < 0:
        return Effect(saving.times(-1), unit, more, saving.value < 0)
    return Effect(saving, unit, less, False)


def _added(figures: list[Figure]) -> Figure:
    """Agents share assumptions, so their errors need not cancel: the ends are added as they are."""
    value, low, high = (sum(column) for column in zip(*((f.value, f.low, f.high) for f in figures), strict=True))
    return Figure(value, low, high, weakest(*(figure.basis for figure in figures)))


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
