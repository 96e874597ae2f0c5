"""An experiment on one of four cohorts, through Anthropic's Python SDK."""

from tests.support import mixed_agent
from tests.support.provider_mock import ProviderMock
from tests.support.server import Server
from toolpin_exporter import _assignments, assignment, context, flush, instrument, outcome


def run_session(client, model, environment):
    request = {"model": model, "max_tokens": 99, "tools": assignment(model=model, wait=60).apply(mixed_agent.TOOLS)}
    messages = [{"role": "user", "content": environment}]
    (call,) = client.messages.create(**request, messages=messages).content
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "ok"}
    messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    outcome(client.messages.create(**request, messages=messages).content[0].text == "Right.")


def test_only_the_chosen_cohort_gets_the_treatment_and_decides(tmp_path):
    with ProviderMock() as provider, Server(tmp_path) as server:
        client = instrument(provider.anthropic(), agent="help", url=server.url)

        def serve(sessions):
            _assignments.assignments.close()
            for name, model, environment in sessions:
                with context(session=name, labels={"environment": environment}):
                    run_session(client, model, environment)
            assert flush(60)

        mixed_agent.check_that_only_the_chosen_cohort_takes_part(server, provider, serve)
