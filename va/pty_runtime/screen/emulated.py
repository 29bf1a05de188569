"""The screen model on Linux and macOS: a full terminal emulator."""

import re

from va.pty_runtime.screen import Drawing
from va.pty_runtime.screen.ghostty import Terminal
from va.pty_runtime.screen.snapshot import draw_snapshot
from va.pty_runtime.theme import Theme
from va.wire import Size

# The emulator has these modes but the page does not, so they are reported as unknown.
_UNSHOWABLE_MODE = re.compile(rb"(\x1b\[\?(?:69|2027|2033|2048);)\d\$y")
# Terminals answer this form of the cursor query, but the emulator does not.
_EXTENDED_CURSOR_QUERY = b"\x1b[?6n"
_IGNORED_STRING = b"\x18\x1b]99999;"


class EmulatedScreen:
    def __init__(self, size: Size, theme: Theme, history_lines: int) -> None:
        self._history_lines = history_lines
        self._replies = bytearray()
        self.terminal = Terminal.create(size, theme, self._replies.extend)
        self.terminal.resize(size, history_lines)
        self._tail = b""

    def feed(self, data: bytes) -> bytes:
        window = self._tail + data
        fed = len(self._tail)
        self._tail = window[1 - len(_EXTENDED_CURSOR_QUERY) :]
        found = window.find(_EXTENDED_CURSOR_QUERY) if b"?" in window else -1
        while found >= 0:
            end = found + len(_EXTENDED_CURSOR_QUERY)
            self.terminal.feed(window[fed:end])
            x, y = self.terminal.cursor
            self._replies += b"\x1b[?%d;%dR" % (y + 1, x + 1)
            fed, found = end, window.find(_EXTENDED_CURSOR_QUERY, end)
        self.terminal.feed(data if len(window) - fed == len(data) else window[fed:])
        return self._take_replies()

    def resize(self, size: Size) -> bytes:
        self.terminal.resize(size, self._history_lines)
        return self._take_replies()

    def _take_replies(self) -> bytes:
        if not self._replies:
            return b""
        replies = _UNSHOWABLE_MODE.sub(rb"\g<1>0$y", bytes(self._replies))
        self._replies.clear()
        return replies

    def freeze(self, *, history: bool) -> Drawing:
        if self.terminal.unfinished() is None:
            # Amid a huge string, such as an image: have everyone skip the rest of it.
            self.terminal.feed(_IGNORED_STRING)
        unfinished = self.terminal.unfinished() or b""
        return draw_snapshot(self.terminal.encode(), unfinished, history * self._history_lines)

    def text(self, *, history: bool) -> str:
        top = self.terminal.history_rows
        start = max(0, top - self._history_lines) if history else top
        stop = top + self.terminal.size.rows
        return self.terminal.plain_rows(start, stop, unwrap=history).rstrip("\n")

    def compress_some(self) -> bool:
        return self.terminal.compress_some()

    def close(self) -> None:
        self.terminal.close()
