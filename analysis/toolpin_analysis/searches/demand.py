"""What a cohort asks of its tool list, in a form that any new list can be checked against."""

from collections import Counter, defaultdict

import numpy as np
from msgspec.structs import replace

from toolpin_analysis.model.check import Demand, UsedTool
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.searches.attempts import trace_attempts
from toolpin_analysis.searches.namespaces import opens_namespace

_PROBE_TOKENS = 1000


def demand_of(evidence: Evidence, forecast: Forecast, environment: str | None, weekly: float | None) -> Demand | None:
    """None where the log shows no tool list."""
    if forecast.plans.setup is None:
        return None
    setup, count, found = evidence.setups[forecast.plans.setup], len(evidence.tools), evidence.found
    attempts = trace_attempts(evidence, forecast.estimates.passes)
    worked = attempts.returned_sought & ~opens_namespace(evidence)
    queries: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for tool, query in zip(attempts.sought[worked], evidence.searches.query[worked], strict=True):
        if query:
            queries[tool][query] += 1
    calls, searches = (np.bincount(each, minlength=count) for each in (evidence.calls.tool, found.tool[found.needed]))
    returned = np.bincount(found.tool[found.new], minlength=count) / len(evidence.sessions)
    deferred = dict(zip(setup.tools.tolist(), setup.deferred.tolist(), strict=True))
    tools = [
        UsedTool(
            name=tool.name,
            server=tool.server,
            member=tool.member,
            definition=tool.definition,
            loaded=deferred[at] == 0,
            calls=int(calls[at]),
            searches=int(searches[at]),
            queries=dict(queries[at]),
            returned_share=float(returned[at]),
        )
        for at, tool in enumerate(evidence.tools)
        if at in deferred and tool.kind in ("function", "builtin")
    ]
    loaded_usd, found_usd = token_prices(forecast)
    return Demand(
        agent=evidence.agent,
        model=evidence.model,
        environment=environment,
        sessions=len(evidence.sessions),
        weekly_sessions=weekly,
        searches=setup.strategy == "search",
        names_stay_visible=evidence.profile.leaves_visible != "nothing",
        search_tools=[evidence.tools[at].name for at in setup.tools if evidence.tools[at].kind == "search"],
        tools=tools,
        usd_per_loaded_token=loaded_usd,
        usd_per_found_token=found_usd,
    )


def token_prices(forecast: Forecast) -> tuple[float | None, float | None]:
    """By replaying the sessions with longer definitions, so the cache and each session's length count as billed."""
    replay, sessions = forecast.replay, forecast.judged & forecast.priced
    if 2 * sessions.sum() <= forecast.judged.sum():
        return None, None
    loading, was = replay.loading(None), replay.run(None).cost
    loads = (loading.found > 0) & sessions[replay.loader.session]
    runs = replay.play(
        replace(loading, prefix=loading.prefix + _PROBE_TOKENS),
        replace(loading, found=loading.found + _PROBE_TOKENS * loads),
    )
    loaded, found = (float((run.cost - was)[sessions].sum()) / _PROBE_TOKENS for run in runs)
    return loaded / int(sessions.sum()), found / max(int(loads.sum()), 1)
