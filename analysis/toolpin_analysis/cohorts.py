"""An agent's sessions by model and environment. Advice is given for a cohort, because both change what search costs."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toolpin_analysis.display import plural
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.estimate.prices import OUTPUT, READ, UNCACHED, WRITE, Prices
from toolpin_analysis.estimate.search_rates import search_record
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, SetAside
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.model.times import DAY
from toolpin_collector.errors import UserError

MAX_COHORTS = 12
_PRODUCTION = re.compile(r"(prod|production|prd)([^a-z].*)?", re.IGNORECASE)
# A request may name an alias and its response the dated snapshot behind it.
_SNAPSHOT = re.compile(r"[-@]20\d\d-?\d\d-?\d\d$")
_SILENT_SECONDS = 7 * DAY  # without a request, while the agent went on
_LONGEST_PAUSE = 3 * DAY  # a weekend retires no model
_FEWEST_TO_GO_ON = 3  # sessions, so that a stray time retires none either

Key = tuple[str | None, str | None]


@dataclass(frozen=True)
class Cohort:
    environment: str | None
    sessions: Flags  # of the agent's
    evidence: Evidence
    retired: bool = False  # another model has taken its place

    @property
    def key(self) -> Key:
        return cohort_key(self.evidence.model, self.environment)


def cohort_key(model: str | None, environment: str | None) -> Key:
    return model and _SNAPSHOT.sub("", model), environment


class InCohort(Protocol):
    @property
    def model(self) -> str | None: ...

    @property
    def environment(self) -> str | None: ...


def key_of(owner: InCohort) -> Key:
    return cohort_key(owner.model, owner.environment)


def cohort_name(model: str | None, environment: str | None) -> str:
    return (model or "an unnamed model") + (f" in {environment}" if environment else "")


def which_cohort(model: str | None, environment: str | None) -> str:
    return f"This is for {cohort_name(model, environment)}. Choose another cohort with --model or --environment."


def split_cohorts(evidence: Evidence, policy: Policy) -> list[Cohort]:
    """At most MAX_COHORTS cohorts, starting with the lead."""
    return [
        Cohort(environment, sessions, evidence if sessions.all() else evidence.select(sessions), retired)
        for (_, environment), sessions, retired in _ranked(evidence, policy)
    ]


def left_out(evidence: Evidence, cohorts: list[Cohort]) -> list[SetAside]:
    rest = ~np.any([cohort.sessions for cohort in cohorts], axis=0)
    text = (
        f"Only {MAX_COHORTS} pairs of model and environment get advice, which leaves out "
        f"{plural(rest.sum(), 'session')}. Give unrelated traffic an agent name of its own."
    )
    return [SetAside("cohort_limit", int(rest[evidence.requests.session].sum()), text)] if rest.any() else []


def cohort_of(agent: AgentResult, model: str | None = None, environment: str | None = None) -> CohortResult:
    """The first that fits what was asked for: with neither, the lead."""
    keys = [key_of(each) for each in agent.cohorts]
    return agent.cohorts[choose_cohort(keys, agent.agent, model, environment)]


def search_records(cohorts: list[Cohort]) -> Fleet:
    return tuple(search_record(cohort.evidence) for cohort in cohorts if len(cohort.evidence.searches.request))


def fleet_for(cohort: Cohort, cohorts: list[Cohort], fleet: Fleet) -> Fleet:
    """Search that is tried in staging shows production what it would cost."""
    same_model = [other for other in cohorts if other is not cohort and other.key[0] == cohort.key[0]]
    return fleet + search_records(same_model)


def choose_cohort(keys: list[Key], agent: str, model: str | None, environment: str | None) -> int:
    """The place of the first cohort that fits what was asked for."""
    for place, key in enumerate(keys):
        if fits(key, model, environment):
            return place
    asked = " ".join(filter(None, [model and f"on {model}", environment and f"in {environment}"]))
    raise UserError(f"{agent} has no cohort {asked}. It has: {'; '.join(cohort_name(*key) for key in keys)}.")


def fits(key: Key, model: str | None, environment: str | None) -> bool:
    """None asks for any, and "" for a cohort that has none."""
    return all(asked in (None, own or "") for asked, own in zip(cohort_key(model, environment), key, strict=True))


def is_production(environment: str | None) -> bool:
    return bool(_PRODUCTION.fullmatch(environment or ""))


def number_cohorts(evidence: Evidence) -> tuple[list[Key], Ints]:
    """The cohorts' keys, and each session's index into them."""
    sessions, models = evidence.sessions, [cohort_key(model, None)[0] for model in (*evidence.models, None)]
    keys = list(zip(np.array(models)[sessions.model].tolist(), sessions.environment.tolist(), strict=True))
    numbers: dict[Key, int] = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return list(numbers), np.fromiter(map(numbers.get, keys), np.int64, len(keys))


def _ranked(evidence: Evidence, policy: Policy) -> list[tuple[Key, Flags, bool]]:
    """Production first, then the largest bill. One that is retired, silent or too small yields to one that is not."""
    sessions, (keys, cohort) = evidence.sessions, number_cohorts(evidence)
    numbers = {key: number for number, key in enumerate(keys)}
    if len(numbers) == 1:
        return [(key, cohort == 0, False) for key in numbers]
    size, bill = Counter(cohort.tolist()), np.bincount(cohort[evidence.requests.session], _bills(evidence, policy))
    last = np.zeros(len(numbers))
    np.maximum.at(last, cohort, sessions.last)
    lately = np.sort(sessions.last)[-min(policy.min_sessions, len(sessions))] - _SILENT_SECONDS

    retired = {key: _is_retired(evidence, keys, cohort, own, policy.min_sessions) for key, own in numbers.items()}

    def rank(key: Key) -> tuple[bool, bool, bool, bool, bool, bool, float, str]:
        own, production = numbers[key], is_production(key[1])
        small = size[own] < policy.min_sessions
        # Traffic with no label may be production too.
        elsewhere = not production and (key[1] is not None or small)
        silent = bool(last[own] < lately)
        return retired[key], elsewhere, small, silent, not production, key[0] is None, -bill[own], repr(key)

    return [(key, cohort == numbers[key], retired[key]) for key in sorted(numbers, key=rank)[:MAX_COHORTS]]


def _is_retired(evidence: Evidence, keys: list[Key], cohort: Ints, own: int, min_sessions: int) -> bool:
    """It fell silent, for longer than it used to pause, while its environment went on with other models."""
    sessions, is_own = evidence.sessions, cohort == own
    began = np.sort(sessions.began[is_own])
    last, later = sessions.last[is_own].max(), sessions.environment == keys[own][1]
    later &= sessions.began > last
    if later.sum() < _FEWEST_TO_GO_ON:
        return False
    # A model that is new and busy has plainly taken over, so one day's silence is enough.
    is_new = ~np.isin(cohort, cohort[sessions.began < np.median(began)])
    patience = DAY if (later & is_new).sum() >= min_sessions else _LONGEST_PAUSE
    silence = np.sort(sessions.began[later])[-_FEWEST_TO_GO_ON] - last
    return bool(silence > max(patience, 2 * np.diff(began).max(initial=0)))


def _bills(evidence: Evidence, policy: Policy) -> Floats:
    """Each request's rough cost, which is good enough to rank cohorts by."""
    requests = evidence.requests
    prices = Prices(evidence, policy)
    rates = prices.rates(requests.model, requests.prompt)[[UNCACHED, READ, WRITE, OUTPUT]]
    tokens = np.nan_to_num([requests.uncached, requests.cache_read, requests.cache_write, requests.output])
    bills: Floats = (rates * np.maximum(tokens, 1)).sum(axis=0)
    return bills
