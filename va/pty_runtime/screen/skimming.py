"""Spares the emulator the middle of a flood.

Lines of coloured text change nothing but the pen and the rows, and need no answer. The same goes
for erasing and moving within a row. So they can wait, and those that would scroll out of the
history before anyone looks need only their pen.
"""

import math
import re
from collections import deque
from collections.abc import Callable

from va.protocol.terminal import MAX_ROWS
from va.pty_runtime.screen.ghostty import Emulator

_FLOOD_CHUNK_BYTES = 2048
_MAX_WAITING_BYTES = 2 * 1024 * 1024
_STEP_BYTES = 32 * 1024
_LINE_BYTES = 256
_CHUNK_COST = 128
_OTHER_SEQUENCE = re.compile(rb"\x1b(?!\[[0-;]*+[mKCGX])")
_BELL, _SHIFT_OUT, _SHIFT_IN = b"\x07\x0e\x0f"
_PEN = re.compile(rb"\x1b\[[0-;]*m")


class Skimmer:
    """Holds back plain lines, and drops those that would scroll out of the history unseen."""

    def __init__(
        self, terminal: Emulator, emulate: Callable[[bytes], object], history_lines: int
    ) -> None:
        self._terminal, self._emulate = terminal, emulate
        self._lines_kept = history_lines + MAX_ROWS  # a taller grid would show more
        self._waiting: deque[tuple[bytes, int]] = deque()  # each chunk with its count of lines
        self._bytes = self._lines = 0
        self._lines_needed: float | None = None
        self._skipped = b""  # since the pen was last reset

    def defer(self, data: bytes) -> bool:
        """Take `data` if it can wait. It must not end inside a character."""
        if not self._waiting and len(data) < _FLOOD_CHUNK_BYTES:
            return False
        if _BELL in data or _SHIFT_OUT in data or _SHIFT_IN in data or _OTHER_SEQUENCE.search(data):
            return False
        if not self._waiting:
            if self._terminal.unfinished() != b"":
                return False
            self._lines_needed = None
        # Only after a carriage return is the column the same with and without what came before.
        lines = data.count(b"\n", start) if (start := data.find(b"\r")) >= 0 else 0
        self._waiting.append((data, lines))
        self._bytes += len(data) + _CHUNK_COST
        self._lines += lines
        while self._oldest_would_scroll_away():
            self._skip(self._pop())
        # Output with few lines, such as a progress bar's, would only pile up work for later.
        allowed = min(_MAX_WAITING_BYTES, _STEP_BYTES + self._lines * _LINE_BYTES)
        if self._bytes > allowed:
            self._emulate_down_to(max(allowed, self._bytes - 2 * (len(data) + _CHUNK_COST)))
        return True

    @property
    def is_behind(self) -> bool:
        return bool(self._waiting)

    @property
    def is_far_behind(self) -> bool:
        return self._bytes > 2 * _STEP_BYTES

    def catch_up(self) -> None:
        if self._waiting:
            self._emulate_down_to(0)

    def discard(self) -> None:
        self._waiting.clear()

    def _emulate_down_to(self, waiting_bytes: int) -> None:
        self._take_up_pen()
        while self._bytes > waiting_bytes:
            self._emulate(self._pop())

    def _pop(self) -> bytes:
        data, lines = self._waiting.popleft()
        self._bytes -= len(data) + _CHUNK_COST
        self._lines -= lines
        return data

    def _oldest_would_scroll_away(self) -> bool:
        later_lines = self._lines - self._waiting[0][1]
        if later_lines <= self._lines_kept:
            return False
        if self._lines_needed is None:
            # One screenful takes the cursor to the bottom and another takes its rows off the top.
            self._lines_needed = self._lines_kept + 2 * self._terminal.size.rows
            if self._terminal.extra("scrolling_region"):  # then not every line scrolls
                self._lines_needed = math.inf
        return later_lines > self._lines_needed

    def _skip(self, data: bytes) -> None:
        if b"\x1b" not in data:
            return
        if (reset := data.rfind(b"\x1b[0m")) >= 0 or (reset := data.rfind(b"\x1b[m")) >= 0:
            self._skipped = data[reset:]
        else:
            self._skipped += data
        if len(self._skipped) > _STEP_BYTES:
            self._take_up_pen()

    def _take_up_pen(self) -> None:
        if self._skipped:
            self._terminal.feed(b"".join(_PEN.findall(self._skipped)))
            self._skipped = b""
