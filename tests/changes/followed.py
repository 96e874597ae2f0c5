"""An agent's changes from generated entries, with no store and no advice."""

import time

from tests.support.eventful import linked
from toolpin_analysis.comparison.changes.journal import account_of
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.changes.tracking import track
from toolpin_analysis.comparison.changes.words import in_words
from toolpin_analysis.model.changes import NEVER_SEEN
from toolpin_analysis.model.policy import Policy


def tracked(entries, journal=NEVER_SEEN):
    return track(Study(linked(entries), Policy()), journal, time.time())


def changes_in(journal):
    """The oldest first."""
    return [in_words(change) for change in account_of(journal, time.time()).changes[::-1]]


def changes_of(agent):
    return changes_in(tracked(agent.entries).journal)


def kinds_of(agent):
    return [change.kinds for change in changes_of(agent)]
