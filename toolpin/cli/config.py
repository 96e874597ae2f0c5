"""`toolpin config`."""

from typing import Annotated, Literal

import typer

from toolpin.cli.options import Db, Environment, Json, Model, Optimize, Since, Url
from toolpin_collector.errors import UserError

Agent = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="The agent. Needed when there is more than one.")
]
Target = Annotated[
    Literal[
        "anthropic",
        "mcp-toolset",
        "openai",
        "claude-code",
        "copilot",
        "codex",
        "managed",
        "langchain",
        "pydantic-ai",
        "openai-agents",
        "litellm",
        "strands",
        "vercel-ai",
        "anthropic-node",
        "openai-node",
        "fastmcp",
        "names",
        "json",
    ]
    | None,
    typer.Option(help="What to write it for. [default: the best fit]"),
]


def command(
    agent: Agent = None,
    target: Target = None,
    model: Model = None,
    environment: Environment = None,
    since: Since = None,
    optimize: Optimize = None,
    db: Db = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Print an agent's advice as configuration, ready to paste. It edits no file."""
    from toolpin.backend import open_backend
    from toolpin.cli.output import one_agent, print_config, print_notes_on
    from toolpin.settings import load_settings
    from toolpin_analysis.display import printable

    with open_backend(load_settings(), db, url, only_analyses=True) as backend:
        result = backend.recommend(since=since, agent=agent, optimize=optimize)
    if not result.agents:
        missing = f"The store has no traffic{f' from {agent}' if agent else ''} in this period."
        raise UserError(printable(" ".join([missing, *result.notes])))
    chosen = one_agent(result, agent, "--agent")
    print_notes_on(chosen.agent, result)
    print_config(chosen, target, model, environment, as_json)
