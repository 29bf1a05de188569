"""Calling the daemon over HTTP. Every short command loads this, so it imports little."""

import functools
import json
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar, cast
from urllib.parse import quote, urlsplit

from va.client.exchange import Cancellation, RawReply, connect, exchange
from va.core.errors import Conflict, DaemonDown, NotFound, VaError
from va.core.files import parse_json
from va.protocol.login import HEADER as LOGIN_HEADER

T = TypeVar("T")
JSON_HEADERS = {"Accept": "application/json", "Content-Type": "application/json"}
MOST_TRIES = 5  # in a row, on connections that are dropped at once
RETRY_SECONDS = 0.1
_AT_ONCE_SECONDS = 1.0


class NoAnswer(VaError):
    """The daemon is there, but does not answer."""


class Dropped(VaError):
    """The connection ended before the reply, as it does when the daemon restarts or crashes."""


def in_url(name: str) -> str:
    """A name that the user typed, as one part of a path or one value of a query."""
    return quote(name, safe="", errors="surrogateescape")


def through_restarts(attempt: Callable[[], T]) -> T:
    """Repeat a call that is safe to repeat. It waits for the next daemon, or is refused."""
    tries = 0
    while True:
        started = time.monotonic()
        try:
            return attempt()
        except Dropped:
            tries = tries + 1 if time.monotonic() - started < _AT_ONCE_SECONDS else 0
            if tries >= MOST_TRIES:
                raise
        time.sleep(tries * RETRY_SECONDS)


class Endpoint(NamedTuple):
    """A daemon's address, and the token to call it with."""

    base_url: str  # includes /va
    token: str | None
    login: str | None = None  # the caller's login variables, encoded for their header

    def call(
        self,
        reply: type[T],
        method: str,
        path: str,
        body: object = None,
        *,
        timeout: float | None = 30,
    ) -> T:
        """`request`, for a route that answers with `reply`, a type from `va.protocol`."""
        return cast(T, self.request(method, path, body, timeout=timeout))

    def request(
        self, method: str, path: str, body: object = None, *, timeout: float | None = 30
    ) -> object:
        """Call a route under `/va/api`. A bytes body goes as it is, any other as JSON."""
        headers = {} if self.login is None else {LOGIN_HEADER: self.login}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers |= JSON_HEADERS
        send = functools.partial(self.send, method, f"/api{path}", body, headers, timeout=timeout)
        reply = through_restarts(send) if method == "GET" else send()
        if reply.status >= 300:
            raise self._refusal(reply)
        if reply.content_type == "application/json":
            return parse_json(reply.body, f"the reply from {self.base_url}")
        return reply.body.decode(errors="replace")

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: Mapping[str, str],
        *,
        timeout: float | None,
        cancellation: Cancellation | None = None,
    ) -> RawReply:
        """One exchange with any path under `/va`. It fails only if no response comes."""
        url = urlsplit(self.base_url)
        if self.token:
            headers = {**headers, "Authorization": f"Bearer {self.token}"}
        try:
            with connect(url, timeout) as connection:
                if cancellation:
                    cancellation.watch(connection)
                return exchange(connection, method, url, path, headers, body or b"")
        except ConnectionRefusedError:
            raise DaemonDown(f"no daemon at {self.base_url}; start one with `va open`") from None
        except TimeoutError:
            raise NoAnswer(
                f"the daemon at {self.base_url} does not answer; if it is stuck, `va stop` ends it"
            ) from None
        except ConnectionError as error:
            raise Dropped(f"no answer from {self.base_url}: {error}") from None
        except (OSError, ValueError) as error:
            raise VaError(f"no answer from {self.base_url}: {error}") from None

    def _refusal(self, reply: RawReply) -> VaError:
        if reply.status == 401:
            problem = "refused the token" if self.token else "needs a token"
            return VaError(f"{self.base_url} {problem}; pass --token or --auth-file")
        message = reply.body.decode(errors="replace").strip()[:2000]
        kind = {404: NotFound, 409: Conflict}.get(reply.status, VaError)
        return kind(message or f"{self.base_url} answered HTTP {reply.status}")
