"""Codex CLI, which defers every MCP server that is not exempted."""

from toolpin_analysis.configs.advice import Advice, Draft
from toolpin_analysis.configs.quoting import quoted
from toolpin_analysis.result import ConfigFile


def write(advice: Advice) -> Draft:
    changes = advice.server_changes if advice.searches else dict.fromkeys(advice.all_servers, True)
    if not changes:
        why = "Codex defers MCP servers by default" if advice.searches else "The logs show no MCP server of your own"
        return Draft("toml", "", [f"{why}, so there is nothing to set."])
    notes = [
        *advice.server_notes(),
        "Add each line to that server's existing table in ~/.codex/config.toml, where _ in its name may be spelt -.",
        "Pasted as a table of its own, with no command or url, it stops Codex from starting.",
        'If the table has omit_tools_from already, change only "deferred" in it. Older builds ignore the key.',
    ]
    if not advice.searches:
        notes.append("Codex logs show only the servers that were searched or called. Any others stay deferred.")
    tables = "\n".join(_table(server, pinned) for server, pinned in changes.items())
    return Draft.of_files([ConfigFile("~/.codex/config.toml", "toml", tables)], notes)


def _table(server: str, pinned: bool) -> str:
    surfaces = '["deferred"]' if pinned else "[]"
    return f"[mcp_servers.{quoted(server)}]\nomit_tools_from = {surfaces}\n"
