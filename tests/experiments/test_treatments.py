"""A treatment on OpenAI Responses, where only a namespace hides a deferred function."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from tests.support.scripted_traffic import analyzed
from toolpin.demo.models import GPT
from toolpin.demo.servers import catalog
from toolpin.demo.simulator import simulate
from toolpin.demo.workload import Task, Use, Workload, draw_sessions
from toolpin.rollouts.treatments import treatment_of
from toolpin_exporter import apply

START, WEEK = datetime(2026, 9, 1, tzinfo=UTC), timedelta(weeks=1)


def test_any_pins_come_with_namespaces_and_a_tool_that_moves_into_one_has_not_fallen():
    tools = catalog("helpdesk", "crm", detail=6, prefixed=False, openai=True)
    work = Workload("support", [Task(1, [Use("get_ticket"), Use("get_customer")])], GPT, bills_deferred_schemas=True)
    advice = analyzed(simulate(work, draw_sessions(work, START - WEEK, START, 22, 1), tools).exchanges)
    assert treatment_of(advice, None, None).namespaces == advice.verdict.namespaces != {}
    treatment = treatment_of(advice, None, ["get_ticket"])
    grouped = [name for members in treatment.namespaces.values() for name in members]
    assert sorted(grouped) == sorted(tool["name"] for tool in tools if tool["name"] != "get_ticket")

    sessions, tried = draw_sessions(work, START, START + WEEK, 50, 2), apply(tools, msgspec.to_builtins(treatment))
    treated = {session.name for session in sessions[::2]}
    log = simulate(work, sessions, lambda session, _: tried if session.name in treated else tools).exchanges
    for entry in log:
        entry["labels"] = {"experiment": "e", "arm": "treatment" if entry["session"] in treated else "control"}
    (found,) = analyzed(log).experiments
    assert (found.status != "harmful", found.regressions, found.treatment.ran_setup) == (True, [], 25)
    prompt = next(measure for measure in found.measures if measure.code == "first_prompt_tokens")
    assert prompt.treatment.value / prompt.control.value == pytest.approx(0.45, abs=0.25)
