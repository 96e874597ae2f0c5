"""Showing a change, asking, and making it."""

from pathlib import Path

import typer

from toolpin.client_settings import undo
from toolpin.client_settings.choice import Choice, other_advice
from toolpin.client_settings.diff import diff_lines
from toolpin.client_settings.files import write_all
from toolpin.client_settings.plan import EditPlan, plan_changes
from toolpin.views.subjects import Subject
from toolpin.views.terminal import brief
from toolpin.views.terminal.console import open_console, text
from toolpin_analysis.cohorts import cohort_of
from toolpin_analysis.configs.advice import Advice
from toolpin_analysis.configs.bridges import is_only_at_bridge
from toolpin_analysis.platforms import client_of
from toolpin_collector.errors import UserError
from toolpin_collector.mcp_catalog.settings_text import read_content

_VERDICT_LINES = 8
_AT_THE_BRIDGE = "Tools behind a bridge are pinned at the bridge: `toolpin config` prints that setting."
_STYLES = {"+": "green", "-": "red"}


def apply_advice(
    choice: Choice, folder: Path, yes: bool, model: str | None = None, environment: str | None = None
) -> bool:
    """Whether the settings now follow all the advice that there is."""
    cohort = cohort_of(choice.agent, model, environment)
    verdict = cohort.verdict
    brief.print_cohort(open_console(), Subject(choice.agent, cohort), _VERDICT_LINES)
    _say(*choice.notes, *other_advice(choice.agent, cohort))
    if verdict.strategy == "unknown":
        raise UserError("There is no verdict yet, so nothing was changed.")
    if not verdict.change:
        _say("No change is advised, so nothing was changed.")
        return True
    if verdict.hold:
        raise UserError(f"Changes to this agent are on hold until {verdict.hold.until}, so nothing was changed.")
    if is_only_at_bridge(cohort):
        raise UserError(f"{_AT_THE_BRIDGE} Nothing was changed.")
    plan = plan_changes(Advice(cohort), Path.home() if choice.elsewhere else folder, choice.for_user)
    if any(tool.bridged and (tool.name in verdict.pins) == tool.deferred for tool in cohort.tools):
        plan.left_out.append(_AT_THE_BRIDGE)
    if not plan.files:
        _say(*plan.left_out, "Nothing was changed." if plan.left_out else "The settings follow this advice already.")
        return not plan.left_out
    diff = diff_lines(plan)
    contents = {file.path: file.edited() for file in plan.files}
    files = [undo.record_of(file, contents[file.path], plan.places, diff) for file in plan.files]
    _show(diff)
    _say(*plan.notes, *plan.left_out)
    if plan.left_out:
        _say("The figures above are for the whole advice, and this is only a part of it.")
    if not (yes or _agrees()):
        raise UserError("Nothing was changed. To write this without being asked, add --yes.")
    _write(plan, contents, undo.Record(cohort.host, diff, files, undo.project_of(folder)))
    _say(f"Written. Start a new {client_of(cohort.host).title} session to use it. To go back: toolpin apply --undo")
    return not plan.left_out


def undo_latest(client: str | None) -> None:
    record = undo.undo_latest(client, Path.cwd())
    _say(*(f"{'Restored' if Path(file.path).exists() else 'Removed'} {file.path}" for file in record.files))


def _agrees() -> bool:
    try:
        return typer.confirm("Write this?")
    except typer.Abort:
        return False


def _write(plan: EditPlan, contents: dict[Path, bytes], record: undo.Record) -> None:
    # A running client saves its own state in some of these files, perhaps while the question was open.
    for file in plan.files:
        if read_content(file.path) != file.content:
            raise UserError(f"{file.path} has just changed, so nothing was written. Run this again.")
    kept = undo.keep(record)
    try:
        write_all(contents)
    except UserError:
        if all(read_content(file.path) == file.content for file in plan.files):
            kept.unlink()
        raise


def _show(diff: list[str]) -> None:
    console = open_console()
    for line in ["", *diff, ""]:
        style = "bold" if line.startswith(("+++", "---")) else _STYLES.get(line[:1], "")
        console.print(text(line, style), soft_wrap=True)


def _say(*lines: str) -> None:
    console = open_console()
    for line in lines:
        console.print(text(line), soft_wrap=True)
