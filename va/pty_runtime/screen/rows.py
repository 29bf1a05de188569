"""Draws a terminal's rows as escape sequences.

The library's formatter is fast, but it drops links and rows that hold only a background, and it
fills gaps with the style of the text before them. Rows that may be affected are drawn from
their cells, a run of like cells at a time.
"""

import contextlib
import functools
import itertools
import re
from collections.abc import Generator

from va.protocol.terminal import Size
from va.pty_runtime.screen import Drawing
from va.pty_runtime.screen.ghostty import ROW_HAS_LINK, ROW_WRAPS, Emulator
from va.pty_runtime.screen.variation_selectors import revealed

PLAIN_PEN = b"\x1b[0m"

# A packed cell, as ghostty_type_json() publishes it.
_KIND, _GRAPHEME, _PALETTE_FILL, _RGB_FILL = 0b11, 1, 2, 3
_CONTENT_SHIFT, _CONTENT = 2, 0xFFFFFF
_STYLE = 0xFFFF << 26
_WIDTH, _WIDE, _TAIL, _HEAD = (bits << 42 for bits in (0b11, 1, 2, 3))
_LINK = 1 << 45

_SHOWS_ON_A_BLANK = re.compile(rb"\x1b\[(?:4|7m|9m|53m)")
_TEXT_CELL = rb"(?!\0\0\0)[%b].." % re.escape(bytes(range(0, 256, 4)))  # its kind and content
# Cells of one code point each that are alike otherwise, or any cell and its repeats.
_RUN = re.compile(rb"(?s)%b(.{5})(?>%b\1)*+|(.{8})\2*+" % (_TEXT_CELL, _TEXT_CELL))
_ANCHOR = re.compile(rb'<a href="([^"]*)">')
_OTHER_TAG = re.compile(rb"</a>|</div>|<div[^>]*>")
_ENTITY = re.compile(rb"&[^;]*;")
_NAMED_ENTITIES = {b"&amp;": b"&", b"&lt;": b"<", b"&gt;": b">", b"&quot;": b'"'}
_END_LINK = b"\x1b]8;;\x1b\\"
_ROWS_PER_STEP = 250
_WRAP = b" \r\x1b[X"  # from a full row onto the next, which stays empty
_WIDE_SPACE = "\u3000".encode()


def draw_rows(terminal: Emulator, start: int, count: int, *, joined: bool = False) -> Drawing:
    """Whole rows, for a cursor at the left edge with nothing below it."""
    last, stop = terminal.history_rows + terminal.size.rows - 1, start + count
    with contextlib.closing(terminal.rows(start)) as rows:
        for first in range(start, stop, _ROWS_PER_STEP):
            step = min(_ROWS_PER_STEP, stop - first)
            formatted = terminal.styled_rows(first, first + step)
            suspect = _SHOWS_ON_A_BLANK.search(formatted) is not None
            lines = formatted.split(b"\r\n")
            lines += [b""] * (step - len(lines))
            parts = []
            for y, line, (row, cells) in zip(itertools.count(first), lines, rows):
                drawn = line
                if not line or row & ROW_HAS_LINK or (suspect and _SHOWS_ON_A_BLANK.search(line)):
                    drawn = _redrawn(terminal, y, row, line, cells())
                parts.append(drawn)
                if y < last and not (joined and (row & ROW_WRAPS or y == stop - 1)):
                    parts.append(_wrap(terminal, y, cells()) if row & ROW_WRAPS else b"\r\n")
                if drawn is not line:  # that was slow
                    yield b"".join(parts)
                    parts.clear()
            yield b"".join(parts)


def joined_rows(terminal: Emulator, start: int, stop: int) -> bytes:
    """Rows as lines that a terminal of any width wraps for itself. The last one is not ended."""
    return b"".join(draw_rows(terminal, start, stop - start, joined=True))


