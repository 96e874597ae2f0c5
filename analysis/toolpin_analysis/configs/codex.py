"""Codex CLI, which defers every MCP server that is not exempted. Single tools are pinned by listing theirs twice."""

from toolpin_analysis.configs.advice import APPLY_DOES_IT, Advice, Draft
from toolpin_analysis.configs.quoting import quoted
from toolpin_analysis.model.advice import ConfigFile
from toolpin_collector.client_logs import PINNED_SUFFIX

Tables = dict[str, dict[str, list[str]]]


def write(advice: Advice) -> Draft:
    tables = server_tables(advice)
    if not tables:
        why = "Codex defers MCP servers by default" if advice.searches else "The logs show no MCP server of your own"
        return Draft("toml", "", advice.second_entry_notes() or [f"{why}, so there is nothing to set."])
    notes = [
        *advice.server_notes(),
        "Add each line to that server's existing table in ~/.codex/config.toml, where _ in its name may be spelt -.",
        *advice.second_entry_notes(),
        "A table with no command or url stops Codex from starting.",
        'If the table has omit_tools_from already, change only "deferred" in it. Older builds ignore the key.',
    ]
    if not advice.searches:
        notes.append("Older logs show only the servers that were searched or called. Any others stay deferred.")
    text = "\n".join(written(server, table) for server, table in tables.items())
    return Draft.of_files([ConfigFile("~/.codex/config.toml", "toml", text)], [*notes, APPLY_DOES_IT])


def server_tables(advice: Advice) -> Tables:
    changes = advice.server_changes if advice.searches else dict.fromkeys(advice.all_servers, True)
    tables: Tables = {server: {"omit_tools_from": ["deferred"] if pinned else []} for server, pinned in changes.items()}
    for server, tools in advice.single_pins.items():
        tables.setdefault(server, {})["disabled_tools"] = tools
        tables[server + PINNED_SUFFIX] = {"enabled_tools": tools, "omit_tools_from": ["deferred"]}
    return tables


def written(server: str, table: dict[str, list[str]]) -> str:
    lines = (f"{key} = [{', '.join(map(quoted, values))}]\n" for key, values in table.items())
    return f"[mcp_servers.{quoted(server)}]\n{''.join(lines)}"
