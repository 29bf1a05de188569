import pytest
import trio
import trio.testing
from trio_websocket import HandshakeError
from wsproto import ConnectionType, WSConnection, events

from va.server.previews.dev_socket import wrap_client_stream


async def test_a_ping_that_crosses_the_close_is_ignored(nursery):
    ours, theirs = trio.testing.memory_stream_pair()
    server = WSConnection(ConnectionType.SERVER)

    async def serve():
        server.receive_data(await theirs.receive_some())
        next(server.events())
        await theirs.send_all(server.send(events.AcceptConnection()))
        ping = server.send(events.Ping())
        server.receive_data(await theirs.receive_some())
        await theirs.send_all(ping + server.send(next(server.events()).response()))

    nursery.start_soon(serve)
    async with trio.open_nursery() as reading:
        socket = await wrap_client_stream(reading, ours, "host", "/")
        await socket.aclose()
    assert socket.closed.code == 1000


async def test_a_handshake_fails_when_the_server_drops_the_connection(nursery, autojump_clock):
    ours, theirs = trio.testing.memory_stream_pair()
    await theirs.aclose()
    with trio.fail_after(1), pytest.raises(HandshakeError):
        await wrap_client_stream(nursery, ours, "host", "/")
