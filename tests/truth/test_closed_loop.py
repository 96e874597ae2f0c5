"""Traffic, advice, `apply`, new traffic: the provider's own counts then have to bear the advice out."""

from datetime import UTC, datetime, timedelta
from statistics import fmean

import msgspec
import pytest

from toolpin.demo.models import GPT, OPUS
from toolpin.demo.servers import catalog
from toolpin.demo.simulator import simulate
from toolpin.demo.workload import Task, Use, Workload, draw_sessions
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.model.document import documented
from toolpin_exporter import apply

SWITCH = datetime(2026, 9, 1, tzinfo=UTC)
WEEK = timedelta(weeks=1)
USES = [Use("get_ticket"), Use("get_customer", 0.9), Use("search_article", 0.8, 2), Use("create_reply", 0.9)]


@pytest.mark.parametrize("model", [OPUS, GPT], ids=lambda model: model.provider)
def test_advice_that_is_applied_is_seen_to_work(model):
    tools = catalog("helpdesk", "crm", "billing", "shop", "office", detail=6, prefixed=False, openai=model is GPT)
    workload = Workload("support", [Task(1, USES)], model=model, strays={"get_order": 0.1, "create_refund": 0.1})
    before = simulate(workload, draw_sessions(workload, SWITCH - WEEK, SWITCH, 150, seed=1), tools)
    first = documented(analyze_exchanges(before.exchanges))
    (advice,) = first.agents
    assert (advice.verdict.strategy, advice.verdict.change) == ("search", True)
    assert {use.tool for use in USES} <= set(advice.verdict.pins)

    advised_tools = apply(tools, msgspec.to_builtins(advice))
    after = simulate(workload, draw_sessions(workload, SWITCH, SWITCH + WEEK, 150, seed=2), advised_tools)
    assert {entry["status"] for entry in after.exchanges} == {200}
    assert fmean(s.cost_usd for s in after.sessions) < fmean(s.cost_usd for s in before.sessions)

    (verified,) = documented(analyze_exchanges(before.exchanges + after.exchanges, previous=first)).agents
    assert (verified.verification.status, verified.verification.as_advised) == ("worked", True)
    assert (verified.verdict.strategy, verified.verdict.change) == ("search", False)
