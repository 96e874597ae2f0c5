"""What each server takes of the context, and what it is used for."""

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.counts.tally import Tally
from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.link.search_names import may_be_search
from toolpin_analysis.model.advice import Reason
from toolpin_analysis.model.evidence import Evidence, Floats
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.plans import Plans
from toolpin_analysis.model.usage import ServerUse, ToolCount

_MOST_USED = 3


def server_use(evidence: Evidence, sizes: Sizes, plans: Plans, counts: Tally) -> list[ServerUse]:
    """The servers that are offered now or were called, the largest in context first."""
    tools, deferred = evidence.tools, _deferred_now(evidence, plans)
    called = np.array([counts.of("calls", tool.name) for tool in tools], np.int64)
    members: dict[str, list[int]] = {}
    for index in np.flatnonzero(plans.offered | (called > 0)).tolist():
        if server := tools[index].server:
            own = members.setdefault(server, [])
            if tools[index].kind == "function":
                own.append(index)
    unlisted = plans.unlisted_servers
    uses = []
    for server, own in members.items():
        now = [index for index in own if not np.isnan(deferred[index])]
        listed = bool(now) and server not in unlisted
        busiest = sorted((index for index in own if called[index]), key=lambda index: -called[index])[:_MOST_USED]
        uses.append(
            ServerUse(
                name=server,
                tools=len(now) if listed else None,
                loaded_tools=int((deferred[now] == 0).sum()) if listed else None,
                definition_tokens=_tokens(sizes, now, np.zeros(len(now))) if listed else None,
                context_tokens=_tokens(sizes, now, deferred[now]) if listed else None,
                calls=counts.of("server calls", server),
                sessions=counts.of("server sessions", server),
                most_used=[tools[index].member or tools[index].name for index in busiest],
            )
        )
    return sorted(
        uses, key=lambda use: (-(use.context_tokens.value if use.context_tokens else 0), -use.calls, use.name)
    )


def count_tools(evidence: Evidence, plans: Plans) -> ToolCount:
    if plans.setup is None or plans.current is None:
        return ToolCount(None, None)
    setup = evidence.setups[plans.setup]
    kinds = np.array([evidence.tools[index].kind for index in setup.tools], dtype=np.object_)
    shares = setup.deferred[~np.isin(kinds, ("toolset", "namespace"))]
    deferred = round(shares.sum()) if plans.names_every_tool else None if plans.current.search else 0
    if setup.total is not None:
        hosted = plans.current.search and bool(evidence.searches.server_side.any())  # not in the client's count
        return ToolCount(None if deferred is None else setup.total - deferred + hosted, deferred)
    # A client that defines its own tools in its log defines every loaded one.
    defined = any(
        evidence.tools[t].kind == "builtin" and each for t, each in zip(setup.tools, setup.definitions, strict=True)
    )
    unnamed = not defined and (plans.hides_loaded_tools or (setup.partial and plans.names_every_tool))
    # Telemetry that lists every other tool leaves out a search tool that the provider runs.
    built_ins = (evidence.tools[index].name for index in setup.tools[kinds == "builtin"])
    lists_search = "search" in kinds or any(map(may_be_search, built_ins))
    hosted = defined and not setup.partial and plans.current.search and not lists_search
    return ToolCount(None if unnamed else len(shares) - round(shares.sum()) + hosted, deferred)


def idle_servers(evidence: Evidence, servers: list[ServerUse]) -> list[Reason]:
    idle = [each for each in servers if each.loaded_tools and not each.calls]
    if not idle:
        return []
    tokens = sum(each.context_tokens.value for each in idle if each.context_tokens)
    text = (
        f"Nothing called {display.names((each.name for each in idle), 6)} in "
        f"{display.plural(len(evidence.sessions), 'session')}. "
        f"{'It takes' if len(idle) == 1 else 'They take'} about {display.tokens(tokens)} tokens of every request."
    )
    return [Reason("idle_servers", text)]


def _deferred_now(evidence: Evidence, plans: Plans) -> Floats:
    deferred = np.full(len(evidence.tools), np.nan)
    if plans.setup is not None and plans.current is not None:
        setup = evidence.setups[plans.setup]
        deferred[setup.tools] = setup.deferred
    return deferred


def _tokens(sizes: Sizes, tools: list[int], deferred: Floats) -> Figure:
    share = 1 - deferred + deferred * sizes.visible[tools] / np.maximum(sizes.tokens[tools], 1)
    value, low, high = (float(each[tools] @ share) for each in (sizes.tokens, sizes.low, sizes.high))
    return Figure(round(value), round(low), round(high), sizes.basis(np.isin(np.arange(len(sizes.tokens)), tools)))
