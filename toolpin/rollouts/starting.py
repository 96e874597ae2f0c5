"""From a request to a new experiment, or to the reason why there can be none."""

import re
from datetime import datetime, timedelta
from itertools import count

from toolpin.rollouts.rollout import Rollout, StartRequest
from toolpin.rollouts.treatments import Setup, control_of, has_advice, treatment_of, unseen_treatment
from toolpin_analysis.cohorts import Key, choose_cohort, cohort_key, key_of
from toolpin_analysis.model.comparison import Event
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_collector.errors import UserError

MOST_PINS = 200
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_RETIRED = timedelta(days=7)  # without a request, while the agent went on


def check_share(share: float) -> None:
    if not 0 < share < 1:
        raise UserError(f"The share is {share:g}: give one between 0 and 1, such as 0.1 for a tenth.")


def check_request(request: StartRequest) -> None:
    """What can be refused without an analysis."""
    if not request.agent:
        raise UserError("Name the agent whose experiment it is.")
    check_share(request.share)
    if request.name is not None and not _NAME.fullmatch(request.name):
        raise UserError("Write the experiment's name in up to 64 letters, digits, dots, dashes and underscores.")
    if request.pins and request.strategy == "load_all":
        raise UserError("load_all loads every tool, so it takes no pins.")
    if len(request.pins or ()) > MOST_PINS:
        raise UserError(f"An experiment takes at most {MOST_PINS} pins.")


def new_rollout(request: StartRequest, found: AgentResult | None, earlier: list[Rollout], now: datetime) -> Rollout:
    """`found` is the agent's latest result, if it has traffic, and `earlier` are its stored experiments."""
    cohort = _chosen_cohort(request, found) if found else None
    if cohort:
        model, environment = cohort.model, cohort.environment
    elif request.environment and not request.model:
        raise UserError(f"There is no traffic from {request.agent}, so name the cohort's model too.")
    else:
        model, environment = request.model or None, request.environment or None
    key, every_cohort = cohort_key(model, environment), not (cohort or model)
    for live in earlier:
        if live.state != "stopped" and (every_cohort or live.covers(key)):
            raise UserError(_in_the_way(live))
    if cohort:
        treatment = treatment_of(cohort, request.strategy, request.pins)
    else:
        treatment = unseen_treatment(request.agent, model, request.strategy, request.pins)
    taken = {each.name for each in earlier} | {each.name for each in (found.experiments if found else [])}
    if request.name in taken:
        raise UserError(f"{request.agent} has had an experiment named {request.name}: choose another name.")
    return Rollout(
        agent=request.agent,
        name=request.name or _free_name(treatment, now, taken),
        model=model,
        environment=environment,
        every_cohort=every_cohort,
        other_cohorts=[each for each in cohorts_in_use(found) if each != key] if found else [],
        state="running",
        share=request.share,
        control=control_of(cohort) if cohort else None,
        treatment=treatment,
        events=[Event(time=now, state="running", share=request.share)],
    )


def cohorts_in_use(agent: AgentResult) -> list[Key]:
    return [key_of(each) for each in agent.cohorts if _in_use(each, agent)]


def _in_use(cohort: CohortResult, agent: AgentResult) -> bool:
    return agent.last_seen - cohort.last_seen < _RETIRED


def _chosen_cohort(request: StartRequest, agent: AgentResult) -> CohortResult:
    """The first cohort that fits the request. If the advice is to be tried, one with sure advice is preferred."""
    cohorts = agent.cohorts
    if request.strategy is None and request.pins is None:
        cohorts = sorted(
            cohorts, key=lambda each: (not (has_advice(each) and _in_use(each, agent)), not each.verdict.change)
        )
    keys = [key_of(each) for each in cohorts]
    return cohorts[choose_cohort(keys, agent.agent, request.model, request.environment)]


def _in_the_way(live: Rollout) -> str:
    remedy = "stop it first, or raise its share with `toolpin experiment share`"
    if live.state == "promoted":
        remedy = "put its setup in the agent's own code, then stop it"
    return f"The experiment {live.name} of {live.agent} is {live.state} for {live.cohort_words}: {remedy}."


def _free_name(treatment: Setup, now: datetime, taken: set[str]) -> str:
    stem = f"{treatment.strategy.replace('_', '-')}-{now:%Y%m%d}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
