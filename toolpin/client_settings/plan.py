"""From one agent's advice to the changes that its client's files need."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from toolpin.client_settings.files import SettingsFile
from toolpin.client_settings.pinning import CannotPin, ListedTwice, pin_with_wrapper
from toolpin.client_settings.scopes import Place, server_places, switch_places
from toolpin_analysis import display
from toolpin_analysis.configs.advice import Advice
from toolpin_collector.errors import UserError

_PINNING: dict[str, Callable[[Place, str, bool, list[str], bool], list[str]]] = {
    "claude-code": pin_with_wrapper,
    "copilot": ListedTwice("tools", "excludeTools", "deferTools"),
    "codex": ListedTwice("enabled_tools", "disabled_tools", "omit_tools_from"),
}
# The key that turns search on or off, and its value for on and for off. Codex has none.
_SWITCHES: dict[str, tuple[str, object, object]] = {
    "claude-code": ("ENABLE_TOOL_SEARCH", "true", "false"),
    "copilot": ("toolSearch", True, False),
}


@dataclass
class EditPlan:
    places: list[Place] = field(default_factory=list)  # their files hold the changed data
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # the parts of the advice that cannot be written, and why

    @property
    def files(self) -> list[SettingsFile]:
        return [file for file in dict.fromkeys(place.file for place in self.places) if file.changed]


def plan_changes(advice: Advice, folder: Path, for_user: bool = False) -> EditPlan:
    """`for_user`: the advice is for all of a person's projects, so a new setting goes into their own file."""
    client, plan = advice.result.host, EditPlan(notes=advice.upgrade_notes)
    if advice.searches:
        _pin(plan, advice, folder, advice.servers)
    elif client not in _SWITCHES:
        _pin(plan, advice, folder, advice.all_servers)
    if advice.switches and client in _SWITCHES:
        if plan.left_out:
            plan.left_out.append("Search stays off, because it may not pay without those pins.")
        else:
            places = switch_places(client, folder)
            _switch(places, _SWITCHES[client], advice.searches, for_user)
            plan.places += places
    return plan


def _pin(plan: EditPlan, advice: Advice, folder: Path, whole: list[str]) -> None:
    client, single = advice.result.host, advice.single_pins
    plan.places += (places := server_places(client, folder))
    changing = {*whole, *single, *advice.server_changes, *advice.released_single_pins}
    for server in sorted({*advice.all_servers, *changing}):
        try:
            if found := _definition(places, server, client, twice=server in single):
                plan.notes += _PINNING[client](*found, server in whole, single.get(server, []), server in changing)
            elif server in changing:
                looked = display.names(dict.fromkeys(str(place.file.path) for place in places))
                raise CannotPin(f"is not defined in {looked}. If a project defines it, run this in that project")
        except CannotPin as error:
            if server in changing:
                plan.left_out.append(f"Left out: {server} {error}.")


def _switch(settings: list[Place], switch: tuple[str, object, object], searches: bool, for_user: bool) -> None:
    key, on, off = switch
    place = next((place for place in settings if key in place.table), settings[-1 if for_user else 0])
    table = place.file.data
    for name in place.keys:
        table = table.setdefault(name, {})
        if not isinstance(table, dict):
            raise UserError(f"In {place.file.path}, {name} is not a JSON object, so nothing was changed.")
    table[key] = on if searches else off


def _definition(places: list[Place], server: str, client: str, twice: bool) -> tuple[Place, str] | None:
    """The entry that wins, under the file's own spelling. Logs can have _ in place of any punctuation."""
    entries = [(place, name) for place in places for name, entry in place.table.items() if isinstance(entry, dict)]
    found = [each for each in entries if each[1] == server]
    found = found or [each for each in entries if _plain(each[1]) == _plain(server)]
    if len(names := sorted({name for _, name in found})) > 1:
        raise CannotPin(f"could be any of {display.names(names)}")
    if client == "codex" and len(found) > 1:
        # Codex merges a server's tables key by key. A whole copy would carry the user's secrets into a project's file.
        if twice:
            raise CannotPin("has settings in several files, so it cannot be listed twice. Keep them in one")
        found = [(place, name) for place, name in found if "omit_tools_from" in place.table[name]] or found
    return found[0] if found else None


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", name)
