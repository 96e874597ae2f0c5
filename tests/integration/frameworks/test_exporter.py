"""Each framework, set up by one line: what a real collector counts, and what the generated config then sends."""

import json
import re
from collections import Counter, deque
from types import SimpleNamespace
from typing import NamedTuple

import msgspec
import pytest

from tests.conftest import PROJECT
from tests.integration.frameworks.agents.toolbox import NAMES, SECRET
from tests.integration.frameworks.harness import ANSWER, PYTHON, USED, Runner, session
from tests.support.provider_mock import Call, ProviderMock, Search, Turn, tokens_billed
from tests.support.server import Server
from tests.support.spans import marker_places
from tests.support.stub_collector import StubCollector
from toolpin_analysis.configs import config_for
from toolpin_analysis.model.document import AgentEntry


class Case(NamedTuple):
    framework: str
    api: str
    search: str | None

    def __str__(self):
        return f"{self.framework}-{self.api}-{self.search or 'loaded'}"


CASES = [
    Case("langchain", "messages", "hosted"),
    Case("langchain", "responses", "hosted"),
    Case("langchain", "chat", "client"),
    Case("langchain", "messages", "client"),
    Case("pydantic-ai", "messages", "hosted"),
    Case("pydantic-ai", "responses", "hosted"),
    Case("pydantic-ai", "chat", "client"),
    Case("openai-agents", "responses", "hosted"),
    Case("litellm", "messages", "hosted"),
    Case("litellm", "responses", "hosted"),
    Case("litellm", "converse", None),
    Case("strands", "converse", None),
    Case("strands", "messages", None),
]
CAN_DEFER = [case for case in CASES if case.api != "converse"]
MODES = [{"stream": stream, "asynchronous": later} for stream in (False, True) for later in (False, True)]
SESSIONS = 2 * len(MODES)
RARE = "merge_tickets"
RECIPES = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/frameworks.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def stack(program, tmp_path_factory):
    python, folder = program(PYTHON), tmp_path_factory.mktemp("frameworks")
    with (
        ProviderMock() as provider,
        Server(folder / "server", min_sessions=SESSIONS) as server,
        StubCollector(forward_to=server.url) as tap,
        Runner(python, provider, folder, TOOLPIN_URL=tap.url) as runner,
    ):

        def run(turns, sessions=("ticket",), **job):
            """The exchanges on the wire, and the lines that the exporter sent for them."""
            provider.exchanges, provider.turns, tap.lines = [], deque(turns * len(sessions)), []
            answers = runner.run(sessions=sessions, **job)
            assert "recipe" in job or answers == [ANSWER] * len(sessions)
            return provider.exchanges, tap.lines

        yield SimpleNamespace(run=run, server=server, tap=tap)


