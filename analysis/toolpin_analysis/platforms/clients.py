"""The programs that call models: the user's own application, or a coding client."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache


@dataclass(frozen=True)
class SinglePins:
    """A way to pin single tools where only whole servers have a setting."""

    action: str
    start_seconds: float  # assumed, for each such server
    renames: bool


# A server started with npx or uvx takes one to two seconds, part of it beside the client's own start.
_LISTED_TWICE = SinglePins("list {servers} twice, which starts a second process", 1.0, renames=True)
# A bare Python process starts in under a tenth of a second.
_WRAPPED = SinglePins("start {servers} through a small wrapper process", 0.1, renames=False)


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
    # Bytes and punctuation marks in the mean definition of a built-in tool that stays loaded, and of one of those.
    built_in_sizes: tuple[tuple[int, int], tuple[int, int]] | None = None
    search_off: str = ""  # why it may be, and the setting
    pins_from: tuple[int, ...] = ()  # the first version that can pin
    single_pins: SinglePins | None = None
    tool_name: str = "mcp__{server}__{member}"
    not_in_names: str = r"[^\w-]"  # what becomes `_` in a tool's name
    most_built_ins: int = 0  # where its log counts tools without naming them
    mcp_config: str = "MCP_CONFIG"
    source: str = ""

    def can_pin(self, version: str | None) -> bool:
        """An unknown version is taken to be recent."""
        numbers = tuple(int(number) for number in re.findall(r"\d{1,9}", version or "")[:3])
        return not numbers or numbers >= self.pins_from

    def spelt(self, text: str) -> str:
        """As it stands in a tool's name."""
        return re.sub(self.not_in_names, "_", text)

    def name_of(self, server: str, member: str) -> str:
        return self.tool_name.format(server=self.spelt(server), member=self.spelt(member))

    def member_in(self, name: str, server: str) -> str | None:
        prefix = self.name_of(server, "")
        return name.removeprefix(prefix) or None if name.startswith(prefix) else None

    def split(self, name: str, servers: Iterable[str]) -> tuple[str, str] | None:
        """A tool's server and member, or None for the client's own. A name can be ambiguous, so `servers` go first."""
        for server in servers:
            if member := self.member_in(name, server):
                return server, member
        # A member with an underscore hardly ever has a hyphen too.
        server = "(.+)" if self.tool_name.endswith("-{member}") and "_" in name.rpartition("-")[2] else "(.+?)"
        parts = re.fullmatch(self.tool_name.format(server=server, member="(.+)"), name)
        return (parts[1], parts[2]) if parts else None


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
        built_in_sizes=((4500, 170), (2720, 130)),  # as 2.1.358 sends them
        search_off="A gateway can cause that: ENABLE_TOOL_SEARCH=true turns it on, if the gateway passes it through.",
        pins_from=(2, 1, 121),  # anthropics/claude-code issue 54158
        single_pins=_WRAPPED,
        mcp_config=".mcp.json ~/.claude.json",
        source="https://code.claude.com/docs/en/mcp",
    ),
    Client(
        "codex",
        "Codex",
        leaves_visible="nothing",
        logs_script_calls=True,
        supplied_servers=("codex_apps",),  # a made-up entry for it stops Codex from starting
        single_pins=_LISTED_TWICE,
        not_in_names=r"\W",
        mcp_config="~/.codex/config.toml",
        source="https://github.com/openai/codex, codex-rs/core/src/mcp_tool_exposure.rs",
    ),
    Client(
        "copilot",
        "Copilot CLI",
        leaves_visible="name",
        searches_from={"messages": (4, 0)},
        single_pins=_LISTED_TWICE,
        search_off="Copilot CLI searches only with about 30 tools or more, and unless toolSearch is false.",
        tool_name="{server}-{member}",
        most_built_ins=25,  # 1.0.102 has 17 or 18 offline, and a few more when signed in (assumed)
        mcp_config="~/.copilot/mcp-config.json",
        source="GitHub Docs on tool search in Copilot CLI. They exclude Haiku, but 1.0.102 searches on Haiku 4.5",
    ),
)


@cache
def client_of(host: str) -> Client:
    return next((client for client in CLIENTS if client.name == host), APPLICATION)
