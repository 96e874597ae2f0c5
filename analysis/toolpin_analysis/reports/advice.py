"""An agent's verdict in the report's terms: a state, an action, and the pins that move."""

from datetime import timedelta
from typing import Literal, NamedTuple

from toolpin_analysis.configs import pinned
from toolpin_analysis.configs.pinned import Pinned
from toolpin_analysis.display import names, plural
from toolpin_analysis.evidence import Strategy
from toolpin_analysis.findings import URGENT
from toolpin_analysis.result import AgentResult, Finding, SetupFigures

State = Literal["change", "held", "keep", "unknown"]
STRATEGY_WORDS: dict[Strategy, str] = {"search": "tool search", "load_all": "load all tools", "unknown": "unknown"}


class PinPlan(NamedTuple):
    """How the pins in use become the advised ones, in units that the host can pin."""

    add: Pinned
    drop: Pinned
    keep: Pinned


class Option(NamedTuple):
    """One row of the strategies side by side."""

    label: str
    outlook: SetupFigures
    now: bool = False
    advised: bool = False


def state(agent: AgentResult) -> State:
    verdict = agent.verdict
    if verdict.change:
        return "held" if verdict.hold else "change"
    return "unknown" if verdict.strategy == "unknown" else "keep"


def badge(agent: AgentResult) -> str:
    verdict = agent.verdict
    if state(agent) != "change":
        return {"held": "On hold", "keep": "Keep as is", "unknown": "No verdict yet"}[state(agent)]
    if verdict.strategy == "load_all":
        return "Load all tools"
    return "Change pins" if verdict.current_strategy == "search" else "Switch to search"


def pin_plan(agent: AgentResult) -> PinPlan | None:
    """None unless the verdict is search: otherwise no pin is to be applied."""
    if agent.verdict.strategy != "search":
        return None
    wanted, current = pinned.advised(agent), pinned.in_use(agent)
    return PinPlan(add=wanted - current, drop=current - wanted, keep=wanted - (wanted - current))


def action(agent: AgentResult, brief: bool = False) -> str:
    """What to do, as an instruction. The brief one counts the pins where the other names them."""
    if not agent.verdict.change:
        return badge(agent)
    plan = pin_plan(agent)
    if plan is None:
        return "Turn tool search off and load every tool"
    moves = [
        f"{verb} {some.counted('tool', 'server') if brief else _listed(some)}"
        for verb, some in (("pin", plan.add), ("unpin", plan.drop))
        if some
    ]
    if agent.verdict.current_strategy != "search":
        return f"Switch to tool search and {moves[0]}" if moves else "Switch to tool search, with no pins"
    text = (" and " if brief else "; ").join(moves) or "change the pins"
    return text[0].upper() + text[1:]


def _listed(some: Pinned) -> str:
    servers = f"the server{'s' * (len(some.servers) > 1)} {names(some.servers, limit=5)}"
    if not some.tools:
        return servers
    return names(some.tools, limit=5) + (f", and {servers}" if some.servers else "")


def setup_words(strategy: Strategy, pins: list[str]) -> str:
    return Pinned(tuple(pins)).as_setup if strategy == "search" else STRATEGY_WORDS[strategy]


def current_setup(agent: AgentResult) -> str:
    strategy = agent.verdict.current_strategy
    return pinned.in_use(agent).as_setup if strategy == "search" else STRATEGY_WORDS[strategy]


def options(agent: AgentResult) -> list[Option]:
    verdict, outlooks = agent.verdict, agent.strategies
    switch = verdict.strategy if verdict.change else None
    by_tool = switch == "search" and verdict.servers is None
    rows = [
        Option(current_setup(agent), outlooks.current, now=True),
        Option("load all tools", outlooks.load_all, advised=switch == "load_all"),
        Option("search with no pins", outlooks.search, advised=by_tool and not verdict.pins),
    ]
    if verdict.pins and outlooks.pinned != outlooks.servers:
        label = setup_words("search", verdict.pins)
        if verdict.servers is not None:
            label += ", if single tools could be pinned"
        rows.append(Option(label, outlooks.pinned, advised=by_tool))
    if outlooks.servers is not None:
        rows.append(Option(pinned.best(agent).as_setup, outlooks.servers, advised=switch == "search"))
    return _without_repeats(rows)


def _without_repeats(rows: list[Option]) -> list[Option]:
    kept: list[Option] = []
    for row in sorted(rows, key=lambda row: (not row.now, not row.advised)):
        if row.advised or all((row.label, row.outlook) != (other.label, other.outlook) for other in kept):
            kept.append(row)
    return kept


def advised_outlook(agent: AgentResult) -> SetupFigures | None:
    return next((option.outlook for option in options(agent) if option.advised), None)


def catalog_size(agent: AgentResult) -> int:
    return sum(tool.in_catalog for tool in agent.tools)


def description(agent: AgentResult) -> str:
    tools = plural(catalog_size(agent), "tool") if catalog_size(agent) else None
    said = (agent.team, agent.model, tools, plural(agent.sessions, "session"), plural(agent.requests, "request"))
    return " · ".join(filter(None, said))


def guidance(agent: AgentResult) -> str:
    said = [f"Vendor guidance: {STRATEGY_WORDS[agent.guidance.strategy]}."]
    said += [reason.text for reason in agent.guidance.reasons]
    return " ".join(said)


def is_over(agent: AgentResult, finding: Finding) -> bool:
    """It has not shown in the last week of the agent's traffic."""
    last_seen = finding.evidence.get("last_seen")
    return isinstance(last_seen, str) and last_seen < f"{agent.last_seen - timedelta(days=7):%Y-%m-%d}"


def is_pressing(agent: AgentResult, finding: Finding) -> bool:
    return finding.code in URGENT and not is_over(agent, finding)
