"""The one command to run after reading a result, with the options of the command that gave it."""

import os
import shlex
from datetime import datetime
from typing import TYPE_CHECKING, Any

import typer

from toolpin_collector.client_logs import CLIENTS

if TYPE_CHECKING:
    from toolpin.rollouts.rollout import Rollout, Standing
    from toolpin_analysis.model.result import Result

_ABOUT_OUTPUT = {"--json", "--report", "--details", "--print-config"}
_WHERE_STORED = ("--db", "--url")
_AFTER_STATUS = {"better": "promote", "worse": "stop", "no_difference": "stop", "invalid": "stop"}


def next_command(context: typer.Context, result: "Result") -> str | None:
    """Leads from a fleet to its first agent, and on to the config, or to the reasons if nothing is to change."""
    from toolpin.views.folding import fold
    from toolpin_analysis.ranking import foremost

    if not result.agents:
        return None
    rows, small = fold(result.agents)
    agent, given, here = rows[0].agent if rows else result.agents[0], _given(context), str(context.info_name)
    picker = "--agent" if here == "recommend" else "--only"
    chosen = {picker: [agent.agent]}
    if small or any(row.agent is not agent for row in rows):
        return _line(here, given | chosen)
    if len(result.agents) > 1:
        given |= chosen
    if agent.shared and agent.shared.advised != agent.agent:
        return _line(here, given | {picker: [agent.shared.advised]})
    is_live = any(each.state in ("running", "promoted") for each in agent.experiments)
    if is_live and here == "recommend" and "--parquet" not in given:
        return _experiment(context, "status", agent.agent)
    cohort = foremost(agent)
    only_to_try = cohort.verdict.worth_trying and not (cohort.verdict.change or cohort.verdict.hold)
    if only_to_try and here == "recommend" and "--parquet" not in given:
        return _experiment(context, "start", agent.agent)
    if not cohort.verdict.change or cohort.verdict.hold or "--parquet" in given:
        return None if context.params["details"] else _line(here, given | {"--details": []})
    for_company = agent.shared and agent.shared.scope == "company"
    if cohort is not agent.lead:
        if here not in ("recommend", "analyze"):
            return _line(here, given | {"--details": []})
        given |= {"--model": [cohort.model or ""], "--environment": [cohort.environment or ""]}
    elif cohort.host in CLIENTS and not for_company and _apply_can_repeat(here, given):
        return _line("apply", {flag: given[flag] for flag in given if flag != picker} | {"--agent": [agent.agent]})
    if here == "recommend":
        return _line("config", given | chosen)
    return _line(here, given | {"--print-config": []})


def after_standing(context: typer.Context, standing: "Standing") -> str | None:
    if not standing.experiments:
        return _experiment(context, "start", standing.agent)
    for live in standing.live:
        statuses = {each.status for each in standing.experiments if each.name == live.name}
        action = _AFTER_STATUS.get(statuses.pop()) if len(statuses) == 1 else None
        if live.state == "running" and action:
            return _experiment(context, action, standing.agent, live.name)
    return None


def after_rollout(context: typer.Context, rollout: "Rollout") -> str | None:
    if rollout.state != "promoted":
        return _experiment(context, "status", rollout.agent) if rollout.state == "running" else None
    cohort = {}
    if rollout.other_cohorts:
        cohort = {"--model": [rollout.model or ""], "--environment": [rollout.environment or ""]}
    return _line("config", {"--agent": [rollout.agent]} | cohort | _store(context))


def _experiment(context: typer.Context, action: str, agent: str, name: str | None = None) -> str:
    named = {"--name": [name]} if name else {}
    return _line("experiment", {"": [action], "--agent": [agent]} | named | _store(context))


def _store(context: typer.Context) -> dict[str, list[str]]:
    return {flag: values for flag, values in _given(context).items() if flag in _WHERE_STORED}


def _apply_can_repeat(command: str, given: dict[str, list[str]]) -> bool:
    """It reads a store or logs again, but not standard input, and renames or labels nothing."""
    altered = given.keys() & {"--agent", "--label"} or "-" in given.get("", ())
    return command == "recommend" or (command == "analyze" and not altered)


def _given(context: typer.Context) -> dict[str, list[str]]:
    """The values of each flag that was given. Paths stand under no flag."""
    given: dict[str, list[str]] = {}
    for parameter in context.command.params:
        value, flag = context.params.get(parameter.name or ""), parameter.opts[0]
        if value and flag not in _ABOUT_OUTPUT:
            values = value if isinstance(value, list | tuple) else [value]
            given[flag if flag.startswith("-") else ""] = [_typed(each) for each in values]
    return given


def _typed(value: Any) -> str:
    return value.isoformat().removesuffix("T00:00:00+00:00") if isinstance(value, datetime) else str(value)


def _line(command: str, options: dict[str, list[str]]) -> str:
    words = ["toolpin", command]
    for flag, values in options.items():
        words += ([word for value in values for word in (flag, value)] or [flag]) if flag else values
    # Run as it stands, the command would wait for the keyboard.
    piped = "pipe the same logs to " if "-" in options.get("", ()) else ""
    return piped + " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """What a terminal must not be sent is written in escapes that a shell reads back."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = "".join(chr(byte) if bytes([byte]).isalnum() else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{escaped}'"
