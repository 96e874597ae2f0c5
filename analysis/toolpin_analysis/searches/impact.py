"""What a new tool list would do to one cohort: the searches that lose their tool, the pins that go, and the bill."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from toolpin_analysis.estimate.definitions import definition_tokens
from toolpin_analysis.model.check import CostChange, Demand, Lost, UsedTool
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.platforms import model_of, tokenizers
from toolpin_analysis.searches.local_search import LocalSearch, document_of
from toolpin_collector.records import Definition

# Any edit moves a few borderline searches either way, so a tool is lost only from this share of its searches.
_LOST_FROM = 0.2
_SHOWN_QUERIES = 3
Definitions = Mapping[str, Definition | None]  # by name


class Impact(NamedTuple):
    lost: list[Lost]
    missing_pins: list[str]
    replayed: int
    cost: CostChange


def impact_on(demand: Demand, new: Definitions, old: Definitions | None) -> Impact | None:
    """None if the cohort does not use this list. With no `old`, `new` replaces all of its servers' tools."""
    in_list = {tool.name: key for tool in demand.tools if (key := _key_in(tool, new) or _key_in(tool, old or {}))}
    servers = {tool.server for tool in demand.tools if tool.name in in_list}
    own = [tool for tool in demand.tools if tool.server in servers and (tool.server or tool.definition)]
    # Unrelated lists share a few names, such as `search`.
    if not in_list or 2 * len(in_list) < min(len(own), len(old or new)):
        return None
    if old is None:
        in_list = {tool.name: tool.name for tool in own} | in_list
    before = {tool.name: (old or {}).get(in_list.get(tool.name, "")) or tool.definition for tool in demand.tools}
    after = {name: definition for name, definition in before.items() if name not in in_list}
    after |= {name: new[key] or before[name] for name, key in in_list.items() if key in new}
    known = {*in_list.values(), *(old or ())}
    after |= {key: definition for key, definition in new.items() if key not in known}
    lost, replayed = _replay(demand, before, after)
    pins = [tool.name for tool in demand.tools if demand.searches and tool.loaded and tool.name not in after]
    return Impact(lost, pins, replayed, _cost(demand, before, after))


def _key_in(tool: UsedTool, tools: Definitions) -> str | None:
    """A client adds the server's name to the one that the server lists."""
    short = tool.member or tool.name.rpartition("__")[2]
    return next(
        (key for key in (tool.name, f"{tool.server}/{short}", f"{tool.server}.{short}", short) if key in tools), None
    )


def _replay(demand: Demand, before: Definitions, after: Definitions) -> tuple[list[Lost], int]:
    loaded = {tool.name for tool in demand.tools if tool.loaded}
    # A tool keeps its place, so that ties fall the same way in both lists.
    names = [name for name in {**before, **after} if name not in loaded]
    earlier, later = (
        LocalSearch([document_of(name, tools[name]) for name in names if name in tools], tuple(demand.search_tools))
        for tools in (before, after)
    )
    edited = {name for name in after if name not in before or after[name] != before[name]}
    lost, replayed = [], 0
    for tool in demand.tools:
        queries = Counter(tool.queries)
        if tool.name not in after:
            if tool.calls:
                lost.append(Lost(tool.name, tool.searches, True, tool.calls, _shown(queries)))
        elif not tool.loaded and edited:
            missing, gained, found = _moved(tool.name, queries, earlier, later, edited)
            if missing and missing.total() - gained >= _LOST_FROM * found:
                lost.append(Lost(tool.name, missing.total(), False, tool.calls, _shown(missing)))
        replayed += queries.total()
    return lost, replayed


def _moved(
    tool: str, queries: Counter[str], earlier: LocalSearch, later: LocalSearch, edited: set[str]
) -> tuple[Counter[str], int, int]:
    """The queries that lose the tool, how many searches gain it, and how many found it before."""
    missing: Counter[str] = Counter()
    gained = found = 0
    for query, times in queries.items():
        was, now = earlier.names(query), later.names(query)
        found += times * (tool in was)
        gained += times * (tool in now and tool not in was)
        # Untouched tools can swap places when the weights of words shift, which no edit is to blame for.
        if tool in was and tool not in now and (tool in edited or edited & (set(now) - set(was))):
            missing[query] = times
    return missing, gained, found


def _shown(queries: Counter[str]) -> list[str]:
    return [query for query, _ in queries.most_common(_SHOWN_QUERIES)]


def _cost(demand: Demand, before: Definitions, after: Definitions) -> CostChange:
    session: Figure | None = None
    if demand.usd_per_loaded_token is not None and demand.usd_per_found_token is not None:
        session = _added_usd(demand, before, after, demand.usd_per_loaded_token, demand.usd_per_found_token)
    weekly = session.times(demand.weekly_sessions) if session and demand.weekly_sessions else None
    return CostChange(
        agent=demand.agent, model=demand.model, environment=demand.environment, session_usd=session, weekly_usd=weekly
    )


def _added_usd(demand: Demand, before: Definitions, after: Definitions, per_loaded: float, per_found: float) -> Figure:
    family, used = model_of(demand.model).tokenizer, {tool.name: tool for tool in demand.tools}
    shares = [tool.returned_share for tool in demand.tools if not tool.loaded]
    usual_share = sum(shares) / max(len(shares), 1)
    total = unsure = 0.0
    for name in {**before, **after}:
        was, now = before.get(name), after.get(name)
        if name in before and name in after and (was == now or was is None):
            continue
        tokens = definition_tokens(now, family) - definition_tokens(was, family)
        if used[name].loaded if name in used else not demand.searches:
            total += tokens * per_loaded
            continue
        usd = tokens * per_found * (used[name].returned_share if name in used else usual_share)
        # Nobody knows yet how often a search will return a new tool.
        total, unsure = total + usd, unsure + (0 if name in used else abs(usd))
        if demand.names_stay_visible:
            total += ((name in after) - (name in before)) * tokenizers.estimate_text(name, family) * per_loaded
    margin = abs(total) * tokenizers.relative_error(family) + unsure
    return Figure(total, total - margin, total + margin, "estimated")
