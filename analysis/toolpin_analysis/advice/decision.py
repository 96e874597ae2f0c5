"""Whether to change anything. A change must win at both ends of its range, and one that probably wins is for trying."""

from dataclasses import dataclass, replace

from toolpin_analysis.advice import namespaces
from toolpin_analysis.advice.by_task import best_by_task
from toolpin_analysis.advice.margins import clearly_better, probably_better, surely_better
from toolpin_analysis.advice.pins import PinSearch
from toolpin_analysis.advice.single_pins import best_mix, may_pin_singly, session_charge, setup_charge
from toolpin_analysis.advice.unnamed_tools import unexplained_prompt
from toolpin_analysis.model.advice import Reason, Saving
from toolpin_analysis.model.lessons import NO_LESSONS, ChangeLesson, Harmed, Lesson, Lessons, is_in_use
from toolpin_analysis.model.plans import LOAD_ALL, NO_PINS, Bundle, Plan
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.replay.forecast import Forecast


@dataclass(frozen=True)
class Decision:
    pinned: Plan  # the best tools
    applicable: Plan  # the best that the host allows: `pinned`, unless it pins whole servers. It may hold single pins
    by_server: bool
    curve: list[Plan]
    obstacle: Reason | None  # why there is no verdict
    change: Plan | None
    saving: Saving | None  # of the change
    worth_trying: Plan | None  # it probably beats the change, or the current setup if there is none
    without_tasks: Plan | None  # the change if no task had pins of its own, or else the current setup
    harm: Harmed | None = None  # which withdrew what the forecast would advise
    proof: Lesson | None = None  # whose setup is the change, or is in use
    undo: ChangeLesson | None = None  # whose setup is the change
    standing: tuple[Reason, ...] = ()


def decide(
    forecast: Forecast,
    policy: AgentPolicy,
    obstacle: Reason | None,
    previous: CohortResult | None,
    lessons: Lessons = NO_LESSONS,
) -> Decision:
    tools = forecast.plans.tools
    search, pinned = _best_search(forecast, policy, forecast.plans.tool_units)
    coding = forecast.plans.client.coding
    by_server = any(tools[t].unit == "server" or (coding and tools[t].server) for (t,) in forecast.plans.tool_units)
    earlier = _standing_advice(forecast, policy, previous)
    applicable = _best_search(forecast, policy, forecast.plans.host_units)[1] if by_server else pinned
    if earlier and earlier.search and not clearly_better(forecast, applicable, earlier):
        applicable = earlier
    if not by_server or any(tools[tool].unit == "tool" for (tool,) in forecast.plans.tool_units):
        pinned = applicable
    change = None if obstacle else _worthwhile_change(forecast, policy, applicable, earlier)
    current = forecast.plans.current
    mix = best_mix(forecast, policy, pinned, applicable) if by_server and not obstacle else None
    if mix and current and mix != current and _repays_its_workaround(forecast, policy, mix, change or current):
        change = applicable = mix
    best_search, without_tasks = applicable, change or current
    if without_tasks and not (obstacle or by_server):
        best_search, wins = _with_task_pins(forecast, policy, applicable, without_tasks, previous)
        if wins:
            change = applicable = pinned = best_search
    proof = None if obstacle else lessons.proved
    undo = None if obstacle or proof else lessons.undo
    harm = None if undo else lessons.harm_to_tell(forecast.plans, [change or best_search, LOAD_ALL])
    if proof:
        change = None if is_in_use(forecast.plans, proof.plan) else proof.plan
        pinned, applicable = (proof.plan, proof.plan) if proof.plan.search else (pinned, applicable)
    elif undo:
        change = undo.plan
        pinned, applicable = (change, change) if change.search else (pinned, applicable)
    elif change and lessons.doubting(forecast.plans, change):
        change = None
    worth_trying = None if obstacle or undo else _probable_winner(forecast, best_search, change, lessons)
    if change is None and current and (current.pins or current.by_task) and forecast.plans.allows(policy, current):
        applicable = current
        pinned = pinned if by_server else current
    saving = forecast.saving(change) if change else None
    if not (obstacle or change or worth_trying or harm or proof):
        obstacle = unexplained_prompt(forecast)
    return Decision(
        pinned,
        applicable,
        by_server,
        search.curve(),
        obstacle,
        change,
        saving,
        worth_trying,
        without_tasks,
        harm,
        proof,
        undo,
        lessons.standing,
    )


