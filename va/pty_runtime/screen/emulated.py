"""The screen model on Linux and macOS: a full terminal emulator."""

import contextlib
import math
import re
import time
from collections.abc import Callable

from va.protocol.terminal import Size
from va.pty_runtime.screen import Drawing, Signal, special
from va.pty_runtime.screen.ghostty import Emulator
from va.pty_runtime.screen.history import HistoryLimit
from va.pty_runtime.screen.rows import PLAIN_PEN, is_left_half
from va.pty_runtime.screen.shelf import Shelf
from va.pty_runtime.screen.skimming import Skimmer
from va.pty_runtime.screen.snapshot import draw_snapshot, tab_stops
from va.pty_runtime.theme import LIGHT, Theme

# The emulator has these modes but the page does not, so they are reported as unknown.
_UNSHOWABLE_MODE = re.compile(rb"(\x1b\[\?(?:69|2027|2033|2048|5522);)\d\$y")
# The start of a short sequence, or of a character, which a copy could not drop without printing.
_HELD_BACK = re.compile(
    rb"(?:\x1b(?:\[[0-?]*)?|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)
_LONGEST_HELD = 48
_ROWS_WORTH_SHELVING, _BYTES_WORTH_SHELVING = 500, 4096
_HUGE_GRID_CELLS = 100_000  # there, a few bytes that scroll or erase can be much work
# Output that took this long is likely to be followed by more, for some times as long.
_SLOW_SECONDS, _SLOW_SPELL_FACTOR = 0.005, 50
_IGNORED_STRING = b"\x18\x1b]99999;"


class EmulatedScreen:
    """A screen model that feeds the output to libghostty-vt."""

    knows_cursor = True

    def __init__(self, size: Size, theme: Theme, history_lines: int) -> None:
        self.signals: list[Signal] = []
        self._limit = HistoryLimit(history_lines, size, size)
        self._replies = bytearray()
        self._theme = theme
        self._shelf: Shelf | None = None
        self._slow_until = -math.inf
        self._start_blank()

    def _start_blank(self) -> None:
        limit, listeners = self._limit, (self._replies.extend, self.signals.append)
        self._terminal = Emulator.create(limit.grid, self._theme, *listeners)
        self._terminal.resize(limit.grid, limit.rows_at)
        self._skimmer = Skimmer(self._terminal, self._emulate, limit.configured_lines)
        self._held = b""

    @property
    def terminal(self) -> Emulator:
        self.catch_up()
        return self._terminal

    def feed(self, data: bytes) -> bytes:
        self._unshelve()
        return self._feed(data, only_if_quick=False) or b""

    def take(self, data: bytes) -> bytes | None:
        if self._shelf or time.monotonic() < self._slow_until:
            return None
        return self._feed(data, only_if_quick=True)

    def _feed(self, data: bytes, *, only_if_quick: bool) -> bytes | None:
        began, ready, held = time.thread_time(), self._held + data, b""
        if cut := _HELD_BACK.search(ready, max(0, len(ready) - _LONGEST_HELD)):
            ready, held = ready[: cut.start()], cut[0]
        if not self._skimmer.defer(ready):
            if only_if_quick and self._may_take_long(ready):
                return None
            self._skimmer.catch_up()
            self._emulate(ready)
        self._held = held
        if (seconds := time.thread_time() - began) > _SLOW_SECONDS:
            self._slow_until = time.monotonic() + min(1, seconds * _SLOW_SPELL_FACTOR)
        return self._take_replies()

    def _may_take_long(self, data: bytes) -> bool:
        return (
            self._skimmer.is_far_behind
            or math.prod(self._limit.grid) > _HUGE_GRID_CELLS
            or special.has_long_repeat(data)
        )

    def _emulate(self, data: bytes) -> None:
        terminal, fed = self._terminal, 0
        for start, end in special.find_special(data):
            terminal.feed(data[fed:start])
            fed, kind = start, data[end - 1]
            if kind == special.ERASE:
                # After a full line, as from top or grep, it would erase the last character.
                fed = end if terminal.wrap_pending else fed
            elif kind == special.CURSOR_QUERY:  # which it does not answer
                x, y = terminal.cursor
                self._replies += b"\x1b[?%d;%dR" % (y + 1, x + 1)
            elif kind == special.LEAVE_ALTERNATE:
                terminal.feed(PLAIN_PEN)  # or it would clear the next one with this one's pen
        terminal.feed(data[fed:])

    def restore(self, snapshot: bytes) -> None:
        # It needs no special handling, but for its end. One call lets other threads run meanwhile.
        earlier_signals = len(self.signals)
        end = max(0, len(snapshot) - _LONGEST_HELD)
        while end and snapshot[end] & 0xC0 == 0x80:  # inside a character
            end -= 1
        self.terminal.feed(snapshot[:end])
        self.feed(snapshot[end:])
        del self.signals[earlier_signals:]

    def resize(self, size: Size) -> bytes:
        self.terminal.resize(size, self._limit.rows_at)
        self._limit = self._limit.resized(size)
        if not self._terminal.can_encode():
            self._erase_half_characters()
        return self._take_replies()

    def _erase_half_characters(self) -> None:
        """Narrowing cuts wide characters on the alternate screen, even while it is not shown."""
        terminal, unfinished = self._terminal, self._unfinished()
        (cols, rows), (x, y) = terminal.size, terminal.cursor
        is_shown = terminal.on_alternate_screen
        terminal.feed(b"\x18" if is_shown else b"\x18\x1b[?47h")
        for row in range(rows):
            if is_left_half(terminal.cell_at(cols - 1, row)):
                terminal.feed(b"\x1b[%d;%dH\x1b[P" % (row + 1, cols))
        terminal.feed(b"\x1b[%d;%dH" % (y + 1, x + 1))
        terminal.feed(unfinished if is_shown else b"\x1b[?47l" + unfinished)

    def _unfinished(self) -> bytes:
        if self.terminal.unfinished() is None:
            # Amid a huge string, such as an image: have everyone skip the rest of it.
            self.terminal.feed(_IGNORED_STRING)
        return self.terminal.unfinished() or b""

    def set_theme(self, theme: Theme) -> bytes:
        self.terminal.set_theme(theme)
        self._theme = theme
        return b"\x1b[?997;%dn" % (1 + (theme is LIGHT)) if self._terminal.mode(2031) else b""

    def _take_replies(self) -> bytes:
        if not self._replies:
            return b""
        replies = _UNSHOWABLE_MODE.sub(rb"\g<1>0$y", bytes(self._replies))
        self._replies.clear()
        return replies

    def freeze(
        self, history_bytes: int, size: Size | None = None, *, first_row: int = 0
    ) -> Drawing:
        is_as_saved = size is None and not first_row
        if self._shelf and is_as_saved and (drawn := self._shelf.snapshot(history_bytes)):
            return (piece for piece in [drawn])
        self._make_encodable()
        unfinished = self._unfinished() + self._held
        encoded = self.terminal.encode(history=history_bytes > 0)
        return draw_snapshot(
            encoded, unfinished, self._limit, history_bytes, size=size, first_row=first_row
        )

    def text(self, *, history: bool, as_written: bool = False) -> str:
        terminal = self.terminal
        shown = self._text(terminal, history, as_written)
        if not (history and terminal.on_alternate_screen):
            return shown
        # The history belongs to the primary screen, which a copy can go back to.
        self._make_encodable()
        copy = Emulator.decode(terminal.encode(history=True), history=True)
        with contextlib.closing(copy):
            copy.feed(b"\x18\x1b[?47l")
            return "\n".join(filter(None, [self._text(copy, history, as_written), shown]))

    def styled_text(self) -> str:
        rows = self.terminal.styled_rows(self.terminal.history_rows, self.terminal.total_rows)
        return rows.decode(errors="replace").replace("\r\n", "\n")

    def _text(self, terminal: Emulator, history: bool, as_written: bool) -> str:
        start = max(0, terminal.history_rows - history * self._limit.rows)
        text = terminal.plain_rows(
            start, terminal.total_rows, unwrap=history or as_written, trim=not as_written
        ).rstrip("\n")
        if self._limit.rows == self._limit.lines:
            return text
        return "\n".join(text.split("\n")[-self._limit.lines - terminal.size.rows :])

    def _make_encodable(self) -> None:
        if self._unfinished() and not self._terminal.can_encode():
            self._terminal.feed(b"\x18")  # a sequence that binary data began

    def wants_application_keys(self) -> bool:
        return self.terminal.mode(1)

    def wants_bracketed_paste(self) -> bool:
        return self.terminal.mode(2004)

    def is_full_screen(self) -> bool:
        return self.terminal.on_alternate_screen

    @property
    def is_behind(self) -> bool:
        return self.is_shelved or self._skimmer.is_behind

    def catch_up(self) -> None:
        self._unshelve()
        self._skimmer.catch_up()

    def compress_some(self) -> bool:
        return not self._shelf and self._terminal.compress_some()

    @property
    def is_shelved(self) -> bool:
        return self._shelf is not None

    def shelve(self, snapshot: Callable[[], bytes]) -> None:
        if self._shelf or self._held or self.terminal.unfinished() != b"":
            return
        terminal = self._terminal
        # The alternate screen hides how much history there is.
        if terminal.history_rows >= _ROWS_WORTH_SHELVING or terminal.on_alternate_screen:
            without_history = b"".join(self.freeze(0))
            if len(snapshot()) - len(without_history) >= _BYTES_WORTH_SHELVING:
                self._shelf = Shelf(snapshot, without_history, tab_stops(terminal))
                terminal.close()

    def _unshelve(self) -> None:
        if self._shelf:
            snapshot, self._shelf = self._shelf.whole(), None
            self._start_blank()
            self.restore(snapshot)
            while self.compress_some():
                pass

    def close(self) -> None:
        self._shelf = None
        self._skimmer.discard()
        self._terminal.close()
