"""What went wrong in some agents, the gravest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, get_args

from toolpin.views.subjects import Subject, subjects_of
from toolpin.views.words import changes
from toolpin_analysis.comparison.summary import grounds
from toolpin_analysis.findings.harm import CODES
from toolpin_analysis.findings.urgency import pressing_findings, worse_setups
from toolpin_analysis.model.comparison import STATUS_WORDS, Experiment
from toolpin_analysis.model.result import AgentResult

Kind = Literal["harm", "experiment", "worse", "fault"]
_WEEK = timedelta(days=7)
_FAILED = ("harmful", "invalid")


@dataclass(frozen=True)
class Trouble:
    kind: Kind
    subject: Subject
    text: str
    action: str


def troubles(agents: Sequence[AgentResult]) -> list[Trouble]:
    found = [each for agent in agents for each in _troubles(agent)]
    return sorted(found, key=lambda each: get_args(Kind).index(each.kind))


def recent_experiments(agent: AgentResult, failed: bool) -> Iterator[tuple[Subject, Experiment]]:
    """One whose arms differ in model belongs to several cohorts, and is listed under the first."""
    subjects = subjects_of(agent)
    for tried in agent.experiments:
        if (tried.status in _FAILED) == failed and _is_recent(agent, tried):
            yield next((each for each in subjects if tried in each.cohort.experiments), subjects[0]), tried


def _troubles(agent: AgentResult) -> Iterator[Trouble]:
    for cohort, finding in pressing_findings(agent):
        subject = Subject(agent, cohort, str(finding.evidence.get("change", "")))
        yield Trouble("harm" if finding.code in CODES else "fault", subject, finding.text, finding.action)
    for subject, tried in recent_experiments(agent, failed=True):
        text = f"The experiment {tried.name} is {STATUS_WORDS[tried.status]}. {grounds(tried)}"
        yield Trouble("experiment", subject, text, _about_stopping(tried))
    for cohort, change in worse_setups(agent):
        subject = Subject(agent, cohort, change.id)
        yield Trouble("worse", subject, changes.dated_summary(change), "Go back, unless something else changed too.")


def _about_stopping(tried: Experiment) -> str:
    if tried.state == "stopped":
        return "toolpin has stopped it." if any(each.automatic for each in tried.events) else "It has been stopped."
    return "Stop it on the agent's page." if tried.state else "Turn off its flag, if it is still on."


def _is_recent(agent: AgentResult, tried: Experiment) -> bool:
    """It is live, or had a session or changed its state in the last week of the agent's traffic."""
    times = [time for time in (tried.last_seen, *(event.time for event in tried.events)) if time]
    return tried.state in ("running", "promoted") or max(times, default=agent.last_seen) > agent.last_seen - _WEEK
