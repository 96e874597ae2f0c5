"""Reading traffic from before the window, for the agents whose changes need it and for no others.

That is so after a first import of old logs, after late logs or a pause, and while a change in thin traffic is open.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from msgspec import structs

from toolpin.run.journals import Journals
from toolpin.run.workers import Answer, Job, recommend_all, recommend_in_turn
from toolpin_analysis.comparison.changes.series import RETURN_SECONDS
from toolpin_analysis.comparison.changes.sides import LONGEST_SECONDS
from toolpin_analysis.model.changes import NEVER_SEEN, Examined, Journal
from toolpin_analysis.model.times import DAY
from toolpin_collector.store.arrivals import Arrivals
from toolpin_collector.store.reading import Reader

_LATE_SECONDS = DAY  # Exporters and collectors lag by less.


def remembering(
    journals: Journals, reader: Reader, job: Job, analyze: Callable[[], list[Answer]], keep: bool
) -> list[Answer]:
    """The answers of `analyze` on journals that have caught up. It can `keep` only those of the standing window."""
    with journals.lock:
        catch_up = CatchUp(journals, reader, job)
        catch_up.run()
        answers = analyze()
        if keep:
            catch_up.keep(answers)
            # A change that has just been found may want earlier sessions than the window holds.
            if catch_up.run():
                catch_up.keep(answers := analyze())
        return answers


class CatchUp:
    """It serves one analysis. `job` has the standing window, and the caller holds the journals' lock."""

    def __init__(self, journals: Journals, reader: Reader, job: Job) -> None:
        self._journals, self._reader, self._job = journals, reader, job
        self._follow_new_names()
        marks = {agent: journal.examined.imported for agent, journal in journals.all().items()}
        self._arrivals = {agent: each for agent, each in reader.arrivals(marks).items() if job.wants(agent)}

    def run(self) -> bool:
        """Whether it altered any agent's changes or savings."""
        before, start = self._journals.all(), self._job.window.since or 0
        wanted = {agent: _wanted(before.get(agent, NEVER_SEEN), each, start) for agent, each in self._arrivals.items()}
        due = {agent: since for agent, since in wanted.items() if since is not None}
        # Each reading passes over the whole store, so the agents are read in two groups and not one by one.
        far = {agent for agent, since in due.items() if since < start - LONGEST_SECONDS}
        for group in filter(None, (far, due.keys() - far)):
            self._read(group, min(due[agent] for agent in group))
        after = self._journals.all()
        return any(after.get(agent, NEVER_SEEN).facts != before.get(agent, NEVER_SEEN).facts for agent in due)

    def keep(self, answers: Iterable[Answer]) -> None:
        """What the analysis of the window made of the journals."""
        known = self._journals.all()
        kept = {}
        for answer in answers:
            if answer.journal and (arrivals := self._arrivals.get(answer.agent)):
                examined = known.get(answer.agent, NEVER_SEEN).examined
                since = examined.since if examined.imported == arrivals.imported else None
                kept[answer.agent] = structs.replace(answer.journal, examined=_examined(arrivals, since))
        self._journals.save(kept)
        self._arrivals |= {agent: _all_examined(self._arrivals[agent]) for agent in kept}

    def _read(self, agents: set[str], since: float) -> None:
        known = self._journals.all()
        job = replace(self._job, agent=None, journals=known, only_changes=True)
        traffic, rows = self._reader.traffic(since, among=agents), sum(self._arrivals[agent].rows for agent in agents)
        answers = (
            recommend_in_turn(traffic, job) if self._reader.lean else recommend_all(traffic, job, rows, len(agents))
        )
        found = {answer.agent: answer for answer in answers}
        journals = {}
        for agent in agents:
            answer = found.get(agent)
            if answer is None or answer.failure is None:
                journal = (answer and answer.journal) or known.get(agent, NEVER_SEEN)
                journals[agent] = structs.replace(journal, examined=_examined(self._arrivals[agent], since))
        self._journals.save(journals)
        self._arrivals |= {agent: _all_examined(self._arrivals[agent]) for agent in agents}

    def _follow_new_names(self) -> None:
        """A coding client's project can come to be known by another name."""
        stored, aliases = self._journals.all(), self._job.aliases
        projects = self._reader.projects().agents if aliases else {}
        for name in stored.keys() & {name for names in aliases.values() for name in names} - projects.keys():
            owners = [agent for agent, names in aliases.items() if name in names]
            if len(owners) == 1 and name not in self._reader.arrivals({}):
                self._journals.move([name], owners[0])


def _wanted(journal: Journal, arrivals: Arrivals, start: float) -> float | None:
    """The time from which the agent's traffic must be read. None if the window, which begins at `start`, is enough."""
    examined, new = journal.examined, arrivals.earliest_new
    if arrivals.first >= start:
        return None
    # Another collector's export can bring rows that were imported before the mark.
    if not examined.imported or arrivals.rows_by_mark > examined.rows:
        return 0
    if new is not None and new < min((journal.last or 0) - _LATE_SECONDS, start + 2 * RETURN_SECONDS):
        return max(new - 2 * LONGEST_SECONDS, 0)
    if journal.resume is None:
        return None if new is None else 0
    is_read = new is None and examined.since is not None and examined.since <= journal.resume
    return None if is_read or journal.resume >= start else max(journal.resume - RETURN_SECONDS, 0)


def _examined(arrivals: Arrivals, since: float | None) -> Examined:
    return Examined(arrivals.imported, arrivals.rows, since)


def _all_examined(arrivals: Arrivals) -> Arrivals:
    return arrivals._replace(rows_by_mark=arrivals.rows, earliest_new=None)
