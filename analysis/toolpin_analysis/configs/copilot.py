"""GitHub Copilot CLI, where a user can pin whole MCP servers, or the tools that a custom agent names."""

from toolpin_analysis import display
from toolpin_analysis.configs.advice import Advice, Draft
from toolpin_analysis.configs.quoting import json_files, quoted

SETTINGS, SERVERS = "~/.copilot/settings.json", "~/.copilot/mcp-config.json"


def write(advice: Advice) -> Draft:
    files: dict[str, object] = {}
    changes = advice.server_changes if advice.searches else {}
    if advice.switches or not changes:
        files[SETTINGS] = {"toolSearch": advice.searches}
    if changes:
        modes = {server: {"deferTools": "never" if pinned else "auto"} for server, pinned in changes.items()}
        files[SERVERS] = {"mcpServers": modes}
    notes = [*advice.server_notes(), f"Merge this into {display.names(files)}, then start a new session."]
    if advice.searches:
        notes.append("Copilot searches only from about 30 tools, and never defers its built-in tools.")
    return Draft.of_files(json_files(files), [*notes, *_custom_agent_notes(advice)])


def _custom_agent_notes(advice: Advice) -> list[str]:
    """These are notes, not part of the snippet, because a `tools` list also limits what the agent may call."""
    notes = []
    if advice.is_subagent:
        notes.append("These files apply to the parent agent too, so read its verdict first.")
    if advice.searches:
        notes.append(
            "A custom agent (.github/agents/*.md) loads every tool that its tools list names. To search them "
            "instead, add this to its front matter: deferred-tool-loading: true"
        )
    elif advice.is_subagent:
        notes.append(
            "To load everything for one custom agent alone, name its tools in the tools list of its front matter, "
            "with deferred-tool-loading: false"
        )
    single = [quoted(f"{tool.server}/{tool.member}") for tool in advice.pins if tool.server and tool.member]
    if advice.searches and single:
        notes.append(
            "To pin single tools, use a custom agent without that line. It may call only what its list allows, so "
            f"add the rest of what it needs to: tools: [{', '.join(single)}]"
        )
    return notes
