"""Real agent frameworks against the provider mock.

with ProviderMock() as provider, Runner(program(PYTHON), provider, folder) as runner:
    provider.script(*session("hosted"))
    runner.run(framework="langchain", stream=True)  # the keywords are those of `Job` in agents/run.py
"""

import json
import os
import subprocess
from pathlib import Path

from tests.conftest import PROJECT
from tests.integration.frameworks.agents.toolbox import SECRET
from tests.support.provider_mock import Call, Search, Turn

PYTHON = "frameworks/bin/python"
AGENTS = Path(__file__).with_name("agents")
USED = ["list_invoices", "list_orders"]
ANSWER = f"It has shipped. {SECRET}"
# Without these, LiteLLM fetches files as it starts and botocore may ask a cloud's metadata service.
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_TELEMETRY": "False",
    "HF_HUB_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def session(search="hosted", framework=None):
    """The model's turns in one session: it finds and calls each of USED, then answers."""
    turns, hosted = [], search == "hosted"
    for name in USED:
        query = f"{name.replace('_', ' ')} {SECRET}"
        if search == "client" and framework == "pydantic-ai":
            turns.append(Turn(calls=[Call("search_tools", {"queries": [query]})]))
        elif search == "client":
            turns.append(Turn(calls=[Call("tool_search", {"query": query})]))
        # OpenAI gives a deferred function that has no namespace one of its own name.
        call = Call(name, {"customer": SECRET}, namespace=name if hosted else None)
        turns.append(Turn(calls=[call], searches=[Search(query, [name])] * hosted))
    return [*turns, Turn(ANSWER)]


class Runner:
    """`script` may be any file that calls `main` of agents/run.py. Keywords are more variables."""

    def __init__(self, python, provider, folder, script=AGENTS / "run.py", **variables):
        addresses = {
            "ANTHROPIC_BASE_URL": provider.url,
            "OPENAI_BASE_URL": f"{provider.url}/v1",
            "AWS_ENDPOINT_URL": provider.url,
            "AWS_BEDROCK_RUNTIME_ENDPOINT": provider.url,
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        keys = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        paths = {"HOME": str(folder), "PYTHONPATH": os.pathsep.join(map(str, [PROJECT / "exporter", AGENTS]))}
        environment = OFFLINE | addresses | dict.fromkeys(keys, SECRET) | paths | variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([python, script], cwd=folder, env=environment, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self._process:
            self._process.kill()

    def run(self, **job):
        """The agent's last words in each session."""
        print(json.dumps(job, default=str), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["answers"]
