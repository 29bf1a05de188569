"""The screen model on Linux and macOS: a full terminal emulator."""

import re

from va.pty_runtime.screen import Drawing, Signal
from va.pty_runtime.screen.ghostty import Terminal
from va.pty_runtime.screen.rows import PLAIN_PEN
from va.pty_runtime.screen.skimming import Skimmer
from va.pty_runtime.screen.snapshot import draw_snapshot
from va.pty_runtime.theme import LIGHT, Theme
from va.wire import Size

# The emulator has these modes but the page does not, so they are reported as unknown.
_UNSHOWABLE_MODE = re.compile(rb"(\x1b\[\?(?:69|2027|2033|2048);)\d\$y")
# Where the emulator needs help to end up as the page does.
_DIFFERENT = re.compile(rb"\x1b\[(?:0?K|\?6n|\?1049l)")
# The start of a short sequence, or of a character, which a copy could not drop without printing.
_HELD_BACK = re.compile(
    rb"(?:\x1b(?:\[[0-?]*)?|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)
_LONGEST_HELD = 48
_IGNORED_STRING = b"\x18\x1b]99999;"


class EmulatedScreen:
    def __init__(self, size: Size, theme: Theme, history_lines: int) -> None:
        self.signals: list[Signal] = []
        self._history_lines = history_lines
        self._replies = bytearray()
        self._terminal = Terminal.create(size, theme, self._replies.extend, self.signals.append)
        self._terminal.resize(size, history_lines)
        self._skimmer = Skimmer(self._terminal, self._emulate)
        self._held = b""

    @property
    def terminal(self) -> Terminal:
        while self._skimmer.catch_up_some():
            pass
        return self._terminal

    def feed(self, data: bytes) -> bytes:
        while (replies := self.try_feed(data)) is None:
            pass
        return replies

    def try_feed(self, data: bytes) -> bytes | None:
        data, held = self._held + data, b""
        if cut := _HELD_BACK.search(data, max(0, len(data) - _LONGEST_HELD)):
            data, held = data[: cut.start()], cut[0]
        if not self._skimmer.defer(data):
            if self._skimmer.catch_up_some():
                return None
            self._emulate(data)
        self._held = held
        return self._take_replies()

    def _emulate(self, data: bytes) -> None:
        terminal, fed = self._terminal, 0
        for sequence in _DIFFERENT.finditer(data):
            terminal.feed(data[fed : sequence.start()])
            fed = sequence.start()
            if sequence[0].endswith(b"K"):
                # After a full line, as from top or grep, it would erase the last character.
                fed = sequence.end() if terminal.wrap_pending else fed
            elif sequence[0].endswith(b"n"):  # a cursor query that it does not answer
                x, y = terminal.cursor
                self._replies += b"\x1b[?%d;%dR" % (y + 1, x + 1)
            else:  # it would clear the next alternate screen with this one's pen
                terminal.feed(PLAIN_PEN)
        terminal.feed(data[fed:])

    def resize(self, size: Size) -> bytes:
        self.terminal.resize(size, self._history_lines)
        return self._take_replies()

    def set_theme(self, theme: Theme) -> bytes:
        self._terminal.set_theme(theme)
        return b"\x1b[?997;%dn" % (1 + (theme is LIGHT)) if self._terminal.mode(2031) else b""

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
        unfinished = (self.terminal.unfinished() or b"") + self._held
        return draw_snapshot(self.terminal.encode(), unfinished, history * self._history_lines)

    def text(self, *, history: bool) -> str:
        top = self.terminal.history_rows
        start = max(0, top - self._history_lines) if history else top
        stop = top + self.terminal.size.rows
        return self.terminal.plain_rows(start, stop, unwrap=history).rstrip("\n")

    def compress_some(self) -> bool:
        return self._skimmer.catch_up_some() or self._terminal.compress_some()

    def close(self) -> None:
        self._skimmer.discard()
        self._terminal.close()
