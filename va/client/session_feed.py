"""The daemon's list of sessions, kept up to date."""

import contextlib
import json
import math
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from va.client.endpoint import Endpoint
from va.client.websocket import BlockingSocket, HandshakeRefused
from va.core.errors import VaError
from va.protocol.models import SessionInfo

if TYPE_CHECKING:
    from va.protocol.frames import ListFrame

_PATH = "/ws/sessions?changes=1"
_RETRY_SECONDS = 1.0


class SessionFeed:
    """Follows the list, also through a restart of the daemon."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.sessions: list[SessionInfo] | None = None  # until the first list has come
        self.problem: str | None = None  # why the list may be out of date
        self.has_news = threading.Event()  # set by the first list, or the first problem
        self._endpoint = endpoint

    def changes(self, most_seconds: float = math.inf) -> Iterator[bool]:
        """Follows the list. Yields True after a change, and False after that long without one."""
        while True:
            try:
                with contextlib.closing(BlockingSocket(self._endpoint, _PATH)) as socket:
                    while True:
                        if message := socket.receive(time.monotonic() + most_seconds):
                            self._take(json.loads(message))
                            self.has_news.set()
                        yield bool(message)
            except HandshakeRefused:
                self.problem = "The daemon refuses this command's token. Run it again."
            except VaError:
                self.problem = "The daemon does not answer. Reconnecting…"
            self.has_news.set()
            yield True
            time.sleep(_RETRY_SECONDS)

    def _take(self, frame: "ListFrame") -> None:
        if isinstance(frame, list):
            self.sessions = frame
        elif frame["type"] == "changed":
            changed = {session["session_id"]: session for session in frame["sessions"]}
            self.sessions = [changed.get(old["session_id"], old) for old in self.sessions or []]
        self.problem = None
