"""What connecting to a server will do, in words that hold no value from its settings or from the environment."""

import re
from itertools import pairwise
from pathlib import PurePath

from toolpin_collector.mcp_catalog.config import Server, without_defaults

_HIDDEN = "..."
# No rule can tell a secret from another argument, so only what is known to be neither is shown.
_OPTION = re.compile(r"-[A-Za-z]|--[a-z][a-z-]{0,39}")
_SUBCOMMANDS = frozenset({"dlx", "exec", "mcp", "run", "serve", "start", "stdio", "tool", "x"})
_LAUNCHER = re.compile(r"npx|npm|pnpm|yarn|bunx?|node|deno|uvx?|pipx|python[\d.]*|py")
_SWITCHES = frozenset({"-y", "--yes", "-m", "-u", "-q", "--quiet"})  # a launcher's options that take no value
_PACKAGE_OR_PATH = re.compile(r"(?!.*://)(?:[A-Za-z]:)?[\w@./\\~][\w@./\\~+-]*")
_ORIGIN = re.compile(r"(https?://)(?:[^/?#]*@)?([\w.${}-]+|\[[\w:.]+\])(:\d+(?![^/?#]))?|\$\{?\w+\}?")


def action_of(server: Server) -> str:
    sent = ", ".join(f"${name}" for name in server.variables())
    if not server.command:
        return f"connect to {_origin(server.url or '')}" + (f", and send it {sent}" if sent else "")
    given = []
    if not server.literal:
        given.append("your whole environment")
    if sent:
        given.append(f"{sent} by name")
    if server.env:
        given.append(f"values for {', '.join(server.env)}")
    command = _command(without_defaults(server.command), [str(each) for each in server.args])
    return f"start {command}" + (f", and give it {'; '.join(given)}" if given else "")


def _origin(url: str) -> str:
    match = _ORIGIN.match(without_defaults(url))
    if not match:
        return _HIDDEN
    return "".join(match.groups("")) or match[0]


def _command(command: str, arguments: list[str]) -> str:
    """The program, the package or script that it runs, and the names of its options."""
    program, _, rest = command.partition(" -")
    words = [program if "=" not in program else _HIDDEN]
    if rest:
        words.append(_HIDDEN)
    awaits_target = bool(_LAUNCHER.fullmatch(PurePath(program).name.removesuffix(".exe").removesuffix(".cmd")))
    for before, argument in pairwise(["", *arguments]):
        name, equals, _ = argument.partition("=")
        may_be_a_value = before.startswith("-") and before not in _SWITCHES and "=" not in before
        if _OPTION.fullmatch(name):
            words.append(f"{name}={_HIDDEN}" if equals else name)
        elif argument in _SUBCOMMANDS:
            words.append(argument)
        elif awaits_target and not may_be_a_value and _PACKAGE_OR_PATH.fullmatch(argument):
            words.append(argument)
            awaits_target = False
        else:
            words.append(_HIDDEN)
            awaits_target = False
    return " ".join(words)
