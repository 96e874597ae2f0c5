"""An agent's verdict in the report's terms: a state, an action, and the pins that move."""

from datetime import timedelta
from typing import Literal, NamedTuple

from toolpin.views.report.dates import day
from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.configs import pinned
from toolpin_analysis.configs.pinned import Pinned
from toolpin_analysis.display import names, plural
from toolpin_analysis.findings import URGENT
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.result import AgentResult, Finding, ServerUse, SetupFigures

State = Literal["change", "held", "stopped", "keep", "shared", "unknown"]
STATE_WORDS: dict[State, str] = {
    "change": "Should change",
    "held": "On hold",
    "stopped": "Stopped",
    "keep": "Keep as is",
    "shared": "Shares settings",
    "unknown": "No verdict yet",
}
STRATEGY_WORDS: dict[Strategy, str] = {"search": "tool search", "load_all": "load all tools", "unknown": "unknown"}
MOST_SERVERS = 20
FIGURE_COLUMNS = (
    ("first_prompt_tokens", "First prompt, tokens", display.tokens),
    ("definition_tokens", "Definitions in context, tokens", display.tokens),
    ("cost_usd", "Cost per session", display.usd),
    ("searches", "Searches per session", display.count),
    ("search_seconds", "Search time per session", display.seconds),
)


class Cohort(NamedTuple):
    name: str | None  # None for an agent's only one
    result: AgentResult


class PinPlan(NamedTuple):
    """How the pins in use become the advised ones, in units that the host can pin."""

    add: Pinned
    drop: Pinned
    keep: Pinned


class Option(NamedTuple):
    """One row of the strategies side by side."""

    label: str
    figures: SetupFigures
    now: bool = False
    advised: bool = False

    @property
    def title(self) -> str:
        role = "Now" if self.now else "Advised" if self.advised else None
        return f"{role}: {self.label}" if role else self.label.capitalize()


def state(agent: AgentResult) -> State:
    verdict = agent.verdict
    if verdict.change:
        return "held" if verdict.hold else "stopped" if agent.stopped else "change"
    if agent.verdict.nothing_to_pin:
        return "keep"
    return "shared" if follows(agent) else "unknown" if verdict.strategy == "unknown" else "keep"


def follows(agent: AgentResult) -> str | None:
    """The agent whose advice is this one's too, because they share their settings."""
    return agent.shared.advised if agent.shared and agent.shared.advised != agent.agent else None


def overall_state(agent: AgentResult) -> State:
    """A change that is advised for any cohort counts for the agent."""
    states = [state(cohort.result) for cohort in cohorts(agent)]
    return next((each for each in STATE_WORDS if each in states and each in ("change", "held", "stopped")), states[0])


def why_waiting(agent: AgentResult) -> str:
    """Empty for an agent that runs and is not on hold."""
    if hold := agent.verdict.hold:
        return f"On hold until {day(hold.until)}" + (f": {hold.reason}" if hold.reason else ".")
    return f"It has had no traffic since {day(agent.last_seen)}." * agent.stopped


def other_cohorts(agent: AgentResult) -> str:
    others = agent.cohorts[1:]
    changing = sum(state(cohort) == "change" for cohort in others)
    return plural(len(others), "more cohort") + f", {changing} to change" * bool(changing)


def badge(agent: AgentResult) -> str:
    if state(agent) == "change":
        return change_words(agent)
    return "Nothing to pin" if state(agent) == "keep" and agent.verdict.nothing_to_pin else STATE_WORDS[state(agent)]


def change_words(agent: AgentResult) -> str:
    """Empty where no change is advised."""
    verdict = agent.verdict
    if not verdict.change:
        return ""
    if verdict.strategy == "load_all":
        return "Load all tools"
    if verdict.current_strategy != "search":
        return "Turn on search"
    return "Use namespaces" if verdict.namespaces else "Change pins"


def cohorts(agent: AgentResult) -> list[Cohort]:
    """The lead first."""
    if len(agent.cohorts) < 2:
        return [Cohort(None, agent)]
    return [Cohort(cohort_name(each.model, each.environment), each) for each in agent.cohorts]


def pin_plan(agent: AgentResult) -> PinPlan | None:
    """None unless the verdict is search: otherwise no pin is to be applied."""
    if agent.verdict.strategy != "search":
        return None
    wanted, current = pinned.advised(agent), pinned.in_use(agent)
    return PinPlan(add=wanted - current, drop=current - wanted, keep=wanted - (wanted - current))


def best_pins(agent: AgentResult) -> list[str]:
    return pinned.best(agent).labels or agent.verdict.pins


def pins_title(agent: AgentResult) -> str:
    titles = {"unknown": "Best pins so far", "load_all": "Best pins, if search were on"}
    return titles.get(agent.verdict.strategy, "Pins" if agent.verdict.change else "Best pins (no change advised)")


