"""One session on the user's terminal: its output, its keys and its size."""

from __future__ import annotations

import contextlib
import math
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from va.cli.attach import console
from va.cli.attach.display import Display
from va.cli.attach.keyboard import Keyboard
from va.cli.sessions.addressing import describe_status
from va.client.endpoint import Endpoint
from va.client.threads import Threads
from va.client.viewer import Left, ViewerLink
from va.core.errors import VaError
from va.protocol.models import SessionInfo
from va.protocol.terminal import Size

if TYPE_CHECKING:
    from va.client.viewer import Control

DETACHED = 0, "detached"
_FRAME_SECONDS = 1 / 30
_PAUSE_SECONDS = 0.5  # without output, before the display catches up; a flood has shorter ones
_FIRST_FRAME_SECONDS = 0.2  # the switcher draws before anything else is loaded
_SEEN_SECONDS = 2

Ending = tuple[int, str]  # an exit code, and its wording
# Shows the switcher until it is done or the given test says so, and returns its pick.
Switch = Callable[[Callable[[], bool]], SessionInfo | None]


class Attachment:
    """Runs until the session ends, the user detaches, or the switcher picks another."""

    def __init__(self, endpoint: Endpoint, session_id: str, inside: str | None) -> None:
        self._shown = threading.Event()
        self._endpoint, self._session_id = endpoint, session_id
        self._size = console.window_size()
        self._display = Display(self._size if console.shows_output() else None)
        self._link = ViewerLink(
            endpoint,
            session_id,
            inside=inside,
            keyframes=self._display.window is not None,
            **(self._size._asdict() if self._size else {}),
        )
        self._threads = Threads[Ending | SessionInfo]()
        self._drawing = threading.Lock()  # for the display, until what it returns is written
        self._switching = threading.Lock()
        self._resized = threading.Event()
        self._over = threading.Event()
        # What came while the switcher has the screen. The daemon holds back all that follows.
        self._covered: list[bytes | Control] | None = None

    def run(self, keyboard: Keyboard, switch: Switch) -> Ending | SessionInfo:
        """The terminal has its own modes back when this returns or raises."""
        self._threads.start(
            self._show_output, lambda: self._send_keys(keyboard, switch), self._follow_resizes
        )
        try:
            return self._threads.next_outcome()
        finally:
            for event in self._over, self._shown, self._resized:
                event.set()
            keyboard.wake()
            self._link.close()
            with self._switching, self._drawing, contextlib.suppress(BrokenPipeError):
                console.write(self._display.finish())

    def detach(self) -> None:
        self._threads.report(DETACHED)

    def note_resize(self) -> None:
        self._resized.set()

    def interject(self, sequences: bytes) -> None:
        self._draw(lambda: self._display.interject(sequences))

    def mark_seen(self) -> None:
        """Whoever leaves a session on purpose has seen how its last turn ended."""
        if self._size is not None and self._covered is None:
            self._report_seen()

    def _report_seen(self) -> None:
        path = f"/sessions/{self._session_id}/seen"
        with contextlib.suppress(VaError):  # it may be gone; else the mark only stays
            self._endpoint.request("POST", path, timeout=_SEEN_SECONDS)

    def _draw(
        self, drawing: Callable[[], bytes], on_progress: Callable[[], None] | None = None
    ) -> None:
        with self._drawing:
            if not self._over.is_set():
                console.write(drawing(), on_progress)

    def _show_output(self) -> Ending | None:
        paint_at, pause = math.inf, _PAUSE_SECONDS
        while not self._over.is_set():
            is_behind = self._covered is None and self._display.is_behind
            try:
                event = self._link.receive(time.monotonic() + pause if is_behind else paint_at)
            except Left:
                return DETACHED
            self._draw(partial(self._take, event), self._link.note_progress)
            pause = _FRAME_SECONDS if event is None else _PAUSE_SECONDS
            if event is None:
                paint_at = math.inf
            elif isinstance(event, dict) and event["type"] == "exited":
                break
            elif self._display.mirror is not None:
                paint_at = min(paint_at, time.monotonic() + _FRAME_SECONDS)
        return None

    def _take(self, event: bytes | Control | None) -> bytes:
        """No event means that there is time to catch up and to paint."""
        if self._covered is not None:
            self._covered += [event] if event else []
            return b""
        if event is not None:
            return self._drawing_of(event)
        self._display.catch_up_some()
        return self._display.paint()

    def _drawing_of(self, event: bytes | Control) -> bytes:
        if isinstance(event, bytes):
            return self._display.output(event)
        if event["type"] == "snapshot":
            grid, answer = Size(event["cols"], event["rows"]), event.get("answer_cursor", False)
            if not event.get("keyframe"):
                return self._display.snapshot(grid, event["data"], answer_cursor=answer)
            self._display.keyframe(grid, event["data"])
        if event["type"] == "size":
            return self._display.grid_changed(Size(event["cols"], event["rows"]))
        if event["type"] == "running":
            self._shown.set()
        elif event["type"] == "exited":
            self._threads.report((event["exit_code"], describe_status(event)))
        return b""

    def _send_keys(self, keyboard: Keyboard, switch: Switch) -> SessionInfo | None:
        for keys in keyboard.until(self._over.is_set, self._link.offer):
            if isinstance(keys, bytes):
                self._link.send(keys)
            elif other := self._switch(switch):
                return other
        self._shown.wait()
        self._link.leave()
        return None

    def _switch(self, switch: Switch) -> SessionInfo | None:
        self._shown.wait()
        self._draw(self._cover)
        self._link.send({"type": "visibility", "hidden": True})
        chosen = threading.Event()
        self._threads.start(lambda: self._prepare_return(chosen))
        with self._switching:
            other = switch(self._over.is_set)
        chosen.set()
        if other is None:
            self._draw(self._uncover)
            self.note_resize()
            if sys.platform == "win32":  # no emulator here knows the screen
                self._link.send({"type": "resync"})
            self._link.send({"type": "visibility", "hidden": False})
        return other

    def _cover(self) -> bytes:
        self._covered = []
        return self._display.cover()

    def _uncover(self) -> bytes:
        missed, self._covered = self._covered or [], None
        screen = self._display.uncover(console.window_size())
        return b"".join([screen, *map(self._drawing_of, missed), self._display.paint()])

    def _prepare_return(self, chosen: threading.Event) -> None:
        self._report_seen()
        if not chosen.wait(_FIRST_FRAME_SECONDS):
            with self._drawing:
                self._display.catch_up()

    def _follow_resizes(self) -> None:
        """It looks at once, since there may have been one while connecting."""
        while not self._over.is_set():
            before = self._size
            self._draw(self._fit_window)
            if (size := self._size) and size != before:
                self._link.send({"type": "resize", "cols": size.cols, "rows": size.rows})
            self._resized.wait()
            self._resized.clear()

    def _fit_window(self) -> bytes:
        size = console.window_size()
        if self._covered is not None or size is None or size == self._size:
            return b""
        self._size = size
        return self._display.window_changed(size) if self._display.window else b""
