"""Accepts connections and serves each with Hypercorn, over a socket that va can abort.

Hypercorn shields its writes from cancellation, so on its own a peer that stops reading would hang
the shutdown. It serves HTTP and a WebSocket's handshake; `websocket.py` then takes the socket over.

No other module imports Hypercorn, since the parts used here are not its public interface.
"""

import contextlib
import errno
import logging
import os
import socket
from collections.abc import Callable
from typing import Any, cast

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.protocol import ws_stream
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from trio_util import AsyncValue

from va.core.eager_lock import EagerLock
from va.core.errors import VaError
from va.core.settings import LiveSettings
from va.server.transport.asgi import App, Receive, Scope, Send
from va.server.transport.peer_queue import unread_by_peer

_ACCEPT_RETRY_SECONDS = 0.5
_PROGRESS_SECONDS = 0.4
# At a restart: for a request that can be repeated, for a change, and for a WebSocket's close.
_FINISH_SECONDS, _FINISH_CHANGE_SECONDS, _CLOSE_SECONDS = 0.4, 3.0, 1.5
_READ_BYTES = 64 * 1024
# Each read costs several turns of the loop, so a large upload is read in larger pieces.
_BULK_READ_BYTES = 512 * 1024

logger = logging.getLogger(__name__)

# Hypercorn has no setting to refuse compression, which would cost more than the terminal itself.
setattr(ws_stream, "server_extensions_handshake", lambda *_: None)  # noqa: B010


class Connection:
    """One accepted socket, as the stream that Hypercorn reads and writes."""

    def __init__(self, raw: socket.socket, dead_after: float) -> None:
        self.dead_after = dead_after  # seconds of silence, for a WebSocket
        self._raw = raw
        self._unsent = bytearray()
        self._stream = trio.SocketStream(trio.socket.from_stdlib_socket(raw))
        self.socket = self._stream.socket
        self.send_eof = self._stream.send_eof
        self.ended = trio.Event()  # perhaps before the app has read all that came
        self.on_progress: Callable[[], None] | None = None
        self._scope = trio.CancelScope()
        self._upgraded = trio.Event()
        self._heard_at = trio.current_time()
        self._in_bulk = False
        self.restarting = trio.Event()
        # How long a restart waits for its request. The first may be on its way.
        self.patience: AsyncValue[float] = AsyncValue(_FINISH_SECONDS)

    @staticmethod
    def of(scope: Scope) -> "Connection":
        return cast(Connection, scope["state"]["connection"])

    def abort(self) -> None:
        self._scope.cancel()

    def take_over(self) -> None:
        """Hypercorn reads no more. What follows is for the caller of `read`."""
        self._upgraded.set()
        if self._raw.fileno() >= 0:  # the peer may have left already
            trio.lowlevel.notify_closing(self._raw)  # ends Hypercorn's wait; the socket stays open
        self.patience.value = 0

    async def finish_request(self) -> None:
        """Ends an HTTP connection, if possible between two requests."""
        began = trio.current_time()
        while trio.current_time() < (deadline := began + self.patience.value):
            with trio.move_on_at(deadline):
                await self.patience.wait_transition()
        if not self._upgraded.is_set():
            self.abort()

    async def aclose(self) -> None:
        self.ended.set()
        await self._stream.aclose()

    async def receive_some(self, _: int) -> bytes:
        """Hypercorn's read."""
        data = b"" if self._upgraded.is_set() else await self.read()
        if self._upgraded.is_set():
            await trio.sleep_forever()
        return data

    async def read(self) -> bytes:
        """No bytes once the connection has ended."""
        try:
            while self._raw.fileno() >= 0:
                await trio.lowlevel.wait_readable(self._raw)
                with contextlib.suppress(BlockingIOError):
                    data = self._raw.recv(_BULK_READ_BYTES if self._in_bulk else _READ_BYTES)
                    self._in_bulk, self._heard_at = len(data) >= _READ_BYTES, trio.current_time()
                    return data
        except (OSError, trio.ClosedResourceError):
            pass
        return b""

    async def send_all(self, data: bytes | bytearray) -> None:
        """If it is cancelled, the next call sends the rest."""
        self._unsent += data
        try:
            while self._unsent:
                try:
                    del self._unsent[: self._raw.send(self._unsent)]
                except BlockingIOError:
                    await self._wait_for_room()
        except OSError as error:
            self._unsent.clear()
            self.ended.set()
            raise trio.BrokenResourceError from error
        await trio.lowlevel.cancel_shielded_checkpoint()

    async def _wait_for_room(self) -> None:
        unread = None
        while self._raw.fileno() >= 0:  # once it is closed, the next send says so
            with trio.move_on_after(_PROGRESS_SECONDS) as waiting:
                await self.socket.wait_writable()
            if not waiting.cancelled_caught:
                self._note_reading()
                return
            before, unread = unread, unread_by_peer(self._raw)
            if before is not None and unread != before:
                self._note_reading()

    def _note_reading(self) -> None:
        """The peer is alive, even if its pong is far behind."""
        self._heard_at = trio.current_time()
        if self.on_progress is not None:
            self.on_progress()

    async def serve(self, app: App, config: Config) -> None:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            is_change = scope.get("method", "GET") != "GET" and scope["path"].startswith("/va/api/")
            self.patience.value = _FINISH_CHANGE_SECONDS if is_change else _FINISH_SECONDS
            try:
                await app(scope, receive, send)
            finally:
                self.patience.value = 0

        wrapped, state = ASGIWrapper(cast(Any, timed)), cast(Any, {"connection": self})
        server = TCPServer(wrapped, config, WorkerContext(None), state, cast(Any, self))
        server.send_lock = cast(Any, EagerLock())  # so it writes first, and gives way afterwards
        with self._scope:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._close_when_dead)
                await server
                self.abort()

    def _has_unread(self) -> bool:
        """Data or its end. A peer is not silent just because the daemon is slow to read it."""
        try:
            self._raw.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    async def _close_when_dead(self) -> None:
        seconds = self.dead_after
        try:
            await self._upgraded.wait()
            while trio.current_time() < self._heard_at + seconds or self._has_unread():
                await trio.sleep(seconds / 4)
            logger.info("closed a WebSocket that was silent for %g s", seconds)
        finally:
            self.abort()
            self.socket.close()  # ends a write that Hypercorn shields from cancellation


