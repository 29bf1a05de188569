"""trio-websocket's client, for a dev server's WebSocket, with three changes.

A ping that crosses our close is no error, a message is sent without first giving way, and a
handshake fails when the server drops the connection, where it would wait for ever.
"""

from typing import Any

import trio
from trio_websocket import HandshakeError, WebSocketConnection, wrap_client_stream
from wsproto.events import Ping

from va.core.eager_lock import EagerLock

__all__ = ["wrap_client_stream"]

_answer_ping = WebSocketConnection._handle_ping_event
_read = WebSocketConnection._reader_task
_set_up = WebSocketConnection.__init__


class _Handshake:
    """Stands in for the event that a connecting caller waits for."""

    def __init__(self) -> None:
        self.ended = trio.Event()
        self._succeeded = False

    def set(self) -> None:
        self._succeeded = True
        self.ended.set()

    async def wait(self) -> None:
        await self.ended.wait()
        if not self._succeeded:
            raise HandshakeError("the server closed the connection")


def _set_up_with_our_parts(self: Any, *args: Any, **options: Any) -> None:
    _set_up(self, *args, **options)
    self._stream_lock, self._open_handshake = EagerLock(), _Handshake()


async def _read_then_end_handshake(self: Any) -> None:
    await _read(self)
    self._open_handshake.ended.set()


async def _answer_ping_while_open(self: WebSocketConnection, event: Ping) -> None:
    if not self.closed:
        await _answer_ping(self, event)


setattr(WebSocketConnection, "__init__", _set_up_with_our_parts)  # noqa: B010
setattr(WebSocketConnection, "_reader_task", _read_then_end_handshake)  # noqa: B010
setattr(WebSocketConnection, "_handle_ping_event", _answer_ping_while_open)  # noqa: B010
