"""Which sessions show the setup that an agent has now, where experiments have changed some of them."""

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags, Ints
from toolpin_analysis.model.policy import ExperimentDesign

_RECENT_SECONDS = 6 * 3600
_RECENT_SESSIONS = 15


def recent_sessions(evidence: Evidence, usable: Flags, designs: list[ExperimentDesign]) -> Ints:
    """The latest of `own_sessions`, newest first."""
    return _latest(evidence, own_sessions(evidence, usable, designs))


def own_sessions(evidence: Evidence, usable: Flags, designs: list[ExperimentDesign]) -> Flags:
    """Those of `usable` that show it. A treatment is on trial at any share, so it is not the agent's setup."""
    sessions = evidence.sessions
    started = [each for each in designs if each.agent == evidence.agent and each.events]
    started = [each for each in started if (sessions.experiment == each.name).any()]
    # A team's own flag that has reached every session is no trial any more, though its label may stay.
    lately = _latest(evidence, usable)
    controlled = {*sessions.experiment[lately][sessions.arm[lately] == "control"].tolist()} - {None}
    own = usable.copy()
    for name in controlled | {each.name for each in started}:
        own &= (sessions.experiment != name) | (sessions.arm != "treatment")
    # A promotion or a stop changes the setup at once, so older sessions must not outvote those since.
    endings = [event.time.timestamp() for each in started for event in each.events if event.state != "running"]
    since_endings = (own & (sessions.began >= ending) for ending in sorted(endings, reverse=True))
    return next((chosen for chosen in (*since_endings, own) if chosen.any()), usable)


def _latest(evidence: Evidence, chosen: Flags) -> Ints:
    newest_first = np.flatnonzero(chosen)[::-1]
    began = evidence.sessions.began[newest_first]
    return newest_first[: max(int((began >= began.max(initial=0) - _RECENT_SECONDS).sum()), _RECENT_SESSIONS)]
