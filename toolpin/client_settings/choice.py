"""Which agent's advice is meant for the folder that `toolpin apply` runs in."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from toolpin.client_settings.scopes import repository_root
from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.model.result import AgentResult, CohortResult, Result
from toolpin_analysis.ranking import active_cohorts
from toolpin_collector.client_logs import CLIENTS
from toolpin_collector.errors import UserError
from toolpin_collector.readers.clients.project import agent_for
from toolpin_collector.readers.options import ReadOptions


class Choice(NamedTuple):
    agent: AgentResult  # the one that holds the advice
    for_user: bool  # it is for all of a person's projects
    notes: list[str]
    elsewhere: bool = False  # the folder is another project, whose own files the advice says nothing about


def choose_agent(result: Result, name: str | None, client: str | None, folder: Path, options: ReadOptions) -> Choice:
    agents = {each.agent: each for each in result.agents if each.lead.host in ([client] if client else CLIENTS)}
    if not agents:
        raise UserError(f"There is no traffic from {client or 'a coding client'} here. Others have `toolpin config`.")

    def advised(agent: AgentResult) -> AgentResult:
        return agents.get(agent.shared.advised if agent.shared else agent.agent.partition("/")[0], agent)

    def holders(names: set[str]) -> set[str]:
        exact = [each for each in agents.values() if each.agent in names]
        return {advised(each).agent for each in exact or agents.values() if names & {each.agent, *each.aliases}}

    everyone = holders(set(agents))
    here = next(filter(None, (holders({each}) for each in _names_of(folder, options))), set())
    found = holders({name}) if name else here or everyone
    if len(found) != 1:
        problem = f"Several agents answer to {name or 'this folder'}" if found and (name or here) else None
        problem = problem or (f"No agent is named {name}" if name else "No agent is named after this folder")
        known = display.names(sorted(found or everyone), 20)
        raise UserError(f"{problem}. Run this in the project's folder, or give --agent with one of {known}.")
    agent = agents[min(found)]
    if agent.shared and agent.shared.scope != "project":
        note = f"This advice is for {display.names(agent.shared.agents, 5)} together."
        return Choice(agent, True, [note], agent.agent not in here)
    if agent.agent in here:
        return Choice(agent, False, [])
    # A person's only agent stands for all their work, wherever they ask.
    note = f"This advice is for {agent.agent}, which is not this folder's name."
    return Choice(agent, not name, [note], not name)


def other_advice(agent: AgentResult, chosen: CohortResult) -> list[str]:
    """A client has one set of settings for all its models, so what is written for one cohort reaches the others."""
    if len(agent.cohorts) == 1:
        return []
    notes = [f"This advice is for {cohort_name(chosen.model, chosen.environment)}. The settings apply to every model."]
    for other in active_cohorts(agent):
        if other is not chosen and other.verdict.change:
            whose = cohort_name(other.model, other.environment)
            notes.append(f"On {whose}: {other.verdict.summary} To apply that, name it with --model or --environment.")
    return notes


def _names_of(folder: Path, options: ReadOptions) -> list[str]:
    """The names that a session in this folder could get. Some logs give the repository, and some only the folder."""
    remote = None
    with suppress(OSError):
        asked = subprocess.run(["git", "config", "--get", "remote.origin.url"], cwd=folder, capture_output=True)
        remote = asked.stdout.decode(errors="replace").strip()
    places = [(folder, remote), (folder, None), (repository_root(folder), None)]
    return [agent_for(options, str(each), repository).name for each, repository in places]