def action(agent: AgentResult, brief: bool = False) -> str:
    """What to do, as an instruction. The brief one counts the pins where the other names them."""
    if state(agent) == "shared":
        return f"See {follows(agent)}, whose settings it shares"
    if not agent.verdict.change:
        keep = {"search": "Keep tool search as it is", "load_all": "Keep loading every tool"}
        return (
            "Nothing to pin"
            if agent.verdict.nothing_to_pin
            else keep.get(agent.verdict.strategy, STATE_WORDS["unknown"])
        )
    plan = pin_plan(agent)
    if plan is None:
        return "Turn tool search off and load every tool"
    moves = [
        f"{verb} {some.counted('tool', 'server') if brief else _listed(some)}"
        for verb, some in (("pin", plan.add), ("unpin", plan.drop))
        if some
    ]
    if agent.verdict.current_strategy != "search":
        turn_on = "Turn on tool search" + " with namespaces" * bool(agent.verdict.namespaces)
        return f"{turn_on} and {moves[0]}" if moves else f"{turn_on}, with no pins"
    moves = ["put deferred functions in namespaces"] * bool(agent.verdict.namespaces) + moves
    text = (" and " if brief else "; ").join(moves) or "change the pins"
    return text[0].upper() + text[1:]


def _listed(some: Pinned) -> str:
    servers = f"the server{'s' * (len(some.servers) > 1)} {names(some.servers, limit=5)}"
    if not some.tools:
        return servers
    return names(some.tools, limit=5) + (f", and {servers}" if some.servers else "")


def setup_words(agent: AgentResult, strategy: Strategy, pins: list[str]) -> str:
    """Any setup that the agent has had. A server counts as one where all that the agent has of it is pinned."""
    if strategy != "search":
        return STRATEGY_WORDS[strategy]
    grouped = [tool for tool in agent.tools if tool.pin_unit == "server" and tool.server]
    split = {tool.server for tool in grouped if tool.in_catalog and tool.name not in pins}
    whole = {tool.name: str(tool.server) for tool in grouped if tool.name in pins and tool.server not in split}
    return Pinned(tuple(name for name in pins if name not in whole), tuple(set(whole.values()))).as_setup


def current_setup(agent: AgentResult) -> str:
    strategy = agent.verdict.current_strategy
    return pinned.in_use(agent).as_setup if strategy == "search" else STRATEGY_WORDS[strategy]


def options(agent: AgentResult) -> list[Option]:
    verdict, strategies = agent.verdict, agent.strategies
    switch = verdict.strategy if verdict.change and not verdict.namespaces else None
    by_tool = switch == "search" and verdict.servers is None
    rows = [
        Option(current_setup(agent), strategies.current, now=True),
        Option("load all tools", strategies.load_all, advised=switch == "load_all"),
        Option("search with no pins", strategies.search, advised=by_tool and not verdict.pins),
    ]
    if state(agent) == "shared":  # its pins are the other agent's, and its other figures are not for those
        return _without_repeats(rows)
    if verdict.pins and strategies.pinned != strategies.servers:
        label = Pinned(tuple(verdict.pins)).as_setup
        if verdict.servers is not None:
            label += ", each on its own"
        rows.append(Option(label, strategies.pinned, advised=by_tool))
    if strategies.servers is not None:
        rows.append(Option(pinned.best(agent).as_setup, strategies.servers, advised=switch == "search"))
    if strategies.namespaces is not None:
        label = f"{pinned.best(agent).as_setup}, and namespaces"
        rows.append(Option(label, strategies.namespaces, advised=bool(verdict.namespaces)))
    return _without_repeats(rows)


def _without_repeats(rows: list[Option]) -> list[Option]:
    kept: list[Option] = []
    for row in sorted(rows, key=lambda row: (not row.now, not row.advised)):
        if row.advised or all((row.label, row.figures) != (other.label, other.figures) for other in kept):
            kept.append(row)
    return kept


def known_columns(setups: list[SetupFigures]) -> list[tuple[str, str, display.Unit]]:
    return [column for column in FIGURE_COLUMNS if any(getattr(setup, column[0]) for setup in setups)]


def has_curve(agent: AgentResult) -> bool:
    """Pins move the wait, and both axes are known."""
    search, waits = agent.strategies.search, {point.search_seconds for point in agent.curve}
    return len(waits) > 1 and search.search_seconds is not None and search.definition_tokens is not None


def advised_figures(agent: AgentResult) -> SetupFigures | None:
    return next((option.figures for option in options(agent) if option.advised), None)


def catalog_size(agent: AgentResult) -> int:
    return sum(tool.in_catalog for tool in agent.tools)


def loaded_tools(server: ServerUse) -> str:
    return (
        display.UNKNOWN if server.loaded_tools is None else f"{server.loaded_tools:,} of {display.count(server.tools)}"
    )


def server_use(server: ServerUse) -> str:
    return names(server.most_used, limit=3) if server.calls else "never called"


def description(agent: AgentResult) -> str:
    tools = f"{plural(catalog_size(agent), 'tool')} in recent sessions" if catalog_size(agent) else None
    said = (agent.team, agent.model, tools, plural(agent.sessions, "session"), plural(agent.requests, "request"))
    return " · ".join(filter(None, said))


def guidance(agent: AgentResult) -> str:
    reasons = agent.guidance.reasons
    said = " ".join(reason.text for reason in reasons)
    if any(reason.code == "catalog_unknown" for reason in reasons):
        return f"Vendor guidance: {said}"
    return f"Vendors suggest {'tool search' if agent.guidance.strategy == 'search' else 'loading every tool'}. {said}"


def is_over(agent: AgentResult, finding: Finding) -> bool:
    """It has not shown in the last week of the agent's traffic."""
    last_seen = finding.evidence.get("last_seen")
    return isinstance(last_seen, str) and last_seen < f"{agent.last_seen - timedelta(days=7):%Y-%m-%d}"


def is_pressing(agent: AgentResult, finding: Finding) -> bool:
    return finding.code in URGENT and not is_over(agent, finding)
