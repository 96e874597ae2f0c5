"""The connection to a collector. It is direct and follows no redirect, so the token reaches only the named host."""

import http.client
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

_TIMEOUT_SECONDS = 10.0
_MAX_ANSWER_BYTES = 1 << 20


class UnavailableError(Exception):
    """The same request may succeed later."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after

    @classmethod
    def of(cls, response: http.client.HTTPResponse) -> "UnavailableError":
        if response.status in (401, 403):
            return cls(f"HTTP {response.status}; check TOOLPIN_INGEST_TOKEN")
        wait = response.getheader("Retry-After", "")
        return cls(f"HTTP {response.status}", retry_after=float(wait) if wait.isdecimal() else 0.0)


class Collector:
    def __init__(self, url: str, token: str | None) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("the collector's URL must start with http:// or https:// and name a host")
        self._address = (self._url.hostname, self._url.port)
        self.prefix = self._url.path.rstrip("/").removesuffix("/v1/exchanges")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}

    def __str__(self) -> str:
        return f"{self._url.scheme}://{self._url.netloc.rpartition('@')[2]}"

    def request(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[http.client.HTTPResponse, bytes]:
        connect: Any = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        connection = connect(*self._address, timeout=_TIMEOUT_SECONDS)
        try:
            connection.request(method, self.prefix + path, body, {**self._headers, **(headers or {})})
            response = connection.getresponse()
            return response, response.read(_MAX_ANSWER_BYTES)
        except OSError as error:
            raise UnavailableError(error.strerror or type(error).__name__) from None
        except http.client.HTTPException:
            raise UnavailableError("the answer is not HTTP") from None
        finally:
            connection.close()
