"""A blocking WebSocket to the daemon, on which one thread receives while others send."""

import binascii
import contextlib
import math
import os
import selectors
import socket
import threading
import time
from collections.abc import Callable
from selectors import EVENT_READ, EVENT_WRITE
from urllib.parse import urlsplit

from va.client.endpoint import Dropped, Endpoint, NoAnswer
from va.client.exchange import connect, exchange
from va.core.errors import DaemonDown, VaError
from va.protocol.framing import Framing
from va.protocol.terminal import SUBPROTOCOL

LOST = "the connection to the daemon was lost"
_READ_BYTES = 120 * 1024  # malloc maps new pages for each larger buffer
_SHORT_BYTES = 256  # a socket that has any room takes this much whole
_CONNECT_SECONDS = 30
# Unlike the default selector, these need no descriptor of their own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class HandshakeRefused(VaError):
    """The daemon answered the handshake with an HTTP error."""


class BlockingSocket:
    """Its methods raise `Dropped` once the connection has ended."""

    def __init__(self, endpoint: Endpoint, path: str) -> None:
        self._framing = Framing(is_client=True)
        self._socket, early = _shake_hands(endpoint, path)
        self._socket.setblocking(False)
        self._descriptor = self._socket.fileno()
        if early:
            self._framing.feed(early)
        self._not_ready: tuple[type[OSError], ...] = (BlockingIOError,)
        if endpoint.base_url.startswith("https"):
            import ssl

            self._not_ready = ssl.SSLWantReadError, ssl.SSLWantWriteError
        self._lock = threading.Lock()  # never held while waiting
        self._readable, self._writable = self._selector(EVENT_READ), self._selector(EVENT_WRITE)
        self._unsent = bytearray()
        self._written = 0

    def _selector(self, events: int) -> selectors.BaseSelector:
        (selector := _Selector()).register(self._descriptor, events)
        return selector

    def receive(self, deadline: float = math.inf) -> bytes | str | None:
        """The next message, or None at `deadline`, a time of `time.monotonic`."""
        framing, is_ready = self._framing, False
        while True:
            with self._lock:
                if is_ready and not framing.is_over:
                    self._read_some()
                for message in framing.read():
                    if message is not None:
                        return message
                    self._unsent += framing.take_replies()
                self._write_some()
                if not self._unsent and framing.is_over:
                    raise Dropped(LOST)
                reading = 0 if framing.is_over else EVENT_READ
                waiting = self._selector(reading | EVENT_WRITE) if self._unsent else self._readable
            seconds = None if deadline == math.inf else deadline - time.monotonic()
            if not (is_ready := _is_ready(waiting, seconds)):
                return None

    def send(self, message: bytes | str) -> None:
        """Waits until the system has taken all of `message`."""
        self._write_all(lambda: self._framing.message(message))

    def offer(self, message: bytes | str) -> bool:
        """Send a short message, if that needs no waiting."""
        with self._lock:
            if len(message) > _SHORT_BYTES or self._unsent or not _is_ready(self._writable, 0):
                return False
            before = self._written
            self._unsent += self._framing.message(message)
            self._write_some()
            return self._written > before or bool(self._unsent)

    def begin_close(self) -> None:
        """`receive` goes on until the daemon has read all that was sent, and has closed too."""
        self._write_all(self._framing.close)

    def close(self) -> None:
        """End the connection now. Whichever thread waits on it gets `Dropped`."""
        with self._lock, self._socket, contextlib.suppress(OSError):
            self._unsent += self._framing.close()
            self._write_some()
            self._framing.is_over = True
            self._unsent.clear()
            self._socket.shutdown(socket.SHUT_RDWR)  # closing alone would wake no thread

    def _write_all(self, encode: Callable[[], bytearray]) -> None:
        with self._lock:
            if self._framing.is_over or not (frame := encode()):
                raise Dropped(LOST)
            self._unsent += frame
            end = self._written + len(self._unsent)
        while True:
            with self._lock:
                self._write_some()
                if self._written >= end:
                    return
                if not self._unsent:  # it could not be written
                    raise Dropped(LOST)
            _is_ready(self._selector(EVENT_WRITE), None)

    def _read_some(self) -> None:
        try:
            self._framing.feed(self._socket.recv(_READ_BYTES))
        except self._not_ready:
            pass
        except OSError:
            self._framing.is_over = True

    def _write_some(self) -> None:
        try:
            while self._unsent:
                count = self._socket.send(self._unsent)
                self._written += count
                del self._unsent[:count]
        except self._not_ready:
            pass
        except OSError:
            self._unsent.clear()


def _is_ready(selector: selectors.BaseSelector, seconds: float | None) -> bool:
    try:
        return bool(selector.select(seconds))
    except OSError:  # how Windows reports a socket that another thread has closed
        return True


def _shake_hands(endpoint: Endpoint, path: str) -> tuple[socket.socket, bytes]:
    """The connection, and what came on it right after the daemon's reply."""
    url = urlsplit(endpoint.base_url)
    headers = {
        "Authorization": f"Bearer {endpoint.token}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": binascii.b2a_base64(os.urandom(16), newline=False).decode(),
        "Sec-WebSocket-Protocol": SUBPROTOCOL,
    }
    try:
        connection = connect(url, _CONNECT_SECONDS)
    except OSError as error:
        raise DaemonDown(f"cannot connect to {endpoint.base_url}: {error}") from None
    with contextlib.ExitStack() as unless_accepted:
        unless_accepted.enter_context(connection)
        try:
            reply = exchange(connection, "GET", url, path, headers, b"")
        except TimeoutError:
            raise NoAnswer(f"the daemon at {endpoint.base_url} does not answer") from None
        except (OSError, ValueError):
            raise Dropped(LOST) from None
        if reply.status != 101:
            raise HandshakeRefused(f"the WebSocket was refused with HTTP {reply.status}")
        unless_accepted.pop_all()
    return connection, reply.body
