"""The real openai-agents raises for a forced tool that is deferred or in a namespace, so the advice must spare it."""

import json

import pytest

from tests.integration.frameworks.harness import ANSWER, PYTHON, Runner
from tests.support.provider_mock import Call, ProviderMock, Turn
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.configs import config_for
from toolpin_analysis.model.policy import Policy

USUAL, FORCED = "list_orders", "merge_tickets"


def test_the_config_keeps_a_forced_tool_usable(program, tmp_path):
    file = tmp_path / "lines.jsonl"
    with ProviderMock() as provider, Runner(program(PYTHON), provider, tmp_path) as runner:

        def run(tool, sessions, **job):
            provider.script(*[Turn(calls=[Call(tool, {"customer": "c"})]), Turn(ANSWER)] * len(sessions))
            return runner.run(framework="openai-agents", api="responses", search=None, sessions=sessions, **job)

        def snippet():
            lines = map(json.loads, file.read_text().splitlines())
            policy = Policy(min_sessions=8, optimize="context", usd_per_second=0)
            cohort = analyze_exchanges(lines, policy).agents[0].lead
            assert cohort.verdict.namespaces
            return config_for(cohort, "openai-agents").snippet

        run(USUAL, [f"s{number}" for number in range(8)], instrument={"file": str(file)})
        unaware = snippet()
        run(FORCED, ["rare"], tool_choice=FORCED, instrument={"file": str(file)})
        assert run(FORCED, ["after"], tool_choice=FORCED, snippet=snippet()) == [ANSWER]
        sent = provider.exchanges[-2]["request"]
        assert sent["tool_choice"]["name"] == FORCED
        assert [bool(tool.get("defer_loading")) for tool in sent["tools"] if tool.get("name") == FORCED] == [False]
        assert {"tool_search", "namespace"} <= {tool["type"] for tool in sent["tools"]}
        with pytest.raises(AssertionError, match="tool_choice"):
            run(FORCED, ["unaware"], tool_choice=FORCED, snippet=unaware)
