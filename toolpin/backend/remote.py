"""The store behind a running `toolpin serve`."""

import gzip
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date, datetime
from pathlib import Path
from time import sleep
from typing import IO, Any, TypeVar

import httpx2
import msgspec

from toolpin.backend.files import new_file
from toolpin.backend.wire import BACKUP_TYPE, EXPORT_TYPE, Agents, Pruned
from toolpin.progress import working
from toolpin.rollouts.rollout import ExperimentList, Rollout, Standing, StartRequest
from toolpin.settings import Role, Settings
from toolpin.views.report import Report
from toolpin_analysis.comparison.changes.listing import ChangeList
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.check import Demands
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.policy import Preset
from toolpin_analysis.model.result import Result
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.ingest.limits import MAX_BODY_BYTES, MAX_BODY_RECORDS
from toolpin_collector.ingest.record_bodies import Digest
from toolpin_collector.loopback import exempt_from_proxy

_Shape = TypeVar("_Shape")
_RETRIED = (429, 502, 503, 504)
_PAUSES = (1, 2, 4, 8, 15, 30)
_BODY_BYTES = MAX_BODY_BYTES // 8  # small enough that other senders' commits are not held up


class _Problem(msgspec.Struct):
    detail: str
    rejected: msgspec.Raw = msgspec.Raw()


class _Account(Ingest, kw_only=True):
    accepted: int  # required here, so that another program's `{}` is not taken for an account


@contextmanager
def connect(url: str, settings: Settings) -> Iterator["RemoteBackend"]:
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise UserError("Write the server's address as http://127.0.0.1:8741, with any token in the settings.")
    exempt_from_proxy(address.host)
    with httpx2.Client(base_url=address, timeout=httpx2.Timeout(900, connect=10)) as client:
        yield RemoteBackend(client, settings)


class RemoteBackend:
    def __init__(self, client: httpx2.Client, settings: Settings) -> None:
        self._client = client
        self._url = str(client.base_url).rstrip("/")
        self._settings = settings

    @property
    def experiments(self) -> "_RemoteExperiments":
        return _RemoteExperiments(self)

    @property
    def _sending(self) -> dict[str, bytes]:
        return self._bearer("ingest")

    @property
    def _reading(self) -> dict[str, bytes]:
        return self._bearer("read") or self._bearer("admin")

    @property
    def _changing(self) -> dict[str, bytes]:
        return self._bearer("admin")

    def _bearer(self, role: Role) -> dict[str, bytes]:
        """Read when needed, so that `import --watch` follows a rotation and no command opens another role's file."""
        tokens = self._settings.tokens(role)
        return {"Authorization": b"Bearer " + tokens[0]} if tokens else {}

    def write(self, batch: Batch) -> Ingest:
        total = Ingest(rejected=list(batch.rejected), skipped=batch.skipped, skipped_files=batch.skipped_files)
        headers = {**self._sending, "Content-Type": b"application/json", "Content-Encoding": b"gzip"}
        for body in _bodies(batch):
            total.add(self._ask(_Account, "POST", "/v1/records", headers, gzip.compress(body, 1)))
        return total

    def recommend(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        agent: str | None = None,
        optimize: Preset | None = None,
    ) -> Result:
        query = {"since": since, "until": until, "agent": agent, "optimize": optimize, "fresh": True}
        return self._ask(Result, "GET", "/v1/recommendations", self._reading, query=query)

    def whatif(
        self,
        agent: str,
        strategy: Strategy,
        pins: list[str],
        since: datetime | None = None,
        optimize: Preset | None = None,
        model: str | None = None,
        environment: str | None = None,
    ) -> WhatIf:
        query = {"agent": agent, "strategy": strategy, "pin": pins, "since": since, "optimize": optimize}
        query |= {"model": model, "environment": environment}
        return self._ask(WhatIf, "GET", "/v1/whatif", self._reading, query=query)

    def changes(self, since: datetime | None, agent: str | None) -> ChangeList:
        query = {"since": since, "agent": agent, "fresh": True}
        return self._ask(ChangeList, "GET", "/v1/changes", self._reading, query=query)

    def demands(self, since: datetime | None, agent: str | None) -> Demands:
        return self._ask(Demands, "GET", "/v1/demands", self._reading, query={"since": since, "agent": agent})

    def report(self, day: date | None, agent: str | None) -> Report:
        return self._ask(Report, "GET", "/v1/report", self._reading, query={"week": day, "agent": agent})

    def backup(self, path: Path) -> None:
        with new_file(path) as scratch, scratch.open("wb") as file:
            self._download("/v1/backup", self._changing, BACKUP_TYPE, file)

    def export(self, positions: Mapping[str, float], target: Path) -> None:
        after = [f"{store}:{imported!r}" for store, imported in positions.items()]
        self._unpack("/v1/export", self._changing, target, after=after)

    def write_tables(self, since: datetime | None, agent: str | None, folder: Path) -> None:
        self._unpack("/v1/tables", self._reading, folder, since=since, agent=agent)

    def _unpack(self, route: str, headers: dict[str, bytes], target: Path, **query: Any) -> None:
        with tempfile.TemporaryFile(dir=target) as file:
            self._download(route, headers, EXPORT_TYPE, file, **query)
            file.seek(0)
            with tarfile.open(fileobj=file) as archive:
                archive.extractall(target, filter="data")

    def prune(self, before: datetime) -> int:
        return self._ask(Pruned, "POST", "/v1/prune", self._changing, query={"before": before}).deleted

    def delete_agents(self, patterns: list[str], dry_run: bool = False) -> list[str]:
        query = {"agent": patterns, "dry_run": dry_run}
        return self._ask(Agents, "DELETE", "/v1/agents", self._changing, query=query).agents

    def rename_agent(self, agent: str, to: str) -> None:
        self._ask(Agents, "POST", "/v1/agents/rename", self._changing, query={"agent": agent, "to": to})

    def _download(self, route: str, headers: dict[str, bytes], media_type: str, file: IO[bytes], **query: Any) -> None:
        params = {name: value for name, value in query.items() if value is not None}
        with self._open("GET", route, headers, params=params) as response:
            if response.headers.get("content-type") != media_type:
                raise self._not_toolpin(response)
            file.writelines(response.iter_bytes())

    def _ask(
        self,
        shape: type[_Shape],
        method: str,
        route: str,
        headers: dict[str, bytes],
        body: bytes | None = None,
        query: dict[str, Any] | None = None,
    ) -> _Shape:
        params = {name: value for name, value in (query or {}).items() if value is not None}
        with self._open(method, route, headers, content=body, params=params) as response:
            try:
                return msgspec.json.decode(response.read(), type=shape)
            except (msgspec.DecodeError, UnicodeDecodeError):
                raise self._not_toolpin(response) from None

    @contextmanager
    def _open(self, method: str, route: str, headers: dict[str, bytes], **content: Any) -> Iterator[httpx2.Response]:
        request = self._client.build_request(method, route, headers=list(_encoded(headers)), **content)
        try:
            with working("Waiting for the server"), closing(self._send_patiently(request)) as response:
                self._check(response)
                yield response
        except httpx2.LocalProtocolError:  # its message would quote the token
            raise UserError("A token in the settings holds characters that HTTP does not allow.") from None
        except httpx2.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise UserError(f"No answer from {self._url} ({cause}): check that `toolpin serve` runs there.") from error

    def _send_patiently(self, request: httpx2.Request) -> httpx2.Response:
        for pause in _PAUSES:
            response = self._client.send(request, stream=True)
            asked = response.headers.get("retry-after", "")
            wait = int(asked) if asked.isdecimal() else 0
            if response.status_code not in _RETRIED or wait > sum(_PAUSES):
                return response
            response.close()
            sleep(min(max(pause, wait), _PAUSES[-1]))
        return self._client.send(request, stream=True)

    def _check(self, response: httpx2.Response) -> None:
        if response.is_success:
            return
        try:
            problem = msgspec.json.decode(response.read(), type=_Problem)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self._not_toolpin(response) from None
        if "unknown field" in problem.detail:
            raise UserError(f"{self._url} runs an older toolpin, which cannot store all of this: upgrade it first.")
        if not problem.rejected:  # with that list it is an ordinary account of a batch, all of it bad
            raise UserError(f"{self._url} answered {response.status_code}: {problem.detail}")

    def _not_toolpin(self, response: httpx2.Response) -> UserError:
        return UserError(f"{self._url} answered {response.status_code}, and not as toolpin does: check the address.")


