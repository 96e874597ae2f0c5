"""Which sessions show the setup that an agent has now, where experiments have changed some of them."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags, Ints
from toolpin_analysis.model.policy import ExperimentDesign

_RECENT_SECONDS = 6 * 3600
_RECENT_SESSIONS = 15


def recent_sessions(evidence: Evidence, usable: Flags, designs: list[ExperimentDesign]) -> Ints:
    """The latest of `own_sessions`, newest first."""
    return _latest(evidence, own_sessions(evidence, usable, designs))


def own_sessions(evidence: Evidence, usable: Flags, designs: list[ExperimentDesign]) -> Flags:
    """The `usable` sessions that show the agent's own setup. A treatment is only on trial, whatever its share."""
    sessions = evidence.sessions
    started = [each for each in designs if each.agent == evidence.agent and each.events]
    started = [each for each in started if (sessions.experiment == each.name).any()]
    # A team's own flag that has reached every session is no trial any more, though its label may stay.
    lately = _latest(evidence, usable)
    controlled = {*sessions.experiment[lately][sessions.arm[lately] == "control"].tolist()} - {None}
    own = usable.copy()
    for name in controlled | {each.name for each in started}:
        own &= (sessions.experiment != name) | (sessions.arm != "treatment")
    return next((chosen for chosen in (*_since_endings(evidence, usable, own, started), own) if chosen.any()), usable)


def _since_endings(evidence: Evidence, usable: Flags, own: Flags, started: list[ExperimentDesign]) -> Iterator[Flags]:
    """The latest first. A promotion or a stop changes the setup at once, so older sessions must not outvote it."""
    sessions = evidence.sessions
    endings = [(event, each) for each in started for event in each.events if event.state != "running"]
    for ending, design in sorted(endings, key=lambda each: each[0].time, reverse=True):
        since, labelled = own & (sessions.began >= ending.time.timestamp()), sessions.experiment == design.name
        # After a promotion, a session that has an arm comes from an exporter that has not heard of it yet.
        yield since & ~labelled if any(event.state == "promoted" for event in design.events) else since
        if ending.state == "promoted":
            yield usable & labelled & (sessions.arm == "treatment")


def _latest(evidence: Evidence, chosen: Flags) -> Ints:
    newest_first = np.flatnonzero(chosen)[::-1]
    began = evidence.sessions.began[newest_first]
    return newest_first[: max(int((began >= began.max(initial=0) - _RECENT_SECONDS).sum()), _RECENT_SESSIONS)]
