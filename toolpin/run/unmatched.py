"""Settings that name something which is not there. Left unsaid, a misspelt name would drop a hold or a `must_pin`."""

from collections.abc import Callable, Collection, Iterable, Iterator
from difflib import get_close_matches

from toolpin.settings import Settings
from toolpin_analysis.display import names
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.platforms.models import without_context_suffix


def unmatched_agents(
    policy: Policy, shown: list[AgentResult], stored: Callable[[], Iterable[str]], whole: bool
) -> list[str]:
    """Notes for a result. `stored` gives every agent's names, and is called only if `shown` leaves a doubt.

    A note begins with the nearest agent, so that it reaches that agent's team. Unless the result is of the
    `whole` fleet, only notes on the agents shown are made.
    """
    places = {
        design.agent: f"The experiment {design.name} of {design.agent}"
        for design in policy.experiments
        if not design.events
    }
    places |= {name: f"[agents.{name}]" for name in policy.agents}
    present = _with_parents(name for agent in shown for name in (agent.agent, *agent.aliases))
    if not shown or places.keys() <= present:
        return []
    known, notes, strays = present | _with_parents(stored()), [], []
    for name in sorted(places.keys() - known):
        near = nearest(name, known)
        if near is None:
            strays.append(places[name])
        elif whole or near in present:
            notes.append(
                f"{near}: {places[name]} in the settings matches no agent, so it does nothing. Did you mean {near}?"
            )
    if strays and whole:
        notes.append(f"These settings match no agent, so they do nothing: {names(strays, 10)}.")
    return notes


def unmatched_tools(policy: Policy, shown: list[AgentResult]) -> Iterator[str]:
    """It names only near misses, since one `never_pin` can serve agents with different tools."""
    for agent in shown:
        if never := policy.for_agent(agent.agent).never_pin:
            offered = {name for tool in agent.tools for name in (tool.name, tool.server) if name}
            for name in never:
                if name not in offered and (near := nearest(name, offered, likeness=0.9)):
                    yield f"{agent.agent}: never_pin names {name}, which is not among its tools. Did you mean {near}?"


def unmatched_models(policy: Policy, stored: Callable[[], Collection[str]]) -> Iterator[str]:
    """`stored` gives every model's id as it was logged. A price goes by the name that `models` gives to an id."""
    if not (policy.prices or policy.models):
        return
    logged = set(stored())
    named = {policy.models.get(model, model) for model in logged}
    priced = named | set(map(without_context_suffix, named))
    for setting, keys, known in (("prices", policy.prices, priced), ("models", policy.models, logged)):
        for key in sorted(keys.keys() - known):
            hint = f" Did you mean {near}?" if (near := nearest(key, known)) else ""
            yield f'{setting}."{key}" in the settings matches no model in the traffic, so it does nothing.{hint}'


def unmatched_teams(settings: Settings) -> Iterator[str]:
    teams = {each.team for each in (settings, *settings.agents.values()) if each.team}
    for team in sorted(settings.team_report_to.keys() - teams):
        hint = f" Did you mean {near}?" if (near := nearest(team, teams)) else ""
        yield f"team_report_to.{team} in the settings matches no agent's team, so it gets no report.{hint}"


def nearest(name: str, known: Collection[str], likeness: float = 0.6) -> str | None:
    folded = {each.casefold(): each for each in sorted(known)}
    return next((folded[each] for each in get_close_matches(name.casefold(), folded, 1, likeness)), None)


def _with_parents(agents: Iterable[str]) -> set[str]:
    """A parent with no traffic of its own still gives its subagents their team."""
    return {name for agent in agents for name in (agent, agent.rpartition("/")[0]) if name}
