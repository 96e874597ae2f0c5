"""Taking up changed settings and tokens without a restart."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from toolpin.server.access import check_binding
from toolpin.settings import Role, Settings, settings_file
from toolpin_analysis.model.policy import Policy
from toolpin_collector.errors import UserError

_log = logging.getLogger("toolpin")
_TOKENS = [f"{role}_token{suffix}" for role in get_args(Role) for suffix in ("", "_file")]
RELOADED = {*Policy.model_fields, *_TOKENS, "report_to", "team_report_to"}


class Reloader:
    """It compares contents, since Kubernetes swaps a mounted file through links. `apply` may raise `UserError`."""

    def __init__(self, settings: Settings, load: Callable[[], Settings], apply: Callable[[Settings], None]) -> None:
        self._settings, self._load, self._apply = settings, load, apply
        self._seen = self._contents()
        self._loaded: list[bytes | None] | None = None
        with suppress(UserError):  # the file may have changed while the store was opened
            self._loaded = self._seen if load() == settings else None
        self._has_file = settings_file().exists()
        self.problem: str | None = None  # why the files as they are now were refused

    def poll(self) -> None:
        """A change counts once it is seen twice, because half of a file can be valid."""
        earlier, self._seen = self._seen, self._contents()
        if self._seen != earlier or self._seen == self._loaded:
            return
        self._loaded = self._seen
        try:
            self._reload()
        except UserError as error:
            self.problem = str(error)
            _log.error("Kept the old settings. %s", error)
        else:
            self.problem = None

    def _reload(self) -> None:
        if self._has_file and not settings_file().exists():
            raise UserError(f"{settings_file()} is gone.")
        found = self._load()
        settings = self._settings.model_copy(update={name: getattr(found, name) for name in RELOADED})
        check_binding(settings)
        self._apply(settings)
        self._settings, self._has_file = settings, settings_file().exists()
        _log.info("Reloaded the settings.")
        if waiting := [name for name in Settings.model_fields if getattr(found, name) != getattr(settings, name)]:
            _log.warning("These settings change only at a restart: %s.", ", ".join(waiting))

    def _contents(self) -> list[bytes | None]:
        paths = (settings_file(), *(self._settings.token_file(role) for role in get_args(Role)))
        return [_read(path) for path in paths if path]


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
