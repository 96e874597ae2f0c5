"""Claude Code and the Agent SDK. A setting pins a whole MCP server, and a wrapper around one pins single tools."""

from toolpin_analysis import display
from toolpin_analysis.configs.advice import APPLY_DOES_IT, Advice, Draft
from toolpin_analysis.configs.quoting import json_files

SETTINGS, SERVERS = ".claude/settings.json", ".mcp.json"
WRAPPER = "toolpin-always-load"


def wrapper_arguments(tools: list[str]) -> list[str]:
    """What comes before the server's own command."""
    return [*(f"--tool={tool}" for tool in tools), "--"]


def wrapped_entries(advice: Advice) -> dict[str, dict[str, object]]:
    return {
        server: {"command": WRAPPER, "args": [*wrapper_arguments(tools), "COMMAND", "ARGS"]}
        for server, tools in advice.single_pins.items()
    }


def write(advice: Advice) -> Draft:
    files: dict[str, object] = {}
    changes = dict.fromkeys(advice.released_single_pins, False) | advice.server_changes if advice.searches else {}
    entries: dict[str, dict[str, object]] = {server: {"alwaysLoad": pinned} for server, pinned in changes.items()}
    entries |= wrapped_entries(advice)
    # On a build that cannot pin, only this setting can have kept a server loaded.
    if advice.switches or not entries or (advice.upgrade_notes and not all(changes.values())):
        files[SETTINGS] = {"env": {"ENABLE_TOOL_SEARCH": "true" if advice.searches else "false"}}
    if entries:
        files[SERVERS] = {"mcpServers": entries}
    notes = [*advice.server_notes(), f"Merge this into {display.names(files)}, then start a new session."]
    if entries:
        notes.append("Change each server's existing entry, wherever it is defined and however it is spelt.")
    if advice.searches:
        notes += _search_notes(advice)
    if advice.is_subagent:
        notes.append("A subagent shares these settings with its parent.")
    return Draft.of_files(json_files(files), [*notes, APPLY_DOES_IT])


def _search_notes(advice: Advice) -> list[str]:
    notes = []
    if any(advice.server_changes.values()):
        notes.append("Start-up waits up to 5 s for a server with alwaysLoad.")
    if advice.single_pins:
        notes.append(f"Delete any alwaysLoad from {display.names(advice.single_pins)}: even false undoes single pins.")
        notes.append(
            f"Put the server's own command and arguments in place of COMMAND and ARGS. {WRAPPER} comes with "
            "toolpin-exporter, and cannot wrap a remote server. A server's author can instead set "
            '_meta["anthropic/alwaysLoad"] to true on those tools.'
        )
    if released := advice.released_single_pins:
        notes.append(f"Start {display.names(released)} without {WRAPPER}, if that is what pins single tools there.")
    if advice.switches:
        notes.append("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS turns search off, and a proxy must pass on its blocks.")
    return notes
