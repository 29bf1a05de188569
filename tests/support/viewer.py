"""A WebSocket viewer for tests, on either protocol, that reads only when asked to."""

import contextlib
import json
import socket
from urllib.parse import urlencode

import trio
import trio_websocket

import va.server.previews.dev_socket  # noqa: F401  (mends trio_websocket)
from tests.support.daemon import PATIENCE
from va.protocol.terminal import ACK_BYTES, SNAPSHOT_RESET, SUBPROTOCOL


class Viewer:
    def __init__(self, socket):
        self.socket = socket
        self.v2 = socket.subprotocol == SUBPROTOCOL
        self.steps = []  # output and grid sizes in order, as the `xterm` fixture takes them
        self.output = bytearray()  # since the last snapshot began
        self.live = bytearray()  # all output outside snapshots
        self.controls = []
        self.snapshots = 0
        self.exit = None
        self.bytes_per_second = None
        self._parsed = self._acknowledged = self.snapshot_left = 0

    async def step(self):
        with trio.fail_after(PATIENCE):
            message = await self.socket.get_message()
        if isinstance(message, str):
            control = json.loads(message)
            self.controls.append(control)
            self.exit = control if control["type"] == "exited" else self.exit
            if "cols" in control:
                self.steps.append((control["cols"], control["rows"]))
                self.snapshot_left = control.get("bytes", 0)
            return
        if message.startswith(SNAPSHOT_RESET):
            self.snapshots += 1
            self.output.clear()
        elif self.snapshot_left <= 0:
            self.live += message
        self.snapshot_left -= len(message)
        self.steps.append(message)
        self.output += message
        self._parsed += len(message)
        if self.bytes_per_second:
            await trio.sleep(len(message) / self.bytes_per_second)
        if self.v2 and self._parsed - self._acknowledged >= ACK_BYTES:
            self._acknowledged = self._parsed
            await self.acknowledge()

    async def acknowledge(self):
        with contextlib.suppress(trio_websocket.ConnectionClosed):
            await self.control(type="ack", bytes=self._parsed)

    async def until(self, wanted):
        searched = 0
        while self.output.find(wanted, searched) < 0:
            snapshots, length = self.snapshots, len(self.output)
            await self.step()
            searched = max(0, length - len(wanted)) if snapshots == self.snapshots else 0

    async def until_control(self, kind):
        while not (self.controls and self.controls[-1]["type"] == kind):
            await self.step()
        return self.controls.pop()

    async def until_exit(self):
        while self.exit is None:
            await self.step()
        return self.exit

    async def type(self, data):
        await self.socket.send_message(data.encode() if isinstance(data, str) else data)

    async def control(self, **message):
        await self.socket.send_message(json.dumps(message))

    async def sync(self):
        """Wait until the daemon has acted on all that was sent."""
        await self.control(type="ping")
        await self.until_control("pong")


@contextlib.asynccontextmanager
async def connect(daemon, path="ws", *, v2=True, headers=(), **query):
    url = f"ws://127.0.0.1:{daemon.port}/va/{path}?{urlencode({'token': daemon.token, **query})}"
    async with trio_websocket.open_websocket_url(
        url,
        subprotocols=[SUBPROTOCOL] if v2 else None,
        extra_headers=list(headers),
        max_message_size=1 << 26,
        receive_buffer_size=1 << 16,
    ) as socket:
        try:
            yield socket
        finally:
            with trio.move_on_after(1):
                await socket.aclose()


@contextlib.asynccontextmanager
async def attach(daemon, session_id, *, v2=True, **query):
    """A viewer that has had its snapshot and the run state."""
    async with connect(daemon, v2=v2, session_id=session_id, **query) as socket:
        viewer = Viewer(socket)
        while not any(control["type"] in ("running", "exited") for control in viewer.controls):
            await viewer.step()
        yield viewer


def unread_viewer(daemon, session_id, **query):
    """The TCP socket of a plain viewer that reads nothing and answers no ping."""
    query = urlencode({"session_id": session_id, "token": daemon.token, **query})
    connection = socket.create_connection(("127.0.0.1", daemon.port))
    connection.sendall(
        f"GET /va/ws?{query} HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
        "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
    )
    return connection
