"""Settings, from flags, `TOOLPIN_*` variables and `toolpin.toml`, in that order."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, PrivateAttr, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from toolpin_analysis.model.policy import Policy
from toolpin_collector.bridges.pairs import Bridge
from toolpin_collector.errors import UserError
from toolpin_collector.readers.options import EvaluationRule, NamingRule, ReadOptions

Positive = Annotated[int, Field(gt=0)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
LogFormat = Literal["text", "json"]
Role = Literal["ingest", "read", "metrics", "admin"]
_SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://.*")
# These say where secrets or records go, or which file is read as a secret. Any cloned folder can bring a toolpin.toml.
_SENSITIVE = ("url", "spark", "report_to", "team_report_to", *(f"{role}_token_file" for role in get_args(Role)))


class Settings(BaseSettings, Policy):
    model_config = SettingsConfigDict(env_prefix="TOOLPIN_", env_ignore_empty=True, extra="forbid")

    db: Path = Path("toolpin.duckdb")
    url: str | None = None
    keep_queries: bool | None = None
    naming: list[NamingRule] = []
    evaluation: EvaluationRule | None = None
    bridges: list[Bridge] = []

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8741
    ingest_token: SecretStr | None = None
    read_token: SecretStr | None = None
    metrics_token: SecretStr | None = None
    admin_token: SecretStr | None = None
    ingest_token_file: Path | None = None
    read_token_file: Path | None = None
    metrics_token_file: Path | None = None
    admin_token_file: Path | None = None
    allow_unauthenticated: bool = False
    public_url: Annotated[str, Field(pattern=r"^https?://[^\s/?#@]+(/[^\s?#]*)?$")] | None = None
    allowed_hosts: list[str] = []
    log_format: LogFormat = "text"
    max_agents: Positive = 1000
    analysis_minutes: Annotated[float, Field(gt=0)] = 15
    collect_only: bool = False
    retention_days: Positive | None = None
    parquet: list[Path] = []
    spark: str | None = None

    report_day: Weekday = "mon"
    report_hour: Annotated[int, Field(ge=0, le=23)] = 8
    report_timezone: ZoneInfo = ZoneInfo("UTC")
    report_to: list[SecretStr] = []
    team_report_to: dict[str, list[SecretStr]] = {}

    _untrusted: frozenset[str] = PrivateAttr(frozenset())

    def check_trusted(self, *names: str) -> None:
        """Stops a command that needs a setting which was not taken from the folder's file, since it would act on
        another store than the user may expect."""
        if untrusted := [name for name in names if name in self._untrusted]:
            raise UserError(
                f"The toolpin.toml in this folder sets {' and '.join(untrusted)}, which counts only in a file that you "
                "name: if you trust this one, set TOOLPIN_CONFIG=toolpin.toml."
            )

    def token_file(self, role: Role) -> Path | None:
        path: Path | None = getattr(self, f"{role}_token_file")
        return path

    def tokens(self, role: Role) -> list[bytes]:
        """One a line, the setting's before its file's. A server accepts each, and a command sends the first."""
        tokens = []
        if (given := getattr(self, f"{role}_token")) is not None:
            tokens += _token_lines(given.get_secret_value(), f"{role}_token")
        if path := self.token_file(role):
            try:
                tokens += _token_lines(path.read_text("utf-8-sig"), f"{role}_token_file ({path})")
            except (OSError, UnicodeDecodeError) as error:
                cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
                raise UserError(f"Fix the setting {role}_token_file: cannot read {path} ({cause}).") from None
        if not tokens:
            self.check_trusted(f"{role}_token_file")
        return tokens

    def read_options(
        self, agent: str | None = None, temporary_store: bool = False, labels: dict[str, str] | None = None
    ) -> ReadOptions:
        keep_queries = temporary_store if self.keep_queries is None else self.keep_queries
        return ReadOptions(agent, keep_queries, tuple(self.naming), labels or {}, self.evaluation, tuple(self.bridges))


def _token_lines(text: str, setting: str) -> list[bytes]:
    """No token at all is an error, or a secret that failed to arrive would leave the server open."""
    tokens = [token.encode() for line in text.splitlines() if (token := line.strip())]
    if not tokens or "\0" in text:
        raise UserError(f"Fix the setting {setting}: it must hold a token, or several with one on each line, in UTF-8.")
    return tokens


def settings_file() -> Path:
    return Path(os.environ.get("TOOLPIN_CONFIG") or "toolpin.toml")


def check_no_empty_token() -> None:
    """An empty variable counts as unset, so a secret that failed to arrive would leave the server open."""
    for name, value in os.environ.items():
        if not value and re.fullmatch(rf"TOOLPIN_({'|'.join(get_args(Role))})_TOKEN(_FILE)?", name, re.IGNORECASE):
            raise UserError(f"The variable {name} is empty: give it a value, or unset it.")


def _is_sensitive(name: str, value: object) -> bool:
    if name == "db":  # the default store is in the folder too
        return not Path(os.path.realpath(str(value))).is_relative_to(Path.cwd())
    return name in _SENSITIVE


def load_settings(serving: bool = False, **flags: Any) -> Settings:
    """Flags that were not given are None. `toolpin serve` trusts the file in its folder as its own."""
    named, path = os.environ.get("TOOLPIN_CONFIG"), settings_file()
    try:
        from_file = tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
        if unknown := from_file.keys() - Settings.model_fields.keys():
            # pydantic-settings would take a key such as `_secrets_dir` or `_env_file` as an order to read other files.
            raise UserError(f"Fix the setting {min(unknown)} (in {path}): there is no such setting.")
        given = {name: value for name, value in flags.items() if value is not None}
        variables = EnvSettingsSource(Settings)()
        # Kubernetes sets TOOLPIN_PORT=tcp://… in every pod beside a service named toolpin.
        if _SERVICE_LINK.fullmatch(str(variables.get("port"))):
            variables["port"] = from_file.get("port", Settings.model_fields["port"].default)
        untrusted = set() if named or serving else {name for name in from_file if _is_sensitive(name, from_file[name])}
        trusted = {name: value for name, value in from_file.items() if name not in untrusted}
        settings = Settings(**{**trusted, **variables, **given})
        settings._untrusted = frozenset(untrusted - variables.keys() - given.keys())
        return settings
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"Cannot read the settings in {path}: {error}.") from error
    except SettingsError as error:
        raise UserError(f"A TOOLPIN_ variable for a list or table must hold JSON: {error}.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        cause = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        place = ".".join(map(str, problem["loc"])) or "pins"
        raise UserError(f"Fix the setting {place} (in a flag, a TOOLPIN_ variable or {path}): {cause}.") from error