def row_lengths(terminal: Emulator, start: int) -> list[tuple[int, bool]]:
    """For each row from `start` on, the cells in use and whether it wraps."""
    return [
        ((len(cells().rstrip(b"\0")) + 7) // 8, bool(row & ROW_WRAPS))
        for row, cells in terminal.rows(start)
    ]


def cropped_rows(terminal: Emulator, start: int, window: Size) -> list[bytes]:
    """As much from row `start` on as fits in `window`."""
    lines = []
    rows = zip(range(start, start + window.rows), terminal.rows(start), strict=False)
    for y, (row, packed) in rows:
        cells = memoryview(packed()).cast("Q")[: window.cols]
        if is_left_half(cells[-1]):
            cells = cells[:-1]
        lines.append(b"".join(_draw_cells(terminal, y, row, cells.tobytes())))
    return lines


def _redrawn(terminal: Emulator, y: int, row: int, line: bytes, packed: bytes) -> bytes:
    used = packed.rstrip(b"\0")
    if not used or (line and not row & ROW_HAS_LINK and bytes(8) not in used):
        return line
    return b"".join(_draw_cells(terminal, y, row, packed[: (len(used) + 7) // 8 * 8]))


def _wrap(terminal: Emulator, y: int, cells: bytes) -> bytes:
    packed = memoryview(cells).cast("Q")
    last, to_last_column = packed[-1], b"\x1b[%dG" % len(packed)
    if last & _WIDTH == _HEAD:  # a wide character did not fit, and the last column is no text
        wrap = terminal.style_at(0, y + 1) + _WIDE_SPACE + PLAIN_PEN
        return b"%b%b\r\x1b[%dX" % (to_last_column, wrap, len(packed))
    if last & _WIDTH == _TAIL or has_text(last):
        return _WRAP
    return to_last_column + _fill_pen(last) + b" " + PLAIN_PEN + _WRAP


def has_text(cell: int) -> bool:
    return cell & _KIND < _PALETTE_FILL and bool(cell >> _CONTENT_SHIFT & _CONTENT)


def is_left_half(cell: int) -> bool:
    return cell & _WIDTH == _WIDE


def is_right_half(cell: int) -> bool:
    return cell & _WIDTH == _TAIL


def has_link(cell: int) -> bool:
    return bool(cell & _LINK)


def _fill_pen(cell: int) -> bytes:
    colour = cell >> _CONTENT_SHIFT & _CONTENT
    if cell & _KIND == _PALETTE_FILL:
        return b"\x1b[0;48;5;%dm" % (colour & 0xFF)
    if cell & _KIND == _RGB_FILL:
        return b"\x1b[0;48;2;%d;%d;%dm" % tuple(colour.to_bytes(3, "little"))
    return PLAIN_PEN


def _links(terminal: Emulator, y: int) -> list[tuple[int, bytes]]:
    """A row's links, last first, each with how many code points and blanks come before it.

    Only its HTML says where one link gives way to the next, short of a call for each cell.
    """
    pieces = _ANCHOR.split(html := _OTHER_TAG.sub(b"", terminal.html_row(y)))
    texts, addresses = pieces[::2], pieces[1::2]
    if b"&" in html:
        texts = [_ENTITY.sub(b"?", text) for text in texts]
        addresses = [revealed(_ENTITY.sub(_escaped_byte, address)) for address in addresses]
    return list(zip(itertools.accumulate(map(len, texts)), addresses, strict=False))[::-1]


def _escaped_byte(entity: re.Match[bytes]) -> bytes:
    return _NAMED_ENTITIES.get(entity[0]) or bytes([int(entity[0][2:-1])])


@functools.lru_cache(maxsize=1024)
def _contents_mask(length: int) -> int:
    return int.from_bytes(_CONTENT.to_bytes(8, "little") * (length // 8), "little")


def _code_points(packed: bytes) -> str:
    """One for each cell. It means nothing if the cell has no text."""
    contents = int.from_bytes(packed, "little") >> _CONTENT_SHIFT & _contents_mask(len(packed))
    return contents.to_bytes(len(packed), "little").decode("utf-32-le", "replace")[::2]


def _draw_cells(
    terminal: Emulator, y: int, row: int, packed: bytes
) -> Generator[bytes, None, None]:
    cells, code_points = memoryview(packed).cast("Q"), _code_points(packed)
    links = _links(terminal, y) if row & ROW_HAS_LINK else []
    pens, style, link = {0: PLAIN_PEN}, 0, b""
    x = drawn = 0  # in cells, and as `_links` counts
    for run in _RUN.finditer(packed):
        start, x = x, run.end() // 8
        cell = cells[start]
        if run[1]:
            text = code_points[start:x]
        elif has_text(cell):
            text = b"".join(terminal.text_at(each, y) for each in range(start, x)).decode()
        else:
            if cell & _KIND >= _PALETTE_FILL:
                style = 0
                yield b"%b\x1b[%dX%b" % (_fill_pen(cell), x - start, PLAIN_PEN)
            if not is_right_half(cell):
                drawn += x - start
                yield b"\x1b[%dC" % (x - start)
            continue
        if cell & _STYLE != style:
            if (style := cell & _STYLE) not in pens:
                pens[style] = terminal.style_at(start, y)
            yield pens[style]
        drawn += len(text)
        if link and not cell & _LINK:
            link = b""
            yield _END_LINK
        while links and links[-1][0] < drawn:
            at, link = links.pop()
            yield b"%b\x1b]8;;%b\x1b\\" % (text[: at - drawn].encode(), link)
            text = text[at - drawn :]
        yield text.encode()
    if link:
        yield _END_LINK
    if style:
        yield PLAIN_PEN