def _best_search(forecast: Forecast, policy: AgentPolicy, units: list[Bundle]) -> tuple[PinSearch, Plan]:
    """With namespaces only where they score better than without."""
    grouping = namespaces.can_send(forecast) and namespaces.would_hide(forecast, NO_PINS)
    searches = [PinSearch(forecast, policy, units, grouped) for grouped in (False, True) if grouping or not grouped]
    return min(((each, each.best()) for each in searches), key=lambda found: round(forecast.score(found[1]), 12))


def _options(forecast: Forecast, best_search: Plan) -> list[Plan]:
    """What the agent could change to, the most promising first."""
    plans = forecast.plans
    options = (plan for plan in (LOAD_ALL, best_search) if plan != plans.current and not plans.unsized_servers(plan))
    return sorted(options, key=forecast.likely_score) if plans.can_search else []


def _with_task_pins(
    forecast: Forecast, policy: AgentPolicy, best_search: Plan, than: Plan, previous: CohortResult | None
) -> tuple[Plan, bool]:
    """The best search if tasks may have pins of their own, and whether those should take the place of `than`."""
    plans = forecast.plans
    # A client's or a bridge's settings hold one set of pins.
    if plans.current is None or not plans.can_search or plans.client.coding or plans.bridge:
        return best_search, False
    advised = previous.verdict.task_pins if previous and previous.verdict.change else {}
    shared = than.for_task(None) if than.search else best_search
    plan = best_by_task(forecast, policy, shared, plans.named(shared, advised) if advised else plans.current)
    if not plan.by_task or plan == plans.current:
        return best_search, False
    beats = surely_better if advised else clearly_better
    if beats(forecast, plan, than) and surely_better(forecast, plan, plans.current):
        return plan, True
    return min(best_search, plan, key=forecast.likely_score), False


def _probable_winner(forecast: Forecast, best_search: Plan, change: Plan | None, lessons: Lessons) -> Plan | None:
    """A coding client and a bridge take no assignments, so they cannot run an experiment."""
    plans = forecast.plans
    if (than := change or plans.current) is None or plans.client.coding or plans.bridge:
        return None
    # Beside a change, an experiment is told its pins by name, and pins by task cannot be given that way.
    options = (plan for plan in _options(forecast, best_search) if not (change and plan.by_task))
    options = (plan for plan in options if not lessons.rule_out(plans, plan))
    return next((plan for plan in options if probably_better(forecast, plan, than)), None)


def _worthwhile_change(forecast: Forecast, policy: AgentPolicy, best_search: Plan, earlier: Plan | None) -> Plan | None:
    current = forecast.plans.current
    if current is None or not forecast.plans.can_search:
        return None
    options = _options(forecast, best_search)

    def beats_current(plan: Plan) -> bool:
        only_other_pins = plan.search and current.search and not plan.namespaces
        return plan == earlier or (clearly_better if only_other_pins else surely_better)(forecast, plan, current)

    winner = next(filter(beats_current, options), None)
    if winner and earlier and earlier in options and not clearly_better(forecast, winner, earlier):
        return earlier
    if winner is None and current.search and not forecast.plans.obeys(policy, current):
        return best_search
    return winner


def _repays_its_workaround(forecast: Forecast, policy: AgentPolicy, plan: Plan, than: Plan) -> bool:
    """Single pins must clearly beat what would be done without them, after their own costs."""
    plans = forecast.plans
    if not plans.can_search or not plans.allows(policy, plan):
        return False
    each = session_charge(plans, policy, plan) - session_charge(plans, policy, than)
    charge = max(each, 0) * len(forecast.judged) + setup_charge(plans, policy, plan)
    return clearly_better(forecast, plan, than, charge)


def _standing_advice(forecast: Forecast, policy: AgentPolicy, previous: CohortResult | None) -> Plan | None:
    """The change advised last time, while it still pays. It yields only to a clearly better one, and not to noise."""
    if previous is None or not previous.verdict.change or forecast.plans.current is None:
        return None
    tools, verdict = forecast.plans.tools, previous.verdict

    def was_advised(unit: Bundle) -> bool:
        tool = tools[unit[0]]
        return tool.server in (verdict.servers or ()) if tool.unit == "server" else tool.name in verdict.pins

    singles = verdict.single_pins if may_pin_singly(forecast.plans, policy) else {}
    pins = Plan.pinning(
        tool
        for unit in forecast.plans.host_units
        for tool in unit
        if was_advised(unit) or tools[tool].member in singles.get(tools[tool].server or "", ())
    )
    plan = replace(pins, namespaces=bool(verdict.namespaces)) if verdict.strategy == "search" else LOAD_ALL
    allowed = not plan.search or forecast.plans.allows(policy, plan)
    return plan if allowed and surely_better(forecast, plan, forecast.plans.current) else None
