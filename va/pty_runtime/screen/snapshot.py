"""Turns a terminal's state into the escape sequences that recreate it.

State that the library does not expose is read by feeding sequences to a copy: restoring the
cursor shows the saved one, and leaving the alternate screen shows the primary.
"""

import contextlib
import re
from collections import deque
from collections.abc import Generator

from va.protocol.terminal import SNAPSHOT_RESET, Size
from va.pty_runtime.screen import LONG_STEP, Drawing
from va.pty_runtime.screen.ghostty import ROW_WRAPS, Emulator
from va.pty_runtime.screen.history import HistoryLimit
from va.pty_runtime.screen.rows import PLAIN_PEN, draw_rows, has_link, has_text, is_right_half

# Left out: modes that make a terminal report at once or resize itself, and those set below.
_OFF_BY_DEFAULT = (1, 5, 12, 45, 67, 1004, 1005, 1015, 1006, 1016, 1039, 1045, 2004, 2027, 2031)
_ON_BY_DEFAULT = (1007, 1035, 1036)
_ALTERNATE_SCREEN = (1049, 1047, 47)
_KITTY_STACK_DEPTH = 8
_ROWS_PER_STEP = 500
_DEFAULT_CHARSETS = b"\x1b(B\x1b)B\x1b*B\x1b+B\x0f"
_TRANSLATING = re.compile(rb"\x1b(?:\([^B]|[no])|\x0e")  # the character set in use is not ASCII
_TOP_MARGIN = re.compile(rb"\[(\d+);\d+r")
_LEFT_MARGIN = re.compile(rb"\[(\d+);\d+s")


def draw_snapshot(
    encoded: bytearray,
    unfinished: bytes,
    limit: HistoryLimit,
    history_bytes: int,
    *,
    size: Size | None,
    first_row: int,
) -> Drawing:
    yield LONG_STEP
    copy = Emulator.decode(encoded, history=history_bytes > 0)
    del encoded
    try:
        copy.feed(b"\x18")
        if size is not None:
            copy.resize(limit.grid, limit.rows_at)  # tells the copy how many rows it may hold
            copy.resize(size, limit.rows_at)
            limit = limit.resized(size)
        yield b""
        ending = _settings(copy) + _cursor(copy) + unfinished
        yield SNAPSHOT_RESET + tab_stops(copy)
        alternate = b""
        if copy.on_alternate_screen:
            mode = next((mode for mode in _ALTERNATE_SCREEN if copy.mode(mode)), 47)
            pieces = [b"\x1b[?%dh" % mode, PLAIN_PEN, _DEFAULT_CHARSETS, b"\x1b[2J\x1b[H"]
            for piece in draw_rows(copy, copy.history_rows, copy.size.rows):
                pieces.append(piece)
                yield b""
            alternate = b"".join([*pieces, _kitty_stack(copy), _saved_cursor(copy)])
            copy.feed(b"\x1b[?47l")
        if history_bytes:
            oldest = yield from _oldest_row(copy, limit)
            yield from _history(copy, max(oldest, first_row), history_bytes)
        yield from draw_rows(copy, copy.history_rows, copy.size.rows)
        yield _kitty_stack(copy) + _saved_cursor(copy) + alternate + ending
    finally:
        copy.close()


def _oldest_row(terminal: Emulator, limit: HistoryLimit) -> Generator[bytes, None, int]:
    top = terminal.history_rows
    start = max(0, top - limit.rows)
    if top - start <= limit.lines:
        return start
    line_starts = deque([start], maxlen=limit.lines + 1)
    with contextlib.closing(terminal.rows(start)) as rows:
        for below, (row, _) in zip(range(start + 1, top + 1), rows, strict=False):
            if not row & ROW_WRAPS:
                line_starts.append(below)
            if below % _ROWS_PER_STEP == 0:
                yield b""
    return line_starts[0]


def _history(terminal: Emulator, start: int, most_bytes: int) -> Drawing:
    """The newest rows that fit."""
    kept: deque[bytes] = deque()
    size = 0
    for piece in draw_rows(terminal, start, terminal.history_rows - start):
        kept.append(piece)
        size += len(piece)
        while size > most_bytes:
            size -= len(kept.popleft())
        yield b""
    yield from kept


def tab_stops(terminal: Emulator) -> bytes:
    stops = terminal.extra("tabstops")
    columns = [int(column) for column in re.findall(rb"(\d+)G", stops)]
    return b"" if columns == list(range(9, terminal.size.cols + 1, 8)) else stops


