"""Settings that a company manages, which reach every developer's coding client at once."""

from toolpin_analysis import display
from toolpin_analysis.configs import claude_code, codex
from toolpin_analysis.configs.advice import Advice, Draft
from toolpin_analysis.configs.quoting import json_files
from toolpin_analysis.model.advice import ConfigFile
from toolpin_analysis.model.result import CohortResult

_SETTINGS, _SERVERS = "/etc/claude-code/managed-settings.json", "/etc/claude-code/managed-mcp.json"
_CODEX = "/etc/codex/config.toml"
_SPELLING = "Spell each server as developers do: logs can have _ in place of its punctuation."
_ROLL_OUT = "These paths are for Linux. Give the files to a few machines first."


def fits(result: CohortResult) -> bool:
    """Copilot CLI's managed settings have no key for search or pins."""
    return result.host in ("claude-code", "codex")


def write(advice: Advice) -> Draft:
    return _for_codex(advice) if advice.result.host == "codex" else _for_claude_code(advice)


def _for_claude_code(advice: Advice) -> Draft:
    settings: dict[str, object] = {"env": {"ENABLE_TOOL_SEARCH": "true" if advice.searches else "false"}}
    files: dict[str, object] = {_SETTINGS: settings}
    changes = dict.fromkeys(advice.released_single_pins, False) | advice.server_changes if advice.searches else {}
    notes = []
    if advice.single_pins:
        entries: dict[str, dict[str, object]] = {
            server: {"command": "COMMAND", "args": ["ARGS"]} for server in advice.all_servers
        }
        entries |= {server: {**entries.get(server, {}), "alwaysLoad": pinned} for server, pinned in changes.items()}
        files[_SERVERS] = {"mcpServers": entries | claude_code.wrapped_entries(advice)}
        notes += [
            "Put each server's own command and arguments in place of COMMAND and ARGS.",
            f"{_SERVERS} turns off every server that it does not list, so add all that developers need.",
            f"Single pins need that file, and {claude_code.WRAPPER} (from toolpin-exporter) on every machine. They "
            "cannot pin part of a remote server. For whole servers only, set single_pins = false.",
        ]
    elif changes:
        remote = {"type": "http", "url": "URL"}
        settings["managedMcpServers"] = {server: {**remote, "alwaysLoad": pinned} for server, pinned in changes.items()}
        notes += [
            "Put each server's https address in place of URL. The entry replaces a developer's own of that name.",
            f"managedMcpServers ignores a server that a command starts. Put such an entry under mcpServers in "
            f"{_SERVERS}, which turns off every server that it does not list.",
        ]
    if notes:
        notes.append(_SPELLING)
    merge = f"Merge this into {display.names(files)}. {_ROLL_OUT}"
    return Draft.of_files(json_files(files), [*advice.server_notes(), merge, *notes])


def _for_codex(advice: Advice) -> Draft:
    if not (tables := codex.server_tables(advice)):
        return codex.write(advice)
    text = "\n".join(codex.written(server, table) + 'command = "COMMAND"\n' for server, table in tables.items())
    notes = [
        *advice.server_notes(),
        f"Merge this into {_CODEX}. {_ROLL_OUT}",
        "Put each server's own command and args, or its url, in place of the command line. A table with neither "
        "stops Codex from starting for anyone who lacks that server.",
        _SPELLING,
        *advice.second_entry_notes(),
    ]
    return Draft.of_files([ConfigFile(_CODEX, "toml", text)], notes)
