"""Decides what to write to the user's terminal for each thing that a session sends."""

import operator
import sys
from collections import deque
from itertools import takewhile
from typing import TYPE_CHECKING

from va.cli.attach.passthrough import Passthrough
from va.wire import SNAPSHOT_RESET, Size

if TYPE_CHECKING:
    from va.cli.attach.mirror import Mirror

_SAVE_TITLE, _RESTORE_TITLE = b"\x1b[22;0t", b"\x1b[23;0t"
_HISTORY_BYTES = 8 * 1024 * 1024
_CLEAR = b"\x1b[H\x1b[J"


class Display:
    """Output passes straight through while the session has this terminal's size."""

    def __init__(self, window: Size | None) -> None:
        self.window = window  # None when the output is not a terminal
        self.mirror: Mirror | None = None
        self.needs_snapshot = False
        self._passthrough = Passthrough()
        self._grid = window
        self._asked_for: deque[Size] = deque(maxlen=64)  # sizes that the daemon has yet to echo
        self._started = False
        self._scrolled: list[int] = []  # hashes of the history that a snapshot has written

    def output(self, data: bytes) -> bytes:
        if self.mirror is not None:
            self.mirror.screen.feed(data)
            return b""
        return b"" if self.needs_snapshot else self._passthrough.feed(data)

    def snapshot(self, grid: Size, data: bytes) -> bytes:
        self._grid, self.needs_snapshot, self.mirror = grid, False, None
        # The snapshot's own reset would erase the user's scrollback and colours.
        body = data.removeprefix(SNAPSHOT_RESET)
        if self.window is None:
            return self._passthrough.feed(body)
        if self._started:
            start = self._passthrough.undo(self.window.cols)
        else:
            start = _SAVE_TITLE + b"\r" + b"\n" * (self.window.rows - 1)  # keeps what was on screen
        self._started = True
        if not self._fits():
            from va.cli.attach.mirror import Mirror

            self.mirror = Mirror(grid)
        else:
            body = self._without_old_history(body, grid.rows)
        return start + _CLEAR + self.output(body)

    def _without_old_history(self, body: bytes, rows: int) -> bytes:
        """The user's scrollback is never erased, so what it has need not come again."""
        lines = body.split(b"\r\n")
        history = [hash(line) for line in lines[: -2 * rows]]  # there may be two screens
        same = len(list(takewhile(bool, map(operator.eq, history, self._scrolled))))
        self._scrolled = history or self._scrolled
        return b"\r\n".join(lines[same:])

    def grid_changed(self, grid: Size) -> bytes:
        self._grid = grid
        while self._asked_for and self._asked_for[0] != grid:
            self._asked_for.popleft()
        if self.mirror is not None:
            self.mirror.screen.resize(grid)
        elif not self._fits():
            self.needs_snapshot = True
        return self._leave_mirror_if_fitting()

    def window_changed(self, window: Size) -> bytes:
        self.window = window
        self._asked_for.append(window)
        return self._leave_mirror_if_fitting()

    def _fits(self) -> bool:
        if self.window is None or sys.platform == "win32":  # which has no emulator
            return True
        return self._grid == self.window or self._grid in self._asked_for

    def _leave_mirror_if_fitting(self) -> bytes:
        if self.mirror is None or self._grid is None or self._grid != self.window:
            return b""
        return self.snapshot(self._grid, b"".join(self.mirror.screen.freeze(_HISTORY_BYTES)))

    def paint(self) -> bytes:
        if self.mirror is None or self.window is None:
            return b""
        return self._passthrough.feed(self.mirror.paint(self.window))

    def finish(self) -> bytes:
        if self.window is None or not self._started:
            return b""
        last_frame = self.paint()
        return (
            last_frame + self._passthrough.undo(self.window.cols) + _RESTORE_TITLE + b"\r\n\x1b[J"
        )
