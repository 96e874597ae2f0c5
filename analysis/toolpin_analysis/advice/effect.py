"""A plan and what it would do, in words."""

from toolpin_analysis import display
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.replay.forecast import Forecast


def effect(forecast: Forecast, plan: Plan, against: Plan | None = None, given: str = "") -> str:
    """What `plan` would do to context, money and time, in short sentences. `given` opens the first."""
    saving = forecast.saving(plan, against)
    before, after = (tokens for tokens, _, _ in forecast.values(against or forecast.plans.current, plan))
    said = []
    if saving.context_tokens and forecast.plans.hides_loaded_tools and abs(after - before) >= 1:
        way = "grow" if after > before else "shrink"
        said.append(f"context would {way} by {display.tokens(abs(after - before))} tokens per request")
    elif saving.context_tokens and display.tokens(before) != display.tokens(after):
        sizes = f"{display.tokens(before)} to {display.tokens(after)}"
        said.append(f"definitions in context would go from {sizes} tokens per request")
    if moves := money_and_time(saving):
        said.append(moves)
    first, *rest = said or ["nothing would change"]
    if forecast.plans.defers_unnamed_tools(plan):
        rest.append("that counts only the tools that the log names")
    return " ".join(display.sentence(each) for each in (f"{given}, {first}" if given else first, *rest))


def money_and_time(saving: Saving) -> str:
    """As a clause. It is empty where neither would move."""
    sides = ((saving.cost_usd, display.usd, "cost"), (saving.search_seconds, display.seconds, "wait"))
    moves = [
        f"{verb} about {unit(abs(saved.value))} {'less' if saved.value > 0 else 'more'}"
        for saved, unit, verb in sides
        if saved and unit(abs(saved.value)) != unit(0)
    ]
    return f"the agent would {' and '.join(moves)} per session" if moves else ""


def what_is_pinned(plans: Plans, plan: Plan, most: int = 6) -> str:
    """By name, up to about `most`. With 0 they are only counted."""
    if plan.by_task:
        tasks = display.names(plan.task_pins, most) if most else display.plural(len(plan.by_task), "task")
        return f"by task, for {tasks}"
    whole, tools = plans.server_names(plan), plans.tools
    alone = Plan.pinning(tool for tool in plan.pins if tools[tool].unit != "server" or tools[tool].server not in whole)
    named = [*plans.pin_names(alone), *(f"the {server} server" for server in whole)]
    if not most:
        named = [display.plural(len(some), unit) for some, unit in ((alone.pins, "tool"), (whole, "server")) if some]
    return display.names(named, most or None) if named else "nothing"