def inherit(descriptor: int) -> socket.socket:
    """A listener that the keeper has held."""
    listener = socket.socket(fileno=descriptor)
    listener.setblocking(False)
    return listener


class Connections:
    """The open connections of one listener, which a restart winds down."""

    def __init__(self) -> None:
        self.accepting = trio.CancelScope()
        self.open: dict[Connection, trio.Event] = {}  # each is set when it has closed

    async def finish_requests(self) -> None:
        """New connections wait for the next daemon from here on."""
        self.accepting.cancel()
        async with trio.open_nursery() as nursery:
            for connection in self.open:
                nursery.start_soon(connection.finish_request)

    async def close_websockets(self) -> None:
        for connection in self.open:
            connection.restarting.set()
        with trio.move_on_after(_CLOSE_SECONDS):
            for closed in list(self.open.values()):
                await closed.wait()


def bind(port: int, chosen_by: str) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise VaError(
                f"port {port} is already in use; choose another with {chosen_by}"
            ) from None
        raise VaError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
    listener.setblocking(False)
    return listener


async def serve(
    listener: socket.socket,
    app: App,
    settings: LiveSettings,
    connections: Connections | None = None,
) -> None:
    connections = connections or Connections()
    config = Config()
    config.errorlog = logger
    config.include_server_header = False

    async def handle(connection: Connection, raw: socket.socket) -> None:
        try:
            with raw:
                await connection.serve(app, config)
        except Exception:
            logger.exception("a connection failed")
        finally:
            connection.patience.value = 0
            connections.open.pop(connection).set()

    async with trio.open_nursery() as nursery:
        with connections.accepting:
            while not connections.accepting.cancel_called:
                try:
                    raw = listener.accept()[0]
                    connection = Connection(raw, settings.current.terminal.dead_viewer_seconds)
                    connections.open[connection] = trio.Event()
                    nursery.start_soon(handle, connection, raw)
                except (BlockingIOError, ConnectionError):
                    pass
                except OSError as error:
                    logger.error("cannot accept a connection: %s", error.strerror)
                    await trio.sleep(_ACCEPT_RETRY_SECONDS)
                await trio.lowlevel.wait_readable(listener)
