"""One HTTP request and its response, on a connection of their own.

httptools parses the response. `http.client` would do too, but it loads the email and TLS
packages, which took a quarter of a short command's time.
"""

import contextlib
import re
import socket
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import SplitResult, quote

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from va.core.errors import VaError

_READ_BYTES = 256 * 1024


class RawReply(NamedTuple):
    """An HTTP response, whatever its status."""

    status: int
    content_type: str
    body: bytes


class Cancellation:
    """Lets another thread end a call. The daemon drops the work when the connection closes."""

    def __init__(self) -> None:
        self._cancelled = False
        self._socket: socket.socket | None = None

    def cancel(self) -> None:
        self._cancelled = True
        if self._socket:
            with contextlib.suppress(OSError):  # the call has just ended
                self._socket.shutdown(socket.SHUT_RDWR)

    def watch(self, connection: socket.socket) -> None:
        self._socket = connection
        if self._cancelled:
            raise VaError("cancelled")


def connect(url: SplitResult, timeout: float | None) -> socket.socket:
    is_tls, host = url.scheme == "https", _ascii_host(url.hostname or "")
    # As bytes, or the socket module loads the codec for international names.
    address = host.encode(), url.port or (443 if is_tls else 80)
    connection = socket.create_connection(address, timeout)  # type: ignore[arg-type]
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    if not is_tls:
        return connection
    import ssl

    return ssl.create_default_context().wrap_socket(connection, server_hostname=host)


def exchange(
    connection: socket.socket,
    method: str,
    base: SplitResult,
    path: str,
    headers: Mapping[str, str],
    body: bytes,
) -> RawReply:
    """Raises `ConnectionError` if the response is cut short, and `ValueError` for bad HTTP."""
    target = quote(base.path, safe="/%:@+,;=") + path
    if not re.fullmatch("[!-~]+", target) or not "".join(headers.values()).isprintable():
        raise ValueError(f"the request for {target!r} holds characters that HTTP cannot carry")
    fields = {"Host": _ascii_host(base.netloc), "Accept-Encoding": "identity", **headers}
    if body or method != "GET":
        fields["Content-Length"] = str(len(body))
    lines = [f"{method} {target} HTTP/1.1", *map(": ".join, fields.items()), "", ""]
    connection.sendall("\r\n".join(lines).encode("latin-1") + body)
    return _Response().read(connection)


def _ascii_host(host: str) -> str:
    return host if host.isascii() else host.encode("idna").decode()


class _Response:
    """Collects what the parser finds, in the methods that it calls."""

    def __init__(self) -> None:
        self._parser = HttpResponseParser(self)
        self._headers: dict[bytes, bytes] = {}
        self._body: list[bytes] = []
        self._is_whole = self._ends_at_close = False

    def read(self, connection: socket.socket) -> RawReply:
        while not self._is_whole and (data := connection.recv(_READ_BYTES)):
            try:
                self._parser.feed_data(data)
            except HttpParserUpgrade as upgrade:  # what follows is the new protocol's
                return RawReply(self._parser.get_status_code(), "", data[upgrade.args[0] :])
            except HttpParserError:
                raise ValueError("what came back is not an HTTP response") from None
        if not (self._is_whole or self._ends_at_close):
            raise ConnectionError("the connection closed before the reply was complete")
        kind = self._headers.get(b"content-type", b"text/plain").decode("latin-1").lower()
        status = self._parser.get_status_code()
        body = b"".join(self._body)
        self._body.clear()  # the parser's hold on this object lasts until a garbage collection
        return RawReply(status, kind.partition(";")[0].strip(), body)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        self._ends_at_close = self._is_final() and self._headers.keys().isdisjoint(
            (b"content-length", b"transfer-encoding")
        )

    def on_body(self, data: bytes) -> None:
        self._body.append(data)

    def on_message_complete(self) -> None:
        self._is_whole = self._is_final()

    def _is_final(self) -> bool:
        return self._parser.get_status_code() >= 200
