"""Keeps the daemon's port while va is stopped, for the agents that were launched on a provider.

They go on calling it, so whoever listened there would get their conversations and could answer with
tool calls. The listening socket is never closed: it goes from the daemon to a small process, and
from that to the next daemon, over a Unix socket in the private data directory.
"""

import contextlib
import functools
import http.client
import io
import json
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import trio

from va.conversations import log as launch_log
from va.conversations.writers import running_launches
from va.core.errors import VaError
from va.core.paths import DATA_DIR_VARIABLE, data_dir
from va.protocol.models import DIRECT

STOPPED = "va is stopped, so this call reached no model; start it with `va open`"
_LOOK_SECONDS = 1.0
_CALL_SECONDS = 5.0
_TAKE_OVER_SECONDS = 20.0  # the holder may itself be starting
_LONGEST_HEAD = 64 * 1024

logger = logging.getLogger(__name__)


def hand_over(listener: socket.socket) -> None:
    """At a stop: start a holder, if any agent still needs the port."""
    if sys.platform == "win32" or not _is_needed():
        return
    try:
        with socket.socket(socket.AF_UNIX) as door:
            with _door_name(listener.getsockname()[1]) as name:
                Path(name).unlink(missing_ok=True)
                door.bind(name)
                os.chmod(name, 0o600)
            door.listen()
            descriptors = listener.fileno(), door.fileno()
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
                env=os.environ | {DATA_DIR_VARIABLE: str(data_dir())},
                cwd=os.sep,
                start_new_session=True,
            )
    except OSError as error:
        logger.warning("cannot keep the port for the agents that still run: %s", error)


def take_over(port: int) -> socket.socket | None:
    """At a start: the listening socket, if a holder has this port."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as door:
            door.settimeout(_TAKE_OVER_SECONDS)
            with _door_name(port) as name:
                door.connect(name)
                descriptors = socket.recv_fds(door, 1, 1)[1]
                Path(name).unlink(missing_ok=True)
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
                listener = socket.socket(fileno=descriptor)
                listener.setblocking(False)
                return listener
    return None


@contextlib.contextmanager
def _door_name(port: int) -> Iterator[str]:
    """Relative to the data directory, since a Unix socket's path may have only 104 bytes."""
    before = os.open(os.curdir, getattr(os, "O_PATH", os.O_RDONLY))
    try:
        os.chdir(data_dir())
        yield f"port-{port}.sock"
    finally:
        os.chdir(before)
        os.close(before)


def _is_needed() -> bool:
    try:
        launches = launch_log.read_log().launches
    except VaError:
        return False
    running = filter(None, map(launches.get, running_launches()))
    return any(not launch.in_daemon and launch.profile_id != DIRECT for launch in running)


async def _hold(
    listener: socket.socket, door: socket.socket, refusal: Callable[[bytes], bytes]
) -> None:
    async def refuse(stream: trio.SocketStream) -> None:
        with trio.move_on_after(_CALL_SECONDS), contextlib.suppress(trio.BrokenResourceError):
            head = b""
            while b"\r\n\r\n" not in head and len(head) < _LONGEST_HEAD:
                if not (piece := await stream.receive_some()):
                    return
                head += piece
            await stream.send_all(refusal(head))
            await stream.send_eof()
            async for _ in stream:  # closing on an unread body would reset the connection
                pass

    async with trio.open_nursery() as calls:
        own = trio.SocketListener(trio.socket.from_stdlib_socket(listener.dup()))
        async with trio.open_nursery() as accepting:
            serve = functools.partial(trio.serve_listeners, handler_nursery=calls)
            accepting.start_soon(serve, refuse, [own])
            is_given = False
            while not is_given and _is_needed():
                with trio.move_on_after(_LOOK_SECONDS):
                    await trio.lowlevel.wait_readable(door)
                    is_given = _give(listener, door)
            accepting.cancel_scope.cancel()
        port = listener.getsockname()[1]
        listener.close()  # first, so that a daemon that finds the door closed finds the port free
        door.close()
        if not is_given:
            with contextlib.suppress(OSError), _door_name(port) as name:
                os.unlink(name)


def _give(listener: socket.socket, door: socket.socket) -> bool:
    if sys.platform != "win32":
        with contextlib.suppress(OSError), door.accept()[0] as daemon:
            socket.send_fds(daemon, [b"."], [listener.fileno()])
            return True
    return False


def _main() -> None:
    listener, door = (socket.socket(fileno=int(each)) for each in sys.argv[1:])
    wording = None
    # A broken upgrade is a likely reason for the stop, and must not free the port.
    with contextlib.suppress(Exception):
        wording = _dialects_wording()

    def refusal(head: bytes) -> bytes:
        body = wording(head) if wording else json.dumps({"error": {"message": STOPPED}}).encode()
        return (
            b"HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\n"
            b"connection: close\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
        )

    trio.run(_hold, listener, door, refusal)


def _dialects_wording() -> Callable[[bytes], bytes]:
    # The daemon loads the bridge only for its first call.
    from va.bridge.translate.dialects import DIALECTS
    from va.bridge.translate.errors import BridgeError
    from va.bridge.translate.fields import json_bytes
    from va.server.bridge import BridgeRequest

    def error_body(head: bytes) -> bytes:
        dialect, lines = "openai-chat", io.BytesIO(head)
        with contextlib.suppress(ValueError, IndexError, http.client.HTTPException):
            path, _, query = lines.readline().split()[1].partition(b"?")
            headers = [
                (name.lower().encode(), value.encode("latin-1"))
                for name, value in http.client.parse_headers(lines).items()
            ]
            scope = {"path": path.decode(), "query_string": query, "headers": headers}
            dialect = BridgeRequest(scope).client
        return json_bytes(DIALECTS[dialect].error_body(BridgeError(503, STOPPED)))

    return error_body


if __name__ == "__main__":
    _main()
