"""Each framework's own spans, at a real collector: the mock's counts or a named gap, alone and with the exporter."""

from collections import deque
from typing import NamedTuple

import msgspec
import pytest

from tests.integration.frameworks.agents.toolbox import NAMES, SECRET
from tests.integration.frameworks.harness import AGENTS, PYTHON, USED, Runner, session
from tests.support.provider_mock import ProviderMock, tokens_billed
from tests.support.server import Server
from tests.support.spans import marker_places
from toolpin_analysis.model.document import AgentEntry

INSTRUMENTORS = {
    "langchain": ["openinference.instrumentation.langchain:LangChainInstrumentor"],
    "openai-agents": ["openinference.instrumentation.openai_agents:OpenAIAgentsInstrumentor"],
}
SETTINGS = {
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "10000",
    "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental,gen_ai_tool_definitions",
}
SESSIONS = 2  # one plain, one streamed


class Case(NamedTuple):
    framework: str
    api: str
    search: str | None
    gaps: tuple[str, ...] = ()

    def __str__(self):
        return f"{self.framework}-{self.api}-{self.search or 'loaded'}"


CASES = [
    Case("langchain", "messages", "hosted"),
    Case("langchain", "responses", "hosted"),
    Case("langchain", "chat", "client"),
    Case("pydantic-ai", "messages", "hosted"),
    Case("pydantic-ai", "responses", "hosted"),
    Case("pydantic-ai", "messages", "client"),
    Case("pydantic-ai", "chat", None),
    Case("openai-agents", "responses", "hosted"),
    Case("strands", "converse", None, ("defer_flag",)),
    Case("strands", "messages", None, ("defer_flag",)),
    Case("litellm", "messages", "hosted", ("defer_flag", "search_results")),
]


@pytest.fixture(scope="module")
def traced(program, tmp_path_factory):
    """By agent, the result and the exchanges on the wire. Agents named `both-…` have the exporter on too."""
    python, folder, exchanges = program(PYTHON), tmp_path_factory.mktemp("traced"), {}
    with ProviderMock() as provider, Server(folder / "server", min_sessions=SESSIONS) as server:
        variables = SETTINGS | {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "TOOLPIN_URL": server.url}
        with Runner(python, provider, folder, script=AGENTS / "run_traced.py", **variables) as runner:
            for case in CASES:
                for agent, exporter in ((str(case), None), (f"both-{case}", {"agent": f"both-{case}"})):
                    exchanges[agent] = provider.exchanges = []
                    provider.turns = deque(session(case.search, case.framework) * SESSIONS)
                    job = {"framework": case.framework, "api": case.api, "search": case.search, "service": agent}
                    job |= {"instrument": exporter, "instrumentors": INSTRUMENTORS.get(case.framework, [])}
                    for stream in (False, True):
                        runner.run(**job, stream=stream, sessions=[f"{agent}-{stream}"])
        results = server.post("/v1/analyses").raise_for_status().json()["agents"]
        assert marker_places(server, SECRET) == []
    return {each["agent"]: (msgspec.convert(each, AgentEntry), exchanges[each["agent"]]) for each in results}


@pytest.mark.parametrize("route", ["", "both-"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_counts_are_the_mocks(traced, case, route):
    result, exchanges = traced[f"{route}{case}"]
    assert (result.sessions, result.requests) == (SESSIONS, len(exchanges))
    assert (result.tokens.uncached, result.tokens.output) == tokens_billed(exchanges)
    assert {tool.name: tool.calls for tool in result.tools if tool.calls} == dict.fromkeys(USED, SESSIONS)
    assert result.search.count == (SESSIONS * len(USED) if case.search else 0)
    assert result.verdict.current_pins == []


@pytest.mark.parametrize("case", CASES, ids=str)
def test_spans_show_the_setup_or_name_what_they_lack(traced, case):
    result, with_exporter = traced[str(case)][0], traced[f"both-{case}"][0]
    assert tuple(gap.code for gap in result.gaps) == case.gaps
    assert with_exporter.gaps == []
    strategy = "search" if case.search else "load_all"
    assert with_exporter.verdict.current_strategy == strategy
    if case.gaps:
        assert (result.verdict.strategy == "unknown" or case.api == "converse") and not result.verdict.change
        assert "exporter" in result.gaps[0].remedy
        return
    assert result.verdict.current_strategy == strategy
    assert result.configs[0].target == case.framework
    if case.search == "hosted":
        assert {tool.name for tool in result.tools if tool.deferred} == set(NAMES)
