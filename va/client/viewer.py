"""The command line's end of the `va.v2` protocol."""

from __future__ import annotations

import contextlib
import json
import math
import threading
import time
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from va.client.endpoint import MOST_TRIES, RETRY_SECONDS, Dropped, Endpoint
from va.client.websocket import LOST, BlockingSocket
from va.core.errors import VaError
from va.protocol.terminal import ACK_BYTES, ACK_SECONDS

if TYPE_CHECKING:  # the frames load typing_extensions, which is slow to import
    from va.protocol.frames import PongFrame, SizeFrame, SnapshotFrame, TerminalFrame, ViewerFrame
    from va.protocol.models import Exited, Running

    class WholeSnapshot(SnapshotFrame):
        """A snapshot's frame, with the output that it announced."""

        data: bytes

    Control = Running | Exited | SizeFrame | PongFrame | WholeSnapshot


class Left(VaError):
    """This end has closed the link."""


class ViewerLink:
    """One viewer of a session. It connects again when the daemon restarts or crashes.

    One thread receives, and any may send. Asking for more acknowledges what came before.
    """

    def __init__(self, endpoint: Endpoint, session_id: str, **options: object) -> None:
        self._endpoint = endpoint
        self._query = {"session_id": session_id, **options}
        self._changed = threading.Condition()  # for a new socket, and for the end
        self._is_leaving = self._is_closed = self._is_hidden = False
        self._tries = 0  # since the daemon was last heard
        self._grid: tuple[int, int] | None = None
        self._connect()

    def _connect(self, **extra: object) -> None:
        query = urlencode({k: v for k, v in (self._query | extra).items() if v})
        socket = BlockingSocket(self._endpoint, f"/ws?{query}")
        self._delivered = self._acknowledged = 0
        self._ack_at = math.inf
        self._snapshot: SnapshotFrame | None = None
        self._snapshot_data = bytearray()
        with self._changed:
            if self._is_hidden:
                socket.offer(json.dumps({"type": "visibility", "hidden": True}))
            if self._is_leaving:
                socket.close()
            self._socket = socket
            self._resume: str | None = None
            self._changed.notify_all()

    def _connect_again(self) -> None:
        """While the next daemon starts, a connection waits. After a stop it is refused."""
        self._socket.close()
        had_the_size = self._grid == (self._query.get("cols"), self._query.get("rows"))
        while self._tries < MOST_TRIES and not self._is_leaving:
            time.sleep(self._tries * RETRY_SECONDS)
            self._tries += 1
            try:
                return self._connect(
                    again=1, resume=self._resume, focused=str(had_the_size).lower()
                )
            except Dropped:
                continue  # the dying daemon took the connection
            except VaError:
                break
        raise (Left if self._is_leaving else VaError)(LOST)

    def receive(self, deadline: float = math.inf) -> bytes | Control | None:
        """Live output or a control message, or None at `deadline`. A snapshot comes whole."""
        while (now := time.monotonic()) < deadline:
            self._acknowledge_if_due(now)
            try:
                message = self._socket.receive(min(deadline, self._ack_at))
            except Dropped:
                self._connect_again()
                continue
            if message is not None:
                self._tries = 0
                if (event := self._take(message)) is not None:
                    return event
        return None

    def _take(self, message: bytes | str) -> bytes | Control | None:
        if isinstance(message, str):
            if control := self._for_the_caller(json.loads(message)):
                return control
        elif self._snapshot is None:
            self._delivered += len(message)
            return message
        else:
            self._snapshot_data += message
        if self._snapshot is None or len(self._snapshot_data) < self._snapshot["bytes"]:
            return None
        snapshot: WholeSnapshot = {**self._snapshot, "data": bytes(self._snapshot_data)}
        self._snapshot, self._snapshot_data = None, bytearray()
        self._delivered += snapshot["bytes"]
        return snapshot

    def _for_the_caller(self, frame: TerminalFrame) -> Control | None:
        if frame["type"] == "error":
            raise VaError(frame["message"])
        if frame["type"] == "snapshot" or frame["type"] == "size":
            self._grid = frame["cols"], frame["rows"]
        if frame["type"] == "snapshot":
            self._snapshot = frame
        elif frame["type"] == "restarting":
            self._resume = frame["resume"]
        elif frame["type"] != "resumed" and frame["type"] != "receipt":
            return frame
        return None

    def _acknowledge_if_due(self, now: float) -> None:
        if (owed := self._delivered - self._acknowledged) >= ACK_BYTES or now >= self._ack_at:
            self._ack_at = math.inf if self._acknowledge(self._delivered) else now + ACK_SECONDS
        elif owed:
            self._ack_at = min(self._ack_at, now + ACK_SECONDS)

    def note_progress(self) -> None:
        """Say that what came last is still being used, so that slow is not taken for stalled."""
        if self._acknowledged < self._delivered:
            self._acknowledge(self._acknowledged + 1)

    def _acknowledge(self, total: int) -> bool:
        """Never waits: output must flow even while a large paste blocks the other direction."""
        if is_sent := self._socket.offer(f'{{"type":"ack","bytes":{total}}}'):
            self._acknowledged = total
        return is_sent

    def offer(self, keys: bytes) -> bool:
        """Send a few keys, if that needs no waiting."""
        return not self._resume and self._socket.offer(keys)

    def send(self, message: bytes | ViewerFrame) -> None:
        """What a closed connection did not take waits for the next. Nothing is sent twice."""
        failed = None
        while True:
            with self._changed:
                if not isinstance(message, bytes):
                    self._remember(message)
                while (self._socket is failed or self._resume) and not self._is_closed:
                    self._changed.wait()
                if self._is_closed:
                    return None
                socket = self._socket
            try:
                return socket.send(message if isinstance(message, bytes) else json.dumps(message))
            except Dropped:
                failed = socket

    def _remember(self, frame: ViewerFrame) -> None:
        """Keep what the next connection must be told too."""
        if frame["type"] == "resize":
            self._query |= {"cols": frame["cols"], "rows": frame["rows"]}
        elif frame["type"] == "visibility":
            self._is_hidden = frame["hidden"]

    def leave(self) -> None:
        """`receive` raises `Left` once the daemon has read all that was sent."""
        with self._changed:
            self._is_leaving, socket = True, self._socket
        with contextlib.suppress(Dropped):
            socket.begin_close()

    def close(self) -> None:
        """Leave at once. Whichever thread waits in `send` or `receive` goes on."""
        with self._changed:
            self._is_leaving = self._is_closed = True
            self._socket.close()
            self._changed.notify_all()
