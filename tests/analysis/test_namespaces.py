"""On OpenAI, deferring top-level functions saves next to nothing, and namespaces are an option of their own."""

from dataclasses import replace
from random import Random

import pytest

from tests.support.exchanges import function, responses
from tests.support.scripted import Script
from tests.support.scripted_traffic import NAMES, analyzed, finding
from toolpin.views.words import setups
from toolpin_analysis.advice.namespaces import group
from toolpin_analysis.model.plans import NO_PINS

OPENAI = {"provider": "openai", "api": "responses", "model": "gpt-5.4"}


def working(tools=40, size=500, pins=None, sessions=20, base=1500, **fields):
    script = Script(dict.fromkeys(NAMES[:tools], size), pins, **{**OPENAI, **fields})
    script.prefix += round(0.94 * size * (tools - len(pins))) if pins is not None else 0
    for _ in range(sessions):
        script.session([NAMES[0]], [NAMES[1]], base=base)
    return script


@pytest.mark.parametrize(("tools", "loaded", "flat"), [(21, 1532, 1786), (3, 354, 675)])
def test_flat_deferral_gives_the_published_counts(tools, loaded, flat):
    """github.com/andyjmorgan/tool-search-testing, on which the share that a stub keeps was calibrated."""
    size = 65
    strategies = working(tools, size, sessions=2, base=loaded - tools * size).recommend().strategies
    assert strategies.current.first_prompt_tokens.value == loaded
    assert strategies.search.first_prompt_tokens.value == pytest.approx(flat, rel=0.02)


def test_a_large_catalog_is_advised_namespaces_and_flat_deferral_is_shown_not_to_save():
    result = working().recommend()
    verdict, strategies = result.verdict, result.strategies
    assert (verdict.strategy, verdict.change, verdict.pins) == ("search", True, NAMES[:2])
    assert sorted(name for members in verdict.namespaces.values() for name in members) == sorted(NAMES[2:40])
    now = strategies.current.cost_usd.value
    assert result.saving.cost_usd.value == pytest.approx(now - strategies.namespaces.cost_usd.value)
    assert strategies.namespaces.cost_usd.value < 0.7 * now < 0.95 * now < strategies.pinned.cost_usd.value
    assert setups.advised_figures(result) == strategies.namespaces
    assert "namespaces" in verdict.summary
    assert working().recommend(previous=result).verdict == verdict


def test_an_agent_that_defers_flat_functions_is_advised_namespaces():
    verdict = working(pins=NAMES[:2]).recommend().verdict
    assert (verdict.change, verdict.pins, verdict.current_pins) == (True, NAMES[:2], NAMES[:2])
    assert verdict.namespaces


def test_what_a_search_already_found_is_part_of_what_its_namespace_brings():
    def tokens_in_context(found):
        script = Script(dict.fromkeys(NAMES[:40], 500), [], **OPENAI)
        script.prefix += round(0.94 * 500 * 40)
        for _ in range(20):
            script.session(tuple(NAMES[:found]), [NAMES[0]])
        forecast = script.assess()
        return forecast.figures(replace(NO_PINS, namespaces=True)).definition_tokens.value

    assert tokens_in_context(1) == pytest.approx(tokens_in_context(4))
    assert tokens_in_context(8) > tokens_in_context(4) + 500


def test_a_framework_that_cannot_send_namespaces_is_not_promised_their_saving():
    result = working(tools=10, framework="langchain").recommend()
    assert (result.verdict.change, result.verdict.namespaces) == (False, {})
    assert "namespaces_unsupported" in [reason.code for reason in result.verdict.reasons]


@pytest.mark.parametrize("fields", [{"server": lambda name: "crm"}, {"api": "messages", "model": "claude-opus-5"}])
def test_there_is_no_such_option_where_deferral_already_hides_a_tool(fields):
    result = working(**fields).recommend()
    assert (result.verdict.change, result.verdict.namespaces, result.strategies.namespaces) == (True, {}, None)


def test_functions_on_one_subject_share_a_namespace():
    invoices = ["acme_create_invoice", "acme_getInvoice", "acme_list_invoices", "acme_void_invoice", "acme_pay_invoice"]
    tickets = [f"acme_ticket_{verb}" for verb in ("close", "merge", "open", "reply", "tag")]
    assert group(invoices + tickets) == {"invoice_tools": sorted(invoices), "ticket_tools": tickets}


@pytest.mark.parametrize("seed", range(20))
def test_every_function_gets_one_small_namespace_with_a_free_and_valid_name(seed):
    random = Random(seed)
    names = random.sample([*NAMES, *(f"op{n}" for n in range(30)), "名前", "1", "x" * 99], random.randint(1, 120))
    grouped = group(names, ["invoice_tools", None])
    assert sorted(name for members in grouped.values() for name in members) == sorted(names)
    assert all(len(members) < 10 and name.isascii() and len(name) <= 64 for name, members in grouped.items())
    assert "invoice_tools" not in grouped
    assert group(sorted(names), ["invoice_tools"]) == grouped


def moved_into_namespaces(labels=lambda grouped: {}, still_called=True, deferred_before=False):
    """Thirty sessions before the move and thirty after, in each of which a deferred function is wanted."""
    entries = []
    for n in range(60):
        grouped = n % 2 if labels(True) else n >= 30
        tools = [function(name, description=f"Does {name}. " * 60) for name in NAMES[:9]]
        searching = grouped or deferred_before
        tools = [{**each, "defer_loading": True} for each in tools] if searching else tools
        tools = [{"type": "namespace", "name": "desk", "description": "Desk.", "tools": tools}] if grouped else tools
        called = {
            "type": "function_call",
            "call_id": f"c{n}",
            "name": NAMES[0],
            "namespace": "desk" if grouped else None,
        }
        found = [{**tools[0], "tools": tools[0]["tools"][:1]}] if grouped else tools[:1]
        search = [
            {"type": "tool_search_call", "execution": "server", "arguments": {}},
            {"type": "tool_search_output", "execution": "server", "tools": found},
        ]
        output = search * searching + [called] if still_called or not grouped else []
        usage = {"input_tokens": (1500 if grouped else 4000) + n, "output_tokens": 80}
        entry = responses(output, tools=tools + [{"type": "tool_search"}] * searching, response_id=f"r{n}", usage=usage)
        when = f"2026-09-01T10:{n:02}:00Z"
        entries.append({**entry, "agent": "desk", "session": f"s{n}", "timestamp": when, "labels": labels(grouped)})
    return analyzed(entries)


@pytest.mark.parametrize("deferred_before", [False, True])
def test_a_move_into_namespaces_is_verified_against_their_own_forecast(deferred_before):
    verification = moved_into_namespaces(deferred_before=deferred_before).verification
    first_prompt = next(each for each in verification.measures if each.code == "first_prompt_tokens")
    assert first_prompt.predicted_saving.value > 1500
    assert verification.fallen_use == []


def test_a_function_is_the_same_tool_in_a_namespace():
    def arms(grouped):
        return {"experiment": "grouping", "arm": "treatment" if grouped else "control"}

    assert moved_into_namespaces(arms).experiments[0].status != "harmful"
    assert moved_into_namespaces(arms, still_called=False).experiments[0].status == "harmful"
    assert finding(moved_into_namespaces(still_called=False), "use_fell").tools == NAMES[:1]
