"""Counts alone for many agents that are too small for a verdict. Linking costs the same for one as for hundreds."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toolpin_analysis.cohorts import is_production, number_cohorts
from toolpin_analysis.counts.pace import Window, has_stopped
from toolpin_analysis.counts.tally import tally
from toolpin_analysis.counts.usage import UNTIMED, Described, usage_of
from toolpin_analysis.link import link
from toolpin_analysis.model.advice import Guidance, Hold, Reason, SetupFigures, Strategies, Verdict
from toolpin_analysis.model.evidence import Evidence, Flags, Strategy
from toolpin_analysis.model.policy import AgentPolicy, Policy
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.platforms import client_of
from toolpin_collector.rows import Outline, Traffic, id_hash

_IDS = ("id", "request_id", "session", "session_key", "previous", "trace", "span", "parent_span")
_NO_FIGURES = SetupFigures(None, None, None, None, None)
_COUNTS_ONLY = Reason(
    "counts_only",
    "In a fleet with this many small agents, they are only counted. Name this one with --agent for the rest.",
)


def counts_suffice(policy: Policy, outline: Outline) -> bool:
    """Coding clients need a full analysis to be advised together, and so does a refusal or an experiment."""
    coding = any(host and client_of(host).coding for host in outline.hosts)
    refused = any(error not in (None, "other") for error in outline.errors)
    too_small = outline.sessions < policy.for_agent(outline.agent).min_sessions
    return too_small and not (coding or refused or outline.has_experiment)


def count_crowd(crowd: Traffic, policy: Policy, windows: Mapping[str, Window]) -> Iterator[AgentResult]:
    """An agent with implausible values is left out, because those must be judged against its own traffic."""
    evidence = link(replace(crowd, rows=_kept_apart(crowd.rows)), policy.models)
    if evidence.set_aside:
        names = sorted(windows)
        for half in (names[::2], names[1::2]) if len(names) > 1 else ():
            rows = crowd.rows.filter(pc.is_in(crowd.rows["agent"], pa.array(half)))
            yield from count_crowd(replace(crowd, rows=rows), policy, {name: windows[name] for name in half})
        return
    _, cohort = number_cohorts(evidence)
    agents, agent = np.unique(evidence.sessions.task, return_inverse=True)
    for number, name in enumerate(agents.tolist()):
        own, settings = agent == number, policy.for_agent(name)
        cohorts = [_count(evidence, own & (cohort == each), settings, windows[name]) for each in set(cohort[own])]
        cohorts.sort(key=lambda c: (not is_production(c.environment), -c.requests, repr((c.model, c.environment))))
        whole = _count(evidence, own, settings, windows[name]) if len(cohorts) > 1 else cohorts[0]
        yield AgentResult(**whole.counts, cohorts=cohorts)


def _kept_apart(rows: pa.Table) -> pa.Table:
    """Ids are mixed with the agent's name, so that no session spans agents. The name rides in the label `task`."""
    names = rows["agent"].combine_chunks().dictionary_encode()
    salt = pa.array([id_hash(name) for name in names.dictionary.to_pylist()], pa.int64()).take(names.indices)
    changed = {name: pc.bit_wise_xor(rows[name], salt) for name in _IDS} | {"task": rows["agent"]}
    return pa.table([changed.get(name, rows[name]) for name in rows.column_names], schema=rows.schema)


def _count(evidence: Evidence, sessions: Flags, policy: AgentPolicy, window: Window) -> CohortResult:
    requests, table, counts = evidence.requests, evidence.sessions, tally(evidence, window.end, sessions)
    latest = np.flatnonzero(sessions)[-1]
    route = evidence.routes[requests.route[(requests.session == latest) & (requests.model == table.model[latest])][-1]]
    setups = [evidence.setups[index] for index in table.setup[sessions] if index >= 0]
    now = dict(zip(setups[-1].tools.tolist(), setups[-1].deferred.tolist(), strict=True)) if setups else {}
    strategy: Strategy = setups[-1].strategy if setups else "unknown"
    strategy = "load_all" if strategy == "unknown" and policy.loads_all else strategy
    tools = [
        Described(evidence.tools[index], None, None if strategy == "unknown" else share == 1, in_catalog=True)
        for index, share in now.items()
    ]
    usage = usage_of(table.task[latest], policy.team, counts, tools, UNTIMED)
    loaded = [use.name for use in usage.tools if use.deferred is False and use.pin_unit != "none"]
    lacking = policy.min_sessions - counts["sessions"]
    needed = f"{lacking} more {'session is' if lacking == 1 else 'sessions are'} needed ({counts['sessions']} so far)."
    until, today = policy.hold_until, datetime.fromtimestamp(window.end, UTC).date()
    return CohortResult(
        **usage.counts,
        host=route.host,
        provider=route.provider,
        api=route.api,
        model=route.model,
        environment=table.environment[latest],
        replayed_sessions=0,
        strategies=Strategies(*[_NO_FIGURES] * 4),
        guidance=Guidance("unknown", [_COUNTS_ONLY]),
        verdict=Verdict(
            strategy="unknown",
            change=False,
            pins=[],
            servers=None,
            reasons=[Reason("too_few_sessions", needed), _COUNTS_ONLY],
            summary=f"No verdict yet: {needed}",
            current_strategy=strategy,
            current_pins=loaded if strategy == "search" else [],
            current_servers=None,
            flips_at_usd_per_second=None,
            hold=Hold(until, policy.hold_reason) if until and today <= until else None,
        ),
        saving=None,
        weekly_saving=None,
        worth_alerting=False,
        curve=[],
        stopped=has_stopped(np.sort(counts.times), window),
    )
