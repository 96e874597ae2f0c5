"""GitHub Copilot CLI. A setting pins a whole MCP server, so single tools are pinned by listing theirs twice."""

from toolpin_analysis import display
from toolpin_analysis.configs.advice import APPLY_DOES_IT, Advice, Draft
from toolpin_analysis.configs.quoting import json_files
from toolpin_collector.client_logs import PINNED_SUFFIX

SETTINGS, SERVERS = "~/.copilot/settings.json", "~/.copilot/mcp-config.json"


def write(advice: Advice) -> Draft:
    files: dict[str, object] = {}
    entries = _entries(advice) if advice.searches else {}
    if advice.switches or not entries:
        files[SETTINGS] = {"toolSearch": advice.searches}
    if entries:
        files[SERVERS] = {"mcpServers": entries}
    notes = [*advice.server_notes(), f"Merge this into {display.names(files)}, then start a new session."]
    if advice.searches:
        notes += [
            *advice.second_entry_notes(),
            "Copilot searches only from about 30 tools, and never defers its built-in tools.",
            "In version 1.0.102, naming tools in a custom agent does not pin them.",
        ]
    if advice.is_subagent:
        notes.append("A subagent shares these settings with its parent.")
    return Draft.of_files(json_files(files), [*notes, APPLY_DOES_IT])


def _entries(advice: Advice) -> dict[str, dict[str, object]]:
    entries: dict[str, dict[str, object]] = {
        server: {"deferTools": "never" if pinned else "auto"} for server, pinned in advice.server_changes.items()
    }
    for server, tools in advice.single_pins.items():
        entries.setdefault(server, {})["excludeTools"] = tools
        entries[server + PINNED_SUFFIX] = {"tools": tools, "deferTools": "never"}
    return entries