@pytest.fixture(scope="module")
def observed(stack):
    """Runs a case once, plain and streamed: the server's result, the exchanges on the wire, and the lines sent."""
    seen = {}

    def observe(case):
        if case not in seen:
            exchanges, lines, agent = [], [], str(case)
            for number, mode in enumerate(MODES):
                job = case._asdict() | mode | {"instrument": {"agent": agent}}
                more = stack.run(session(case.search, case.framework), [f"a-{number}", f"b-{number}"], **job)
                exchanges, lines = exchanges + more[0], lines + more[1]
            [result] = stack.server.get("/v1/recommendations", params={"agent": agent, "fresh": True}).json()["agents"]
            seen[case] = msgspec.convert(result, AgentEntry), exchanges, lines
        return seen[case]

    return observe


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_counts_are_the_mocks(observed, case):
    result, exchanges, _ = observed(case)
    streamed = sum(bool(exchange["request"].get("stream")) for exchange in exchanges)
    assert streamed == (len(exchanges) if case == ("strands", "messages", None) else len(exchanges) // 2)
    assert (result.framework, result.api) == (case.framework, case.api)
    assert (result.sessions, result.requests) == (SESSIONS, len(exchanges))
    assert (result.tokens.uncached, result.tokens.output) == tokens_billed(exchanges)
    assert {tool.name: tool.calls for tool in result.tools if tool.calls} == dict.fromkeys(USED, SESSIONS)
    assert result.search.count == (SESSIONS * len(USED) if case.search else 0)
    if case.search != "client":  # which shows a tool only once it is found
        assert {tool.name: tool.deferred for tool in result.tools} == dict.fromkeys(NAMES, bool(case.search))


@pytest.mark.parametrize("case", [case for case in CASES if case.framework != "strands"], ids=str)
def test_the_session_is_the_frameworks_own(observed, case):
    _, exchanges, lines = observed(case)
    names = [f"{letter}-{number}" for letter in "ab" for number in range(len(MODES))]
    assert Counter(line.get("session") for line in lines) == dict.fromkeys(names, len(exchanges) // SESSIONS)


def test_nothing_planted_reaches_the_collector(stack, observed):
    for case in CASES:
        assert f"Nothing for {SECRET}" in json.dumps(observed(case)[1])
    assert "Rule 89 applies" in stack.tap.wire
    assert SECRET not in stack.tap.wire
    assert not marker_places(stack.server, SECRET)


def loaded_in(request):
    """The application's tools that are in context from the start, and whether a search is offered."""
    tools = [member for tool in request["tools"] for member in tool.get("tools", [tool])]
    loaded = {tool.get("function", tool).get("name") for tool in tools if not tool.get("defer_loading")}
    return loaded & set(NAMES), bool(loaded - set(NAMES))


@pytest.mark.parametrize("case", CAN_DEFER, ids=str)
def test_the_generated_config_loads_exactly_the_advised_tools(stack, observed, case, tmp_path):
    result, file = observed(case)[0], tmp_path / "lines.jsonl"
    verdict, config = result.verdict, result.configs[0]
    assert (verdict.strategy, verdict.change, config.target) == ("search", True, case.framework)
    assert set() < set(verdict.pins) <= set(USED)
    # The pins are called with no search, and a deferred tool can still be found.
    turns = [Turn(calls=[Call(name, {"customer": SECRET}) for name in verdict.pins])]
    if case.search == "hosted":
        grouped = verdict.namespaces if "NEW_NAMESPACES" in config.snippet else {}
        home = next((name for name, members in grouped.items() if RARE in members), RARE)
        turns.append(
            Turn(calls=[Call(RARE, {"customer": SECRET}, namespace=home)], searches=[Search("", [RARE, home])])
        )
    job = case._asdict() | {"search": case.search == "client" and "client", "instrument": {"file": file}}
    for stream in (False, True):
        exchanges, _ = stack.run([*turns, Turn(ANSWER)], snippet=config.snippet, stream=stream, **job)
        assert [loaded_in(exchange["request"]) for exchange in exchanges[:2]] == [(set(verdict.pins), True)] * 2
        assert json.dumps(exchanges[-1]["request"]).count("Nothing for") == sum(len(turn.calls) for turn in turns)
    assert len(file.read_text().splitlines()) == 2 * len(exchanges)
    assert SECRET not in file.read_text()


@pytest.mark.parametrize("case", [case for case in CAN_DEFER if case.search], ids=str)
def test_the_config_to_load_every_tool_leaves_no_search(stack, observed, case):
    result = observed(case)[0]
    verdict = msgspec.structs.replace(result.verdict, strategy="load_all", change=True)
    snippet = config_for(msgspec.structs.replace(result, verdict=verdict), case.framework).snippet
    # Two of the configs tell the user to take out the framework's own switch. The others undo it themselves.
    search = None if case.framework in ("langchain", "pydantic-ai") else case.search
    [exchange], _ = stack.run([Turn(ANSWER)], snippet=snippet, **case._replace(search=search)._asdict())
    assert loaded_in(exchange["request"]) == (set(NAMES), False)


@pytest.mark.parametrize(
    ("case", "instrumentors"),
    [
        (
            Case("langchain", "messages", "hosted"),
            ["langchain:LangChainInstrumentor", "anthropic:AnthropicInstrumentor"],
        ),
        (Case("openai-agents", "responses", "hosted"), ["openai:OpenAIInstrumentor"]),
        (Case("strands", "converse", None), ["botocore:BotocoreInstrumentor"]),
    ],
    ids=["anthropic", "openai", "botocore"],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_call_counts_once_beside_other_instrumentations(stack, case, instrumentors, stream):
    family = "opentelemetry" if case.api == "converse" else "openinference"
    job = case._asdict() | {"instrumentors": [f"{family}.instrumentation.{name}" for name in instrumentors]}
    exchanges, lines = stack.run(session(case.search), instrument={"agent": "traced"}, stream=stream, **job)
    assert [line["framework"] for line in lines] == [case.framework] * len(exchanges)


@pytest.mark.parametrize(
    ("framework", "recipe"),
    list(zip(dict.fromkeys(case.framework for case in CASES), RECIPES, strict=True)),
    ids=lambda value: "recipe" if "\n" in value else value,
)
def test_the_manuals_recipe_runs(stack, framework, recipe):
    search = None if framework == "strands" else "hosted"
    exchanges, lines = stack.run(session(search), ["c-17"], framework=framework, recipe=recipe)
    assert loaded_in({"tools": []} | exchanges[0]["request"]) == (set(), bool(search))
    names = [(line["agent"], line["session"], line["framework"]) for line in lines]
    assert names == [("support", "c-17", framework)] * len(exchanges)
