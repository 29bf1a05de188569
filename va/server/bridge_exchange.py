"""The ASGI side of one bridge call: the request body, the response, and the client's leaving."""

import trio

from va.bridge.call import Headers
from va.bridge.errors import BridgeError
from va.bridge.upstream import MAX_BODY_BYTES
from va.bridge.worker import Body, size_of
from va.server.asgi import Receive, Scope, Send, header

_LINGER_SECONDS = 2
_EVENTS = ("content-type", "text/event-stream; charset=utf-8")
_JSON = ("content-type", "application/json")


class Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._request_ended = False
        self.responding = False

    async def read_body(self) -> Body | None:
        """None if the client left."""
        too_large = BridgeError(413, f"the request body is larger than {MAX_BODY_BYTES >> 20} MiB")
        if int(header(self._scope, b"content-length") or 0) > MAX_BODY_BYTES:
            raise too_large
        if (encoding := header(self._scope, b"content-encoding")) not in (None, "identity"):
            raise BridgeError(415, f"the request body is compressed ({encoding}); send plain JSON")
        body, size = [], 0
        while not self._request_ended:
            if (piece := await self._next_piece()) is None:
                return None
            body.append(piece)
            size += len(piece)
            if size > MAX_BODY_BYTES:
                raise too_large
        return body

    async def cancel_when_client_leaves(self, scope: trio.CancelScope) -> None:
        while await self._next_piece() is not None:
            pass
        scope.cancel()

    async def send_whole(
        self, status: int, headers: Headers, body: Body, *, events: bool = False
    ) -> None:
        length = ("content-length", str(size_of(body)))
        await self._begin(status, [_EVENTS if events else _JSON, length, *headers])
        for piece in body:
            await self.send_events(piece)

    async def begin_events(self, headers: Headers) -> None:
        await self._begin(200, [_EVENTS, ("cache-control", "no-cache"), *headers])

    async def send_events(self, data: bytes) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def end(self) -> None:
        # Closing on an unread body resets the connection, and the client would miss the refusal.
        with trio.move_on_after(_LINGER_SECONDS):
            while not self._request_ended:
                await self._next_piece()
        async with trio.open_nursery() as nursery:  # Hypercorn waits for room in its queue
            nursery.start_soon(self.cancel_when_client_leaves, trio.CancelScope())
            await self._send({"type": "http.response.body", "body": b""})
            nursery.cancel_scope.cancel()

    async def _begin(self, status: int, headers: Headers) -> None:
        self.responding = True
        encoded = [(name.encode(), value.encode()) for name, value in headers]
        await self._send({"type": "http.response.start", "status": status, "headers": encoded})

    async def _next_piece(self) -> bytes | None:
        message = await self._receive()
        self._request_ended |= not message.get("more_body")
        return message.get("body", b"") if message["type"] == "http.request" else None
