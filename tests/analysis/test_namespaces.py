"""On OpenAI, deferring top-level functions saves next to nothing, and namespaces are an option of their own."""

from random import Random

import pytest

from tests.support.scripted import Script
from tests.support.scripted_traffic import NAMES
from toolpin_analysis.advice.namespaces import group
from toolpin_analysis.reports import advice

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
    assert advice.advised_figures(result) == strategies.namespaces
    assert "namespaces" in verdict.summary
    assert working().recommend(previous=result).verdict == verdict


def test_an_agent_that_defers_flat_functions_is_advised_namespaces():
    verdict = working(pins=NAMES[:2]).recommend().verdict
    assert (verdict.change, verdict.pins, verdict.current_pins) == (True, NAMES[:2], NAMES[:2])
    assert verdict.namespaces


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
