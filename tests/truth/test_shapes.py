"""Shapes of generated traffic that hide the first prompt or a definition. The simulator knows what they were."""

from dataclasses import replace
from statistics import median

import pytest

from benchmarks.simulated_workloads import LOAD_ALL, Case, Search
from toolpin.demo.models import HAIKU
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.model.document import documented


def case_of(kind, current, **changes):
    case = Case(3, 50, kind)
    case.session_count, case.current, case.client_side = 60, current, False
    case.workload = replace(case.workload, **changes)
    return case


def current_figures(case):
    return documented(analyze_exchanges(case.log())).agents[0].strategies.current


def true_first_prompt(case):
    return median(session.first_prompt_tokens for session in case.run(case.logged_sessions, case.current).sessions)


def test_a_routers_own_request_is_not_the_first_prompt_and_dilutes_no_definitions():
    routed, direct = (current_figures(case_of("router", LOAD_ALL, router=router)) for router in (HAIKU, None))
    assert routed.first_prompt_tokens == direct.first_prompt_tokens
    assert routed.definition_tokens == direct.definition_tokens


def test_the_first_prompt_leaves_out_what_openais_hosted_search_loaded():
    case = case_of("openai cache", Search(), system_tokens=300, bills_deferred_schemas=False, search_hits=5)
    first = current_figures(case).first_prompt_tokens
    assert first.value == pytest.approx(true_first_prompt(case), rel=0.03)
    assert first.basis != "measured"


def test_the_range_of_definitions_allows_for_a_providers_own_tool():
    case = case_of("web search", Search())
    figure = current_figures(case).definition_tokens
    assert figure.low <= case.truth(case.current).definition_tokens <= figure.high


def test_sessions_on_a_retired_tool_list_are_not_judged():
    case = case_of("drift", LOAD_ALL)
    first = current_figures(case).first_prompt_tokens
    assert first.value == pytest.approx(true_first_prompt(case), rel=0.01)