def _kitty_stack(copy: Emulator) -> bytes:
    stack = []
    for _ in range(_KITTY_STACK_DEPTH):
        stack.append(copy.kitty_keyboard)
        copy.feed(b"\x1b[<u")
    return b"".join(b"\x1b[>%du" % flags for flags in bytes(reversed(stack)).lstrip(b"\0"))


def _saved_cursor(copy: Emulator) -> bytes:
    """Leaves the saved state in force, which is what entering the alternate screen saves."""
    copy.feed(b"\x1b8")
    x, y = copy.cursor
    place = b"\x1b[%d;%dH" % (y + 1, x + 1)
    if copy.wrap_pending and (before := _cell_before_cursor(copy)) is not None:
        place = _reprint(copy, before, 0, 0)
    return place + copy.pen + copy.extra("charsets") + b"\x1b7"


def _settings(terminal: Emulator) -> bytes:
    parts = [PLAIN_PEN, _DEFAULT_CHARSETS]
    if title := "".join(filter(str.isprintable, terminal.title)):
        parts.append(b"\x1b]2;%b\x07" % title.encode())
    for name, rgb in terminal.changed_colours():
        parts.append(b"\x1b]%b;rgb:%02x/%02x/%02x\x07" % (name.encode(), *rgb))
    if shape := terminal.cursor_shape():
        parts.append(b"\x1b[%d q" % shape)
    parts += [b"\x1b[?%dh" % mode for mode in _OFF_BY_DEFAULT if terminal.mode(mode)]
    parts += [b"\x1b[?%dl" % mode for mode in _ON_BY_DEFAULT if not terminal.mode(mode)]
    if tracking := terminal.mouse_tracking():
        parts.append(b"\x1b[?%dh" % tracking)
    # Stated either way, since not every terminal's reset shows the cursor again.
    parts.append(b"\x1b[?25h" if terminal.mode(25) else b"\x1b[?25l")
    parts += [b"\x1b=" * terminal.mode(66), b"\x1b[20h" * terminal.mode(20, ansi=True)]
    return b"".join([*parts, terminal.extra("keyboard"), b"\x1b[?2026h" * terminal.mode(2026)])


def _cursor(terminal: Emulator) -> bytes:
    """The margins, the cursor and all that governs how the next character is printed."""
    margins = terminal.extra("scrolling_region")
    parts = [b"\x1b[?69h" * terminal.mode(69), margins]
    left = top = 0
    if terminal.mode(6):
        parts.append(b"\x1b[?6h")
        left, top = (
            int(found[1]) - 1 if (found := margin.search(margins)) else 0
            for margin in (_LEFT_MARGIN, _TOP_MARGIN)
        )
    charsets = terminal.extra("charsets")
    if not _TRANSLATING.search(charsets):
        parts.append(charsets)
        charsets = b""
    x, y = terminal.cursor
    before = _cell_before_cursor(terminal)
    # Printing that cell again restores a pending wrap, and what a repeat or an accent applies to.
    if before is not None and before >= left:
        parts.append(_reprint(terminal, before, left, top))
        pen_now = terminal.style_at(before, terminal.history_rows + y)
    else:
        parts.append(b"\x1b[%d;%dH" % (y - top + 1, x - left + 1))
        pen_now = PLAIN_PEN
    if terminal.pen != pen_now:
        parts.append(terminal.pen)
    parts += [terminal.extra("hyperlink"), terminal.extra("protection"), charsets]
    parts += [b"\x1b[4h" * terminal.mode(4, ansi=True), b"\x1b[?7l" * (not terminal.mode(7))]
    return b"".join(parts)


def _cell_before_cursor(terminal: Emulator) -> int | None:
    """The column of the character whose printing would leave the cursor as it is."""
    x, y = terminal.cursor
    y += terminal.history_rows
    if not terminal.wrap_pending:
        if x == 0 or is_right_half(terminal.cell_at(x, y)):
            return None
        x -= 1
    if is_right_half(terminal.cell_at(x, y)):
        x -= 1
    return x if has_text(terminal.cell_at(x, y)) else None


def _reprint(terminal: Emulator, x: int, left: int, top: int) -> bytes:
    y = terminal.cursor[1]
    cell = x, terminal.history_rows + y
    text = terminal.text_at(*cell)
    if has_link(terminal.cell_at(*cell)):
        text = b"\x1b]8;;%b\x1b\\%b\x1b]8;;\x1b\\" % (terminal.link_at(*cell), text)
    return b"\x1b[%d;%dH%b%b" % (y - top + 1, x - left + 1, terminal.style_at(*cell), text)
