"""A bridge among a coding client's servers: its pins are set at the bridge, and the client's own stay apart."""

from tests.support import client_logs as logs
from tests.support.bridged import bridged_log, defined, tasks
from tests.support.command import json_of, toolpin, write_log
from tests.support.exchanges import references, result, use

PAIR = [defined("mcp__gw__search_tools"), defined("mcp__gw__call_tool")]


def transcript(client_searches):
    """Every session first calls a server that is loaded. With the client's search on, it then looks the pair up."""
    names, lines = [tool["name"] for tool in PAIR], []
    for entry in bridged_log(tasks(20), PAIR):
        second, own = entry["timestamp"] - logs.EPOCH, {"sessionId": entry["session"]}
        *earlier, last = entry["request"]["messages"]
        if earlier:
            lines.append(logs.hears(second, *last["content"], **own))
        else:
            steps = [("mcp__jira__get", "Done.")]
            if client_searches:
                lines.append(logs.attaches(second - 9, "deferred_tools_delta", addedNames=names, **own))
                steps.append(("ToolSearch", references(*names)))
            for place, (name, content) in enumerate(steps):
                call = f"{entry['session']}-{place}"
                lines.append(logs.says(second - 8 + 2 * place, f"msg_{call}", use(name, call), **own))
                lines.append(logs.hears(second - 7 + 2 * place, result(call, content), **own))
        message = entry["response"] | {"model": "claude-sonnet-4-6"}
        lines.append(logs.claude_line("assistant", second + 2, message=message, **own))
    return lines


def analysed(folder, client_searches):
    write_log(folder / "log.jsonl", transcript(client_searches))
    (agent,) = json_of(toolpin(folder, "analyze", "log.jsonl", "--json"))["agents"]
    assert "read_invoice" in agent["verdict"]["pins"]
    return agent


def test_with_the_clients_search_off_its_servers_are_no_pins_and_its_settings_stay(tmp_path):
    agent = analysed(tmp_path, client_searches=False)
    assert agent["verdict"]["current_pins"] == []
    assert [config["target"] for config in agent["configs"]] == ["fastmcp", "names", "json"]
    applied = toolpin(tmp_path, "apply", "log.jsonl", "--agent", "shop", "--yes", HOME=tmp_path)
    assert (applied.returncode, "pinned at the bridge" in applied.stderr) == (1, True)


def test_looking_the_bridge_up_is_no_fruitless_search_and_each_pin_has_its_own_config(tmp_path):
    agent = analysed(tmp_path, client_searches=True)
    snippets = {config["target"]: config["snippet"] for config in agent["configs"]}
    assert agent["search"]["fruitless"] == 0
    assert ("read_invoice" in snippets["fastmcp"], "jira" in snippets["fastmcp"]) == (True, False)
    assert ("read_invoice" in snippets["claude-code"], "jira" in snippets["claude-code"]) == (False, True)
