"""`toolpin config`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from toolpin.cli.options import Db, Environment, Json, Model, Optimize, Since, Url
from toolpin_collector.errors import UserError

if TYPE_CHECKING:
    from toolpin_analysis.result import AgentResult, Result

Agent = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="The agent. Needed when there is more than one.")
]
Target = Annotated[
    Literal["anthropic", "mcp-toolset", "openai", "claude-code", "copilot", "codex", "json"] | None,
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
    import msgspec

    from toolpin.backend import open_backend
    from toolpin.settings import load_settings
    from toolpin_analysis.cohorts import choose_cohort, cohort_key, which_cohort
    from toolpin_analysis.configs import best_target, config_for
    from toolpin_analysis.display import printable

    with open_backend(load_settings(), db, url, only_analyses=True) as backend:
        result = _only_agent(backend.recommend(since=since, agent=agent, optimize=optimize), agent)
    cohorts = result.cohorts or [result]
    keys = [cohort_key(each.model, each.environment) for each in cohorts]
    result = cohorts[chosen := choose_cohort(keys, result.agent, model, environment)]
    config = config_for(result, target or best_target(result))
    if len(cohorts) > 1:
        config = msgspec.structs.replace(config, notes=[*config.notes, which_cohort(*keys[chosen])])
    if as_json:
        print(msgspec.json.encode(config).decode())
    elif config.snippet:
        # Notes go to standard error, so that redirecting the output saves a valid file.
        print(config.snippet, end="", flush=True)
        print("", *(f"- {printable(note)}" for note in config.notes), sep="\n", file=sys.stderr)
    if not config.snippet:
        raise UserError(printable(" ".join(config.notes)))


def _only_agent(result: "Result", name: str | None) -> "AgentResult":
    from toolpin_analysis.display import names, printable

    agents = [agent for agent in result.agents if name in (None, agent.agent)]
    if len(agents) > 1:
        known = names(sorted(agent.agent for agent in agents), 20)
        raise typer.BadParameter(printable(f"choose one of {known}"), param_hint="--agent")
    if not agents:
        missing = f"The store has no traffic{f' from {name}' if name else ''} in this period."
        raise UserError(printable(" ".join([missing, *result.notes])))
    return agents[0]
