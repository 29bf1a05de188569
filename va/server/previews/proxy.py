"""Passes a request or a WebSocket to a dev server. Slow to import, so import this off the loop."""

import contextlib
from functools import partial
from typing import Self

import httpx2
import trio
import trio_websocket

from va.previews.dev_server import ADDRESSES, CONNECT_SECONDS, DevServer
from va.protocol.terminal import MAX_MESSAGE_BYTES
from va.server.previews.dev_socket import wrap_client_stream
from va.server.previews.headers import for_browser, for_server, with_headers
from va.server.transport.asgi import Receive, Scope, Send, header, respond
from va.server.transport.disconnect import until_disconnect
from va.server.transport.listener import Connection
from va.server.transport.websocket import WebSocket, accept

_HANDSHAKE_SECONDS = 30
_UNSENDABLE_CLOSE_CODES = {1005: 1000, 1006: 1011}

# A connection for each request: on loopback it is cheap, and dev servers restart all the time.
_transport = httpx2.AsyncHTTPTransport(
    limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0), trust_env=False
)


async def proxy(server: DevServer, origin: str, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        await until_disconnect(partial(_forward_request, server, origin), scope, receive, send)
    else:
        await _forward_socket(server, origin, scope, send)


def _target(scope: Scope) -> bytes:
    path: bytes = scope["raw_path"]
    query: bytes = scope["query_string"]
    # Any other form would ask the server to act as a proxy itself.
    return (path if path.startswith(b"/") else b"/") + (b"?" + query if query else b"")


async def _unreachable(server: DevServer, scope: Scope, send: Send) -> None:
    message = f"No HTTP server answers on port {server.port}. This page keeps trying."
    await respond(scope, with_headers(send, [(b"refresh", b"2")]), 502, message.encode())


class _Upload(httpx2.AsyncByteStream):
    def __init__(self, receive: Receive) -> None:
        self._receive, self._more = receive, True

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if not self._more:
            raise StopAsyncIteration
        message = await self._receive()
        self._more = message["more_body"]
        return bytes(message["body"])


async def _forward_request(
    server: DevServer, origin: str, scope: Scope, receive: Receive, send: Send
) -> None:
    response = await _ask(server, origin, scope, _Upload(receive))
    if response is None:
        await _unreachable(server, scope, send)
        return
    try:
        headers = for_browser(response.headers.raw, server, origin)
        await send(
            {"type": "http.response.start", "status": response.status_code, "headers": headers}
        )
        async with contextlib.aclosing(response.aiter_raw()) as chunks:
            async for chunk in chunks:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
    except httpx2.TransportError:
        Connection.of(scope).abort()  # so that half a reply cannot pass for a whole one
    finally:
        with trio.CancelScope(shield=True):
            await response.aclose()


async def _ask(
    server: DevServer, origin: str, scope: Scope, upload: _Upload
) -> httpx2.Response | None:
    headers = [(b"host", server.host.encode()), *for_server(scope, server, origin)]
    if header(scope, b"transfer-encoding"):
        headers.append((b"transfer-encoding", b"chunked"))
    extensions = {"target": _target(scope), "timeout": {"connect": CONNECT_SECONDS}}
    for address in ADDRESSES:
        url = httpx2.URL(scheme="http", host=address, port=server.port)
        request = httpx2.Request(
            scope["method"], url, headers=headers, stream=upload, extensions=extensions
        )
        try:
            return await _transport.handle_async_request(request)
        except httpx2.ConnectError:
            continue
        except httpx2.TransportError:
            break
    return None


async def _forward_socket(server: DevServer, origin: str, scope: Scope, send: Send) -> None:
    stream = await server.connect()
    if stream is None:
        await _unreachable(server, scope, send)
        return
    try:
        async with stream, trio.open_nursery() as nursery:
            with trio.fail_after(_HANDSHAKE_SECONDS):
                upstream = await wrap_client_stream(
                    nursery,
                    stream,
                    server.host,
                    _target(scope).decode("latin-1"),
                    subprotocols=scope["subprotocols"],
                    extra_headers=for_server(scope, server, origin),
                    max_message_size=MAX_MESSAGE_BYTES,
                    receive_buffer_size=None,
                )
            async with accept(scope, send, upstream.subprotocol) as browser:
                nursery.start_soon(_to_browser, upstream, browser)
                while (message := await browser.receive()) is not None:
                    with contextlib.suppress(trio_websocket.ConnectionClosed):
                        await upstream.send_message(message)
                with trio.move_on_after(CONNECT_SECONDS):
                    await upstream.aclose()
            nursery.cancel_scope.cancel()
    except* (trio_websocket.HandshakeError, trio.TooSlowError):
        await respond(scope, send, 502, b"The dev server refused the WebSocket.")


async def _to_browser(upstream: trio_websocket.WebSocketConnection, browser: WebSocket) -> None:
    try:
        while True:
            await browser.send(await upstream.get_message())
    except trio_websocket.ConnectionClosed as closed:
        code, reason = (closed.reason.code, closed.reason.reason) if closed.reason else (1006, "")
        code = _UNSENDABLE_CLOSE_CODES.get(code, code)
        await browser.begin_close(code, reason or "")
