"""A viewer's socket while other snapshots keep it from its first."""

import contextlib
import json
import socket
from types import SimpleNamespace

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from va.protocol.framing import Framing
from va.protocol.terminal import DEFAULT_SIZE, SUBPROTOCOL
from va.pty_runtime.output.broadcast import Broadcast
from va.pty_runtime.output.floods import FloodScheduler
from va.pty_runtime.process.pty import Command
from va.pty_runtime.screen.byte_tail import ByteTailScreen
from va.pty_runtime.session import Session, SessionSpec
from va.pty_runtime.theme import DARK
from va.server.sockets import terminal as terminal_socket
from va.server.transport.listener import Connection


@pytest.fixture
async def waiting(nursery):
    output = Broadcast(ByteTailScreen(DEFAULT_SIZE, DARK, 0), DEFAULT_SIZE)
    turn = output.drawing_turn = trio.CapacityLimiter(1)
    turn.acquire_on_behalf_of_nowait("another viewer")
    session = Session(SessionSpec(Command("", [], "", {})), output, FloodScheduler(), lambda: None)
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    theirs.setblocking(False)
    scope = {
        "subprotocols": [SUBPROTOCOL],
        "query_string": f"session_id={session.id}".encode(),
        "state": {"connection": Connection(ours, dead_after=600)},
    }
    client, sent = Framing(is_client=True), []

    async def accept(_):
        pass

    async def tell(message):
        theirs.sendall(client.close() if message is None else client.message(message))
        await wait_all_tasks_blocked(0.01)

    def heard():
        with contextlib.suppress(BlockingIOError):
            client.feed(theirs.recv(65536))
        sent.extend(json.loads(text)["type"] for text in client.read() if isinstance(text, str))
        return sent

    sessions = SimpleNamespace(get=lambda _: session, would_loop=lambda *_: False)
    nursery.start_soon(terminal_socket.serve, sessions, scope, accept)
    await wait_all_tasks_blocked()
    with theirs:
        yield SimpleNamespace(session=session, turn=turn, heard=heard, tell=tell)


async def test_one_that_leaves_gives_up_its_place(waiting):
    assert waiting.turn.statistics().tasks_waiting == 1
    await waiting.tell(None)
    assert (waiting.turn.statistics().tasks_waiting, waiting.session.output.viewers) == (0, [])


async def test_a_ping_is_answered_but_keys_wait(waiting):
    typed = []
    waiting.session.input.offer = lambda data: not typed.append(data)
    await waiting.tell('{"type":"ping"}')
    await waiting.tell(b"key")
    assert (waiting.heard(), typed) == (["pong"], [])
    waiting.turn.release_on_behalf_of("another viewer")
    while not typed or "running" not in waiting.heard():
        await wait_all_tasks_blocked(0.01)
    assert (waiting.heard(), typed) == (["pong", "snapshot", "running"], [b"key"])
