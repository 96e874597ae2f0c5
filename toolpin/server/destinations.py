"""Where reports go, from the Apprise URLs in the settings. A destination is named by its setting, never by its URL."""

import hashlib
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pydantic import SecretStr

from toolpin.settings import Settings
from toolpin_collector.errors import UserError
from toolpin_collector.loopback import exempt_from_proxy

if TYPE_CHECKING:
    from apprise import NotifyBase


class Destination(NamedTuple):
    """One URL, or one recipient of a mail URL."""

    setting: str
    team: str | None
    service: "NotifyBase"
    url_key: str
    address: str | None = None

    @property
    def key(self) -> str:
        """A recipient stays the same when the URL gets a new password or another recipient."""
        if self.address is None:
            return self.url_key
        return hashlib.sha256(f"{self.team!r} {self.address.lower()}".encode()).hexdigest()


def destinations_in(settings: Settings) -> dict[str, Destination]:
    """By key, so that one that is listed twice counts once."""
    lists: list[tuple[str, str | None, list[SecretStr]]] = [("report_to", None, settings.report_to)]
    lists += [(f"team_report_to.{team}", team, urls) for team, urls in settings.team_report_to.items()]
    found: dict[str, Destination] = {}
    for name, team, urls in lists:
        for position, url in enumerate(urls):
            for destination in _read_url(f"{name}[{position}]", team, url.get_secret_value().strip()):
                found.setdefault(destination.key, destination)
    return found


def slow_hash(secret: str, salt: str) -> str:
    """Receipts go into the store and its backups, and a URL may hold a short password."""
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), salt.encode(), 50_000).hex()


def _read_url(setting: str, team: str | None, url: str) -> Iterator[Destination]:
    import apprise
    from apprise.plugins.email.base import NotifyEmail

    from toolpin.server.mail import recipients_of

    # Apprise quotes URLs in its messages, and so does urllib3 under it.
    for library in ("apprise", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    service = apprise.Apprise.instantiate(url)
    if service is None:
        raise UserError(
            f"Fix the setting {setting}: Apprise does not take it as a URL (mailtos://, slack://, jsons://)."
        )
    exempt_from_proxy(service.host or "")
    whole = Destination(setting, team, service, slow_hash(url, f"toolpin {team!r}"))
    if type(service) is not NotifyEmail:
        yield whole
    elif not service.targets:
        raise UserError(f"Fix the setting {setting}: it has no valid address in `to`.")
    else:
        yield from (whole._replace(address=address) for address in recipients_of(service))