class _RemoteExperiments:
    def __init__(self, server: RemoteBackend) -> None:
        self._ask, self._server = server._ask, server

    def start(self, request: StartRequest) -> Rollout:
        headers = {**self._server._changing, "Content-Type": b"application/json"}
        return self._ask(Rollout, "POST", "/v1/experiments", headers, msgspec.json.encode(request))

    def listing(self, agent: str | None = None) -> ExperimentList:
        return self._ask(ExperimentList, "GET", "/v1/experiments", self._server._reading, query={"agent": agent})

    def status(self, agent: str) -> Standing:
        return self._ask(Standing, "GET", "/v1/experiments/status", self._server._reading, query={"agent": agent})

    def stop(self, agent: str, name: str | None = None) -> Rollout:
        return self._change("stop", agent=agent, name=name)

    def promote(self, agent: str, name: str | None = None, force: bool = False) -> Rollout:
        return self._change("promote", agent=agent, name=name, force=force)

    def raise_share(self, agent: str, name: str | None, share: float) -> Rollout:
        return self._change("share", agent=agent, name=name, share=share)

    def _change(self, action: str, **query: object) -> Rollout:
        return self._ask(Rollout, "POST", f"/v1/experiments/{action}", self._server._changing, query=query)


def _encoded(headers: dict[str, bytes]) -> Iterator[tuple[bytes, bytes]]:
    return ((name.encode(), value) for name, value in headers.items())


def _bodies(batch: Batch) -> Iterator[bytes]:
    """What a record refers to is sent before it.

    Every body has `digests`, so that an older server refuses it whole and does not drop the fields that it lacks.
    """
    fields = {
        "definitions": batch.definitions.values(),
        "catalogs": batch.catalogs.values(),
        "listings": batch.listings,
        "records": batch.records,
        "digests": [Digest(*key, catalog) for key, catalog in batch.digests.items()],
    }
    body: dict[str, list[msgspec.Raw]] = {}
    size = count = 0
    for field, items in fields.items():
        for item in map(msgspec.json.encode, items):
            if body and (size + len(item) > _BODY_BYTES or count == MAX_BODY_RECORDS):
                yield msgspec.json.encode({"digests": [], **body})
                body, size, count = {}, 0, 0
            body.setdefault(field, []).append(msgspec.Raw(item))
            size, count = size + len(item), count + 1
    if body:
        yield msgspec.json.encode({"digests": [], **body})
