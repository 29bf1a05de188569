"""The daemon's end of a WebSocket.

After the handshake it reads and writes the socket itself, so a key reaches its session in the turn
of the event loop that reads it, and a message is read only when the caller asks for one.
"""

import contextlib
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable

import trio

from va.core.eager_lock import EagerLock
from va.protocol.frames import ListFrame, TerminalFrame
from va.protocol.framing import NORMAL_CLOSE, Framing
from va.protocol.terminal import SUBPROTOCOL
from va.server.transport.asgi import Scope, Send
from va.server.transport.listener import Connection

_SERVICE_RESTART = 1012
_LONGEST_PING_INTERVAL = 20.0
_MOST_READ_AHEAD = 10  # messages


class WebSocket:
    """One accepted WebSocket. One task receives, and any may send."""

    def __init__(self, connection: Connection, subprotocol: str | None) -> None:
        self.is_v2 = subprotocol == SUBPROTOCOL
        self.connection = connection
        self.before_restart: Callable[[], Awaitable[None]] = trio.lowlevel.checkpoint
        self._framing = Framing(is_client=False)
        self._writing = EagerLock()
        self._read_ahead = deque[bytes | str]()

    async def receive(self) -> bytes | str | None:
        """The next message, or None once the peer has gone."""
        return self._read_ahead.popleft() if self._read_ahead else await self._read()

    async def _read(self) -> bytes | str | None:
        framing, has_waited = self._framing, False
        while True:
            for message in framing.read():
                if not has_waited:  # one read may hold thousands of frames
                    await trio.lowlevel.cancel_shielded_checkpoint()
                if message is not None:
                    return message
                has_waited = False
            if framing.replies:
                await self._write(framing.take_replies)
            if framing.is_over:
                self.connection.ended.set()
                return None
            framing.feed(await self.connection.read())
            has_waited = True

    async def wait_until_gone(self) -> None:
        """For a receiver that is held up. Behind many messages, only a failed send tells."""
        while len(self._read_ahead) < _MOST_READ_AHEAD:
            if (message := await self._read()) is None:
                break
            self._read_ahead.append(message)
        await self.connection.ended.wait()

    async def _write(self, encode: Callable[[], bytearray]) -> None:
        async with self._writing:
            try:
                await self.connection.send_all(encode())
            except (trio.BrokenResourceError, trio.ClosedResourceError):
                await trio.lowlevel.checkpoint()  # `receive` reports it, after what came before

    async def send(self, data: bytes | str) -> None:
        await self._write(lambda: self._framing.message(data))

    async def send_json(self, value: TerminalFrame | ListFrame) -> None:
        await self.send(json.dumps(value, separators=(",", ":")))

    async def begin_close(self, code: int, reason: str) -> None:
        """Messages are still received until the peer replies, so no key is lost."""
        await self._write(lambda: self._framing.close(code, reason))

    async def close(self, code: int = NORMAL_CLOSE, reason: str = "") -> None:
        """Waits for the peer's reply, since a close with unread input can lose the last output."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.begin_close, code, reason)
            while await self.receive() is not None:
                pass

    async def close_at_restart(self) -> None:
        await self.connection.restarting.wait()
        await self.before_restart()
        await self.begin_close(_SERVICE_RESTART, "va is restarting")

    async def ping(self) -> None:
        while True:
            await trio.sleep(min(_LONGEST_PING_INTERVAL, self.connection.dead_after / 4))
            await self._write(self._framing.ping)


@contextlib.asynccontextmanager
async def accept(scope: Scope, send: Send, subprotocol: str | None) -> AsyncIterator[WebSocket]:
    socket = WebSocket(Connection.of(scope), subprotocol)
    try:
        socket.connection.take_over()
        await send({"type": "websocket.accept", "subprotocol": subprotocol})
        async with trio.open_nursery() as nursery:
            nursery.start_soon(socket.close_at_restart)
            nursery.start_soon(socket.ping)
            yield socket
            nursery.cancel_scope.cancel()
    finally:
        socket.connection.abort()


def accept_client(scope: Scope, send: Send) -> contextlib.AbstractAsyncContextManager[WebSocket]:
    """A client of va's own, which speaks `va.v2` if it offers that."""
    return accept(scope, send, SUBPROTOCOL if SUBPROTOCOL in scope["subprotocols"] else None)
