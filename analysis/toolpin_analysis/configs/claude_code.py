"""Claude Code and the Agent SDK, where a user can pin whole MCP servers only."""

from toolpin_analysis import display
from toolpin_analysis.configs.advice import Advice, Draft
from toolpin_analysis.configs.quoting import json_files

SETTINGS, SERVERS = ".claude/settings.json", ".mcp.json"


def write(advice: Advice) -> Draft:
    files: dict[str, object] = {}
    changes = advice.server_changes if advice.searches else {}
    if advice.switches or not changes:
        files[SETTINGS] = {"env": {"ENABLE_TOOL_SEARCH": "true" if advice.searches else "false"}}
    if changes:
        files[SERVERS] = {"mcpServers": {server: {"alwaysLoad": pinned} for server, pinned in changes.items()}}
    notes = [*advice.server_notes(), f"Merge this into {display.names(files)}, then start a new session."]
    if changes:
        notes.append("Add alwaysLoad to each server's existing entry, wherever it is defined and however it is spelt.")
    if advice.searches:
        notes += _search_notes(advice)
    if advice.is_subagent:
        notes.append("A subagent shares these settings with its parent, so read the parent's verdict first.")
    return Draft.of_files(json_files(files), notes)


def _search_notes(advice: Advice) -> list[str]:
    notes = []
    if any(advice.server_changes.values()):
        notes.append("Start-up waits up to 5 s for a server with alwaysLoad.")
    if single := [tool.name for tool in advice.pins if tool.server and tool.server not in advice.servers]:
        notes.append(
            "Only a server's author can pin one tool. If that is you, set "
            f'_meta["anthropic/alwaysLoad"] to true on {display.names(single, 5)}.'
        )
    if advice.switches:
        notes.append("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS turns search off, and a proxy must pass on its blocks.")
    return notes
