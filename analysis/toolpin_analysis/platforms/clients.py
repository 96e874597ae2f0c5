"""The programs that call models: the user's own application, or a coding client."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Client:
    name: str  # a records.Host
    title: str
    # It has built-in tools and runs its own searches, pins whole servers, and need not log its whole tool list.
    coding: bool = True
    leaves_visible: str | None = None  # of a deferred tool; None: what the API leaves
    searches_from: Mapping[str | None, tuple[int, int]] = field(default_factory=dict)  # by Model.api, if earlier
    names_all_deferred: bool = False  # with search on, its own log names every tool that it defers
    logs_script_calls: bool = False  # the MCP calls that a script makes, which are all that it can pin
    supplied_servers: tuple[str, ...] = ()  # prefixes; these have no entry in a user's files to pin them in
    defers_built_ins: frozenset[str] = frozenset()  # once search is on
    mcp_config: str = "MCP_CONFIG"
    source: str = ""


APPLICATION = Client("api", "your application", coding=False)
CLIENTS = (
    Client(
        "claude-code",
        "Claude Code",
        leaves_visible="name",
        names_all_deferred=True,
        supplied_servers=("claude_ai_",),
        # As the `deferred_tools_delta` lines of the public git-sync transcripts list them.
        defers_built_ins=frozenset(
            re.findall(
                r"\w+",
                """AskUserQuestion CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree
                LSP ListMcpResourcesTool Monitor NotebookEdit PushNotification ReadMcpResourceTool RemoteTrigger
                SendMessage TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate WebFetch WebSearch""",
            )
        ),
        mcp_config=".mcp.json ~/.claude.json",
        source="https://code.claude.com/docs/en/mcp",
    ),
    Client(
        "codex",
        "Codex",
        leaves_visible="nothing",
        logs_script_calls=True,
        supplied_servers=("codex_apps",),  # a made-up entry for it stops Codex from starting
        mcp_config="~/.codex/config.toml",
        source="https://github.com/openai/codex, codex-rs/core/src/mcp_tool_exposure.rs",
    ),
    Client(
        "copilot",
        "Copilot CLI",
        leaves_visible="name",
        searches_from={"messages": (4, 0)},
        mcp_config="~/.copilot/mcp-config.json",
        source="GitHub Docs on tool search in Copilot CLI. They exclude Haiku, but 1.0.102 searches on Haiku 4.5",
    ),
)


def client_of(host: str) -> Client:
    return next((client for client in CLIENTS if client.name == host), APPLICATION)
