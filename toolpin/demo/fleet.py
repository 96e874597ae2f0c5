"""The demo fleet: seven made-up agents that need different advice. All of its traffic is generated."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from heapq import merge
from random import Random
from typing import Any, NamedTuple

from toolpin.demo.models import GPT, HAIKU, OPUS
from toolpin.demo.outcomes import USUAL_SUCCESS, with_outcomes
from toolpin.demo.rewording import Rewording
from toolpin.demo.servers import catalog
from toolpin.demo.simulator import simulate
from toolpin.demo.toolset import Tool, with_search
from toolpin.demo.trials import Trial
from toolpin.demo.workload import Session, Task, Use, Workload, draw_sessions

TEAMS = {
    "support-assistant": "customer-care",
    "incident-responder": "platform",
    "invoice-processor": "finance",
    "code-reviewer": "platform",
    "data-analyst": "analytics",
    "sales-researcher": "sales",
    "onboarding-guide": "customer-care",
}


class AdviceTaken(NamedTuple):
    agent: str
    days_ago: float


ADVICE_TAKEN = AdviceTaken("data-analyst", 14)
_DAY = 86400
# Longer than nearly any session, so that the traffic stops before the stated end.
_LAST_START = timedelta(minutes=30)


@dataclass(frozen=True)
class DemoAgent:
    workload: Workload
    sessions: int
    tools: Callable[[float], list[Tool]]
    """The tools sent, given the days left until the end of the traffic."""
    trial: Trial | None = None
    rewording: Rewording | None = None
    graded: bool = False  # every session has an outcome, and not only those of an experiment


def fleet_exchanges(end: datetime, seed: int = 1, only: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """Four weeks of exchange-log entries up to `end`, in order of time. With `only`, those of these agents."""
    start = end - timedelta(weeks=4)
    agents = [agent for agent in demo_agents() if not only or agent.workload.agent in only]
    logs = [traffic_of(agent, start, end - _LAST_START, end, agent.sessions, seed) for agent in agents]
    return merge(*logs, key=lambda entry: entry["timestamp"])


def live_exchanges(now: datetime, seed: int) -> list[dict[str, Any]]:
    """Three fresh sessions of the same fleet, from the minutes before `now`."""
    agents = [each if each.trial and each.trial.goes_on else replace(each, trial=None) for each in demo_agents()]
    chosen = Random(seed).choices(agents, [agent.sessions for agent in agents], k=3)
    start, last_start = now - timedelta(minutes=4), now - timedelta(minutes=2)
    return [
        entry
        for index, agent in enumerate(chosen)
        for entry in traffic_of(agent, start, last_start, now, 1, seed * len(chosen) + index)
    ]


@cache
def demo_agents() -> list[DemoAgent]:
    return [_support(), _incidents(), _invoices(), _reviews(), _analyst(), _sales(), _onboarding()]


def traffic_of(
    agent: DemoAgent, start: datetime, last_start: datetime, end: datetime, count: int, seed: int
) -> list[dict[str, Any]]:
    sessions, trial = draw_sessions(agent.workload, start, last_start, count, seed), agent.trial
    arms = trial.arms(sessions, end.timestamp()) if trial else {}
    chances = {session.name: USUAL_SUCCESS for session in sessions if agent.graded}
    chances |= trial.chances(arms) if trial else {}
    if rewording := agent.rewording:
        hindered = {each.name for each in sessions if rewording.hinders(each, end.timestamp())}
        sessions = [rewording.without_the_tool(each) if each.name in hindered else each for each in sessions]
        chances |= dict.fromkeys(hindered, rewording.success)

    def tools(session: Session, _: float) -> list[Tool]:
        if trial and arms.get(session.name) == "treatment":
            return trial.tools
        return agent.tools((end.timestamp() - session.start) / _DAY)

    log = with_outcomes(simulate(agent.workload, sessions, tools).exchanges, sessions, chances)
    log = trial.marked(log, arms) if trial else log
    return [entry for entry in log if datetime.fromisoformat(entry["timestamp"]) < end]


def _task(weight: float, *uses: tuple[str, float] | tuple[str, float, float]) -> Task:
    return Task(weight, [Use(_named(name), *numbers) for name, *numbers in uses])


def _named(name: str) -> str:
    return f"mcp__{name.replace('.', '__')}" if "." in name else name


def _strays(tools: list[Tool], per_session: float) -> dict[str, float]:
    """A long tail, which reaches every third tool."""
    weights = {tool["name"]: 1 / (rank + 3) for rank, tool in enumerate(tools[1::3])}
    return {name: per_session * weight / sum(weights.values()) for name, weight in weights.items()}


def _only(tools: list[Tool], tasks: list[Task]) -> list[Tool]:
    return [tool for tool in tools if any(use.tool == tool["name"] for task in tasks for use in task.uses)]


def _support() -> DemoAgent:
    """Loads five servers to use a handful of tools: should turn search on, and its experiment proves that."""
    used = catalog("helpdesk", "crm", "billing", "shop", detail=5)
    rules = " ".join(
        f"In {region}, a {plan} customer may be refunded within {days} days of the charge; later, ask a supervisor."
        for region in ("Austria", "Brazil", "Canada", "Denmark", "France", "India", "Japan", "Kenya", "Mexico", "Spain")
        for plan, days in (("trial", 7), ("starter", 14), ("team", 30), ("business", 45), ("enterprise", 60))
    )
    tools = [
        {**tool, "description": f"{tool['description']} {rules}"} if tool["name"].endswith("create_refund") else tool
        for tool in used + catalog("marketing", detail=5)
    ]
    opening = ("helpdesk.get_ticket", 0.97), ("crm.get_customer", 0.85)
    reply = ("helpdesk.create_reply", 0.9)
    tasks = [
        _task(6, *opening, ("helpdesk.search_article", 0.9, 1.6), reply),
        _task(3, *opening, ("shop.get_order", 0.95), ("shop.get_shipment", 0.5), reply),
        _task(1, *opening, ("billing.get_invoice", 0.9), ("billing.create_refund", 0.4), reply),
    ]
    pins = [_named(name) for name, _ in (*opening, reply, ("helpdesk.search_article", 0), ("shop.get_order", 0))]
    trial = Trial("pin-five-tools", 24, 3, pins, with_search(tools, pins))
    return DemoAgent(Workload("support-assistant", tasks, strays=_strays(used, 0.15)), 360, lambda _: tools, trial)


def _incidents() -> DemoAgent:
    """Pins the tools that someone expected it to need: should change its pins. A rewording hides one from search."""
    tools = catalog("monitor", "cluster", "office", "repo", detail=4)
    opening = ("monitor.get_alert", 0.97), ("monitor.search_log", 0.85, 2.0)
    report = ("office.create_message", 0.9)
    tasks = [
        _task(5, *opening, ("cluster.list_pod", 0.9), report),
        _task(3, *opening, ("cluster.list_pod", 0.5), ("repo.list_commit", 0.9), report),
        _task(1, *opening, ("monitor.query_metric", 1.0, 9.0), report),
    ]
    workload = Workload(
        "incident-responder",
        tasks,
        model=OPUS,
        strays=_strays(tools, 0.2),
        streamed=True,
        search_delay=2.2,
        dead_ends={"page oncall engineer": 0.2, "toggle feature flag": 0.08},
    )
    pins = [_named(name) for name in ("monitor.get_alert", "monitor.get_dashboard", "cluster.update_node")]
    sent = with_search(tools, pins)
    description = "Enumerates scheduled workload units, with their phase."
    rewording = Rewording(_named("cluster.list_pod"), description, 10, "running containers", success=0.5)
    reworded = rewording.applied(sent)

    def as_deployed(days_left: float) -> list[Tool]:
        return sent if days_left > rewording.days else reworded

    return DemoAgent(workload, 180, as_deployed, rewording=rewording, graded=True)


def _invoices() -> DemoAgent:
    """Searches for nine small tools and needs nearly all of them every time: should go back to loading them."""
    names = "search_document get_invoice get_customer get_order search_payment get_subscription update_invoice"
    tasks = [_task(1, *((name, 0.95) for name in [*names.split(), "export_invoice", "create_message"]))]
    tools = _only(catalog("billing", "crm", "shop", "office", detail=0, prefixed=False), tasks)
    workload = Workload(
        "invoice-processor",
        tasks,
        model=HAIKU,
        caching="none",
        system_tokens=1200,
        result_tokens=250,
        follow_up_chance=0.0,
        parallel_chance=0.45,
        search_hits=2,
        miss_chance=0.05,
    )
    sent = with_search(tools, client_side=True)
    return DemoAgent(workload, 120, lambda _: sent)


def _reviews() -> DemoAgent:
    """Searches, with the right pins: should stay as it is. Its experiment with fewer pins does harm."""
    tools = catalog("repo", "monitor", "office", detail=4)
    uses = ("repo.get_pull_request", 1.0), ("repo.get_diff", 0.97), ("repo.get_file", 0.85, 2.2)
    tasks = [_task(1, *uses, ("repo.get_workflow", 0.6), ("repo.create_review", 0.95))]
    workload = Workload(
        "code-reviewer", tasks, strays=_strays(tools, 0.35), result_tokens=1400, follow_up_chance=0.0, streamed=True
    )
    sent = with_search(tools, [use.tool for use in tasks[0].uses])
    pins = [use.tool for use in tasks[0].uses[:2]]
    trial = Trial("fewer-pins", 12, 3, pins, with_search(tools, pins), success=0.45, goes_on=False)
    return DemoAgent(workload, 200, lambda _: sent, trial)


def _analyst() -> DemoAgent:
    """Took the advice to turn search on two weeks ago, at first with a cache marker left on a deferred tool."""
    tools = catalog("warehouse", "crm", "billing", "office", "marketing", detail=4)
    uses = ("warehouse.search_table", 0.8), ("warehouse.get_table", 0.9, 1.4), ("warehouse.run_sql", 1.0, 2.0)
    tasks = [_task(1, *uses, ("warehouse.create_chart", 0.6), ("office.create_document", 0.45))]
    searching = with_search(tools, [use.tool for use in tasks[0].uses])
    broken = [*searching[:-1], {**searching[-1], "cache_control": {"type": "ephemeral"}}]

    def sent(days_left: float) -> list[Tool]:
        return tools if days_left > ADVICE_TAKEN.days_ago else broken if days_left > 13.2 else searching

    workload = Workload("data-analyst", tasks, strays=_strays(tools, 0.3), result_tokens=800)
    return DemoAgent(workload, 240, sent)


def _sales() -> DemoAgent:
    """Rightly loads its few tools, but each of its workers sends them in another order, which costs cache reads."""
    names = "search_customer get_customer search_contact list_deal list_meeting search_document update_deal"
    tasks = [_task(1, *((name, 0.8) for name in [*names.split(), "create_message"]))]
    tools = _only(catalog("crm", "office", detail=1, prefixed=False, openai=True), tasks)
    orders = [Random(worker).sample(tools, len(tools)) for worker in range(6)]
    workload = Workload("sales-researcher", tasks, model=GPT, system_tokens=4000, burstiness=0.8, parallel_chance=0.35)
    return DemoAgent(workload, 120, lambda days_left: orders[round(days_left * _DAY) % len(orders)])


def _onboarding() -> DemoAgent:
    """Too little traffic to judge."""
    tools = catalog("office", "helpdesk", prefixed=False)
    tasks = [_task(1, ("search_document", 0.9, 1.5), ("get_document", 0.8), ("search_employee", 0.4))]
    return DemoAgent(Workload("onboarding-guide", tasks), 9, lambda _: tools)
