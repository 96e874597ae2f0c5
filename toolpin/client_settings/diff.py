"""A diff that cannot show a secret: it has only the changed entries, and only the values that toolpin itself sets."""

import json
from difflib import unified_diff
from pathlib import Path
from typing import Any

from toolpin.client_settings.edits import Table
from toolpin.client_settings.plan import EditPlan
from toolpin.client_settings.scopes import Place, table_at
from toolpin_analysis.configs.claude_code import WRAPPER

HIDDEN = "..."
_SHOWN = {
    *("ENABLE_TOOL_SEARCH", "alwaysLoad"),
    *("toolSearch", "deferTools", "tools", "excludeTools"),
    *("omit_tools_from", "enabled_tools", "disabled_tools"),
}
_SCOPES = {
    "local": "local scope: you, in this project",
    "project": "project scope: everyone who uses it",
    "user": "user scope: all your projects",
}


def diff_lines(plan: EditPlan) -> list[str]:
    lines = []
    for place in plan.places:
        old, new = table_at(place.file.original, place.keys), place.table
        if keys := [key for key in {**old, **new} if old.get(key) != new.get(key)]:
            before, after = _view(place, old, keys), _view(place, new, keys)
            path = place.file.path
            lines += [
                f"--- {'/dev/null' if place.file.content is None else path}",
                f"+++ {path} ({_SCOPES[place.scope]})",
            ]
            lines += list(unified_diff(before, after, n=len(before), lineterm=""))[3:]
    return lines


def _view(place: Place, table: Table, keys: list[str]) -> list[str]:
    form = "{} = {}" if place.file.is_toml else '"{}": {}'
    lines = []
    for key in filter(table.__contains__, keys):
        name, value = json.dumps(key, ensure_ascii=False), table[key]
        if not isinstance(value, dict):
            lines.append(form.format(key, json.dumps(value if key in _SHOWN else HIDDEN)))
            continue
        shown = _shown(value)
        members = [form.format(k, json.dumps(v)) for k, v in shown.items()]
        if len(shown) < len(value):
            members.insert(0, HIDDEN)
        if place.file.is_toml:
            lines += [f"[{'.'.join(place.keys)}.{name}]", *members]
        else:
            lines += [f"{name}: {{", *(f"  {member}" for member in members), "}"]
    return lines


def _shown(entry: Table) -> dict[str, Any]:
    shown = {key: value for key, value in entry.items() if key in _SHOWN and not isinstance(value, dict)}
    command, arguments = entry.get("command"), entry.get("args")
    if isinstance(command, str) and Path(command).stem == WRAPPER and isinstance(arguments, list) and "--" in arguments:
        shown |= {"command": command, "args": [*arguments[: arguments.index("--") + 1], HIDDEN]}
    return shown
