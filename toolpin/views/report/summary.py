"""The frame of a report: its headline, and which sections each agent gets."""

from collections import Counter
from functools import cached_property
from typing import Literal

from toolpin.views.blocks import Paragraph, Section
from toolpin.views.folding import fold
from toolpin.views.report.report import Report
from toolpin.views.sections import advice_sections, proof_sections
from toolpin.views.sections.account import what_was_saved
from toolpin.views.sections.advice import side_by_side
from toolpin.views.sections.overview import in_state, overview_sections
from toolpin.views.sections.trouble import troubles
from toolpin.views.subjects import Subject, ranked, subjects_of
from toolpin.views.words.dates import day, day_and_month
from toolpin.views.words.text import one_line
from toolpin_analysis import display
from toolpin_analysis.model.result import AgentResult, CohortResult, CohortState
from toolpin_analysis.ranking import cohorts_to_show, foremost

MOST_IN_A_LIST = 5


class Summary:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.todo = in_state(report.agents, "change")
        self._changes = {change.agent: change for change in report.changes or []}

    def sections(self, most: int | None = MOST_IN_A_LIST, elsewhere: str = "in the details") -> list[Section]:
        """The report's own page or two. With `most`, each list stops there."""
        sections = [*overview_sections(self.report.agents, most, elsewhere), what_was_saved(self.report, most)]
        return [section for section in sections if section]

    def chapters(self, agent: AgentResult) -> list[tuple[Subject, list[Section]]]:
        """Each cohort with its sections. A minor one that has no advice gets its verdict alone."""
        chapters: list[tuple[Subject, list[Section]]] = []
        for subject in ranked(subjects_of(agent)):
            cohort, verdict = subject.cohort, subject.cohort.verdict
            if cohort in cohorts_to_show(agent) or not (verdict.strategy == "unknown" or verdict.nothing_to_pin):
                sections = advice_sections(subject)
            else:
                sections = [Section("", Paragraph(verdict.summary))]
            last_week = self._since_last_week(subject, with_events=not chapters)
            chapters.append((subject, [*sections, *proof_sections(subject), last_week]))
        return chapters

    def anchor(self, subject: Subject) -> str:
        return f"agent-{self._places[subject.agent.agent]}-{subject.agent.cohorts.index(subject.cohort) + 1}"

    def _since_last_week(self, subject: Subject, with_events: bool) -> Section:
        """The events are the whole agent's, so only its first chapter has them."""
        if (change := self._changes.get(subject.agent.agent)) is None:
            return Section("")
        cohort, table, said = subject.cohort, None, None
        if earlier := change.earlier(cohort):
            before = ("Last week's report", display.plural(earlier.sessions, "session"), earlier.current)
            now = ("This report", display.plural(cohort.sessions, "session"), cohort.strategies.current)
            table = side_by_side("As it ran", [before, now])
        if with_events:
            said = Paragraph(" ".join(change.events) or "The setup, the advice and the findings are the same.")
        return Section("Since last week", said, table)

    @cached_property
    def rows(self) -> list[Subject]:
        return fold(self.report.agents).rows

    @property
    def folded_away(self) -> int:
        return len(self.report.agents) - len({row.agent.agent for row in self.rows})

    @cached_property
    def gone(self) -> str:
        names = [change.agent for change in self._changes.values() if change.status == "gone"]
        return f"In last week's report, with no traffic now: {display.names(names, 20)}." if names else ""

    @cached_property
    def _wrong(self) -> str:
        """Such as "1 agent does its job worse and 1 experiment failed"."""
        found = troubles(self.report.agents)
        kinds = Counter(each.kind for each in found)
        harmed = {each.subject.agent.agent for each in found if each.kind == "harm"}
        parts = [
            (len(harmed), "agent", "does its job worse", "do their job worse"),
            (kinds["experiment"], "experiment", "failed", "failed"),
            (kinds["worse"], "change", "made things worse", "made things worse"),
            (kinds["fault"], "problem", "needs fixing", "need fixing"),
        ]
        said = [f"{display.plural(n, noun)} {one if n == 1 else many}" for n, noun, one, many in parts if n]
        return display.names(said) if said else ""

    @cached_property
    def _places(self) -> dict[str, int]:
        return {agent.agent: place for place, agent in enumerate(self.report.agents, 1)}

    @cached_property
    def _tally(self) -> Counter[CohortState | Literal["unjudged"]]:
        cohorts = map(foremost, self.report.agents)
        return Counter("unjudged" if _lacks_tool_list(each) else each.state for each in cohorts)

    @property
    def title(self) -> str:
        report = self.report
        title = f"Tool report for {one_line(report.team)}" if report.team else "Tool report"
        if report.week:
            title += f", week of {day(report.week)}"
        return f"{title} (generated traffic)" if report.generated else title

    @property
    def headline(self) -> str:
        """What went wrong comes before any advice."""
        return self._wrong or self._advised

    @property
    def _advised(self) -> str:
        agents = len(self.report.agents)
        if not agents:
            return "No traffic in this period"
        if not self.todo:
            undecided = self._tally["unknown"] + self._tally["unjudged"] == agents
            return "No verdict yet" if undecided else "No tool setup to change this week"
        changing = self._tally["change"]
        who = f"{changing:,} of {agents:,} agents" if agents > 1 else "This agent"
        return f"{who} should change {'its' if changing == 1 else 'their'} tool setup"

    @property
    def other_agents(self) -> str:
        """The rest of the fleet, in a sentence."""
        tally = self._tally
        groups = [
            (tally["keep"], "needs no change of setup", "need no change of setup"),
            (tally["unjudged"], "cannot be judged without its tool list", "cannot be judged without their tool lists"),
            (tally["shared"], "shares another's settings", "share another's settings"),
            (tally["held"], "has advice on hold", "have advice on hold"),
            (tally["stopped"], "has stopped", "have stopped"),
            (tally["unknown"], "has no verdict yet", "have no verdict yet"),
        ]
        parts = [(n, one if n == 1 else many) for n, one, many in groups if n]
        said = [f"{f'{n:,}' if at else display.plural(n, 'agent')} {words}" for at, (n, words) in enumerate(parts)]
        sentences = [f"{display.names(said)}."] if said else []
        if self._wrong and self.todo:
            sentences.insert(0, f"{self._advised}.")
        return " ".join(sentences)

    @property
    def period(self) -> str:
        report = self.report
        if not report.agents:
            return f"Analysed on {day(report.analyzed_at)}"
        began = min(agent.first_seen for agent in report.agents)
        ended = max(agent.last_seen for agent in report.agents)
        first, last = day(began), day(ended)
        sessions = display.plural(sum(agent.sessions for agent in report.agents), "session")
        if first == last:
            return f"Based on {sessions} on {first}"
        return f"Based on {sessions} from {day_and_month(began) if began.year == ended.year else first} to {last}"


def _lacks_tool_list(cohort: CohortResult) -> bool:
    """The cohort keeps its setup only because no other could be priced."""
    return cohort.state == "keep" and [each.code for each in cohort.verdict.reasons[:1]] == ["catalog_unknown"]
