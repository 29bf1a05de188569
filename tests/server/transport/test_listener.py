"""What the listener changes inside Hypercorn, which a new release could undo without an error."""

import inspect
import socket

import trio
from hypercorn.protocol import ws_stream

from tests.server.transport.test_access import UPGRADE, call
from va.server.transport.listener import Connection


def test_a_websocket_is_never_compressed(daemon):
    offer = UPGRADE | {"Sec-WebSocket-Extensions": "permessage-deflate; client_max_window_bits"}
    response = call(daemon, "/va/ws/sessions", offer, token=daemon.token)
    assert (response.status, response.getheader("Sec-WebSocket-Extensions")) == (101, None)


def test_hypercorn_still_calls_the_function_that_is_replaced():
    assert "server_extensions_handshake(" in inspect.getsource(ws_stream.Handshake.accept)


async def test_a_socket_that_closed_during_the_handshake_is_taken_over_as_ended(monkeypatch):
    with socket.socket() as raw:
        connection = Connection(raw, dead_after=60)
    monkeypatch.setattr(trio.lowlevel, "notify_closing", socket.socket.getsockname)  # as on Windows
    connection.take_over()
    assert await connection.read() == b""
