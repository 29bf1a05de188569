"""libghostty-vt behind a typed interface. No other module touches pyghostty's raw layer."""

import contextlib
import functools
import struct
import weakref
from collections.abc import Callable, Generator, Iterator
from typing import Any, Final

from pyghostty import ffi, lib
from pyghostty._ffi import GhosttyError, check, union_fn
from pyghostty.core import init_sized

from va.protocol.terminal import CELL_PIXELS, Size
from va.pty_runtime.screen import Signal
from va.pty_runtime.screen.status import STATUS_QUERY, read_signals
from va.pty_runtime.screen.variation_selectors import disguised, revealed
from va.pty_runtime.theme import LIGHT, Rgb, Theme

_MAX_UNFINISHED_BYTES = 256 * 1024
_MAX_HISTORY_BYTES = 256 * 1024 * 1024
_MOST_REWRAPPED_CELLS = _MAX_HISTORY_BYTES // 8
_PAGE_CELLS = 60_000  # history is dropped a page at a time, and no page holds more cells
# An encoded terminal is an envelope and then records, with the history last.
_ENVELOPE_BYTES, _RECORD, _END_OF_SCREENS = 10, struct.Struct("<HI4x"), 5

# cffi cannot pass a union by value; this struct has GhosttyTerminalScrollViewport's layout.
ffi.cdef("typedef struct { int tag; uint64_t row; uint64_t padding; } VaScroll;")
_scroll = union_fn("ghostty_terminal_scroll_viewport", "void(*)(GhosttyTerminal, VaScroll)")
_grid_ref = union_fn(
    "ghostty_terminal_grid_ref", "GhosttyResult(*)(GhosttyTerminal, GhosttyPointS, GhosttyGridRef*)"
)
_track = union_fn(
    "ghostty_terminal_grid_ref_track",
    "GhosttyResult(*)(GhosttyTerminal, GhosttyPointS, GhosttyTrackedGridRef*)",
)
# cffi takes 7 ms to parse a type's name, and little more for a struct that names them all.
_TYPES = [*ffi.list_types()[0], "bool", "int", "size_t", "uint8_t", "uint16_t", "uint64_t"]
ffi.cdef(f"struct VaPointers {{ {''.join(f'{name} *to_{name};' for name in _TYPES)} }};")
_POINTERS = {name[3:]: field.type for name, field in ffi.typeof("struct VaPointers").fields}
_VT, _PLAIN = lib.GHOSTTY_FORMATTER_FORMAT_VT, lib.GHOSTTY_FORMATTER_FORMAT_PLAIN
_WRAP_PENDING = lib.GHOSTTY_TERMINAL_DATA_CURSOR_PENDING_WRAP
_TITLE = lib.GHOSTTY_TERMINAL_DATA_TITLE
_PROGRESS: Final = ("unknown", "working", "attention", "working", "unknown")  # by OSC 9;4 state
_SGR_FLAGS = {"bold": 1, "faint": 2, "italic": 3, "blink": 5, "inverse": 7, "invisible": 8}
_SGR_FLAGS |= {"strikethrough": 9, "overline": 53}


class Emulator:
    """Rows are numbered from the oldest line of history."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._free = weakref.finalize(self, lib.ghostty_terminal_free, handle)
        self._flag = _new("bool")
        self._options: dict[str, Any] = {}  # keeps the callbacks alive
        self._most_history_rows = 0

    def close(self) -> None:
        self._handle = ffi.NULL  # which the library refuses
        self._free()

    @classmethod
    def create(
        cls,
        size: Size,
        theme: Theme,
        on_reply: Callable[[bytes], None],
        on_signal: Callable[[Signal], None],
    ) -> "Emulator":
        out = _new("GhosttyTerminal")
        check(lib.ghostty_terminal_new(ffi.NULL, out, *size), "terminal_new")
        self = cls(out[0])
        self._set("SCROLLBACK_MAX_BYTES", "size_t", _MAX_HISTORY_BYTES)
        self._set("CONTINUATION_MAX_BYTES", "size_t", _MAX_UNFINISHED_BYTES)
        self.set_theme(theme)
        # No viewer shows images or custom glyphs, so the child must not be promised them.
        self._set("KITTY_IMAGE_STORAGE_LIMIT", "uint64_t", 0)
        self._set("GLYPH_PROTOCOL", "bool", False)
        # No sequence selects this shape, so it tells "never set" from "set to a block".
        self._set("DEFAULT_CURSOR_STYLE", "int", lib.GHOSTTY_TERMINAL_CURSOR_STYLE_BLOCK_HOLLOW)

        def report_size(handle: Any, _: Any, out: Any) -> bool:
            out.columns, out.rows = (_get(handle, key, "uint16_t") for key in ("COLS", "ROWS"))
            out.cell_width, out.cell_height = CELL_PIXELS
            return True

        self._on("WRITE_PTY", "WritePty", lambda _t, _u, data, n: on_reply(ffi.buffer(data, n)[:]))
        self._on("SIZE", "Size", report_size)
        # No program may read a viewer's clipboard. Given nothing, the library answers "empty".
        self._on("CLIPBOARD_READ", "ClipboardRead", lambda *_: None)
        self._listen(on_reply, on_signal)
        return self

    def _listen(
        self, on_reply: Callable[[bytes], None], on_signal: Callable[[Signal], None]
    ) -> None:
        string = _new("GhosttyString")

        def title(handle: Any, _: Any) -> None:  # called for each frame of an agent's spinner
            lib.ghostty_terminal_get(handle, _TITLE, string)
            on_signal(Signal("title", _text(string)))

        def notification(_handle: Any, _: Any, sent: Any) -> None:
            on_signal(
                Signal("attention", ": ".join(filter(None, map(_text, (sent.title, sent.body)))))
            )

        def progress(_handle: Any, _: Any, report: Any) -> None:
            on_signal(Signal(_PROGRESS[report.state]))

        def unknown(_handle: Any, _: Any, sequence: Any) -> None:
            if sequence.tag == lib.GHOSTTY_TERMINAL_UNKNOWN_SEQUENCE_OSC:
                if (osc := _text(sequence.value.osc.content)) == STATUS_QUERY:
                    on_reply(f"\x1b]{STATUS_QUERY}\x1b\\".encode())
                for signal in read_signals(osc):
                    on_signal(signal)

        self._on("BELL", "Bell", lambda *_: on_signal(Signal("attention")))
        self._on("TITLE_CHANGED", "TitleChanged", title)
        self._on("DESKTOP_NOTIFICATION", "DesktopNotification", notification)
        self._on("PROGRESS_REPORT", "ProgressReport", progress)
        self._on("UNKNOWN_SEQUENCE", "UnknownSequence", unknown)
        self._set("UNKNOWN_MAX_BYTES", "size_t", 4096)

    def set_theme(self, theme: Theme) -> None:
        def report_scheme(_handle: Any, _: Any, out: Any) -> bool:
            light = theme is LIGHT
            out[0] = lib.GHOSTTY_COLOR_SCHEME_LIGHT if light else lib.GHOSTTY_COLOR_SCHEME_DARK
            return True

        self._set("COLOR_FOREGROUND", "GhosttyColorRgb", theme.foreground)
        self._set("COLOR_BACKGROUND", "GhosttyColorRgb", theme.background)
        self._on("COLOR_SCHEME", "ColorScheme", report_scheme)

    def _set(self, option: str, ctype: str, value: object) -> None:
        self._set_pointer(option, _new(ctype, value))

    def _on(self, option: str, signature: str, function: Callable[..., object]) -> None:
        self._set_pointer(option, _callback(f"GhosttyTerminal{signature}Fn", function))

    def _set_pointer(self, option: str, pointer: Any) -> None:
        key = getattr(lib, f"GHOSTTY_TERMINAL_OPT_{option}")
        check(lib.ghostty_terminal_set(self._handle, key, pointer), option)
        self._options[option] = pointer

    def feed(self, data: bytes) -> None:
        lib.ghostty_terminal_vt_write(self._handle, disguised(data), len(data))

    def resize(self, size: Size, history_rows: Callable[[Size], int]) -> None:
        """`history_rows` says how many to keep at a given size."""
        wraps = self.mode(7)
        # With wrapping off, lines would be cut and not rewrapped.
        self._set("MODE", "GhosttyTerminalModeConfig", (7, True))
        step = None
        while step != size:
            # Every row is widened before the surplus is dropped, so a big change goes in steps.
            affordable = _MOST_REWRAPPED_CELLS // max(1, self._most_history_rows)
            step = Size(min(size.cols, max(2 * self.size.cols, affordable)), size.rows)
            most = history_rows(step) + _PAGE_CELLS // step.cols
            self._set("SCROLLBACK_MAX_LINES", "size_t", max(most, self._most_history_rows))
            check(lib.ghostty_terminal_resize(self._handle, *step, *CELL_PIXELS), "resize")
            self._set("SCROLLBACK_MAX_LINES", "size_t", most)
            self._most_history_rows = most
        self._set("MODE", "GhosttyTerminalModeConfig", (7, wraps))

    def bookmark(self) -> "Bookmark":
        return Bookmark(self, self._handle)

    def compress_some(self) -> bool:
        result = _new("GhosttyTerminalCompressionResult")
        mode = lib.GHOSTTY_TERMINAL_COMPRESSION_MODE_INCREMENTAL
        check(lib.ghostty_terminal_compress(self._handle, mode, result), "compress")
        return bool(result[0] == lib.GHOSTTY_TERMINAL_COMPRESSION_RESULT_PENDING)

    def unfinished(self) -> bytes | None:
        """The sequence or character that the input stopped in; None if it is too long to keep."""
        return _allocated(lib.ghostty_terminal_continuation_alloc, self._handle)

    def can_encode(self) -> bool:
        try:
            return bool(self.encode(history=False))
        except GhosttyError:
            return False

    def encode(self, *, history: bool) -> bytearray:
        encoded, record, is_enough = bytearray(), _ENVELOPE_BYTES, False

        def write(_: Any, data: Any, length: int) -> bool:
            nonlocal record, is_enough
            encoded.extend(ffi.buffer(data, length))
            while not (history or is_enough) and record + _RECORD.size <= len(encoded):
                tag, payload = _RECORD.unpack_from(encoded, record)
                record, is_enough = record + _RECORD.size + payload, tag == _END_OF_SCREENS
            return not is_enough

        writer = _callback("GhosttyWriterFn", write)
        result = lib.ghostty_snapshot_encode(self._handle, (writer, ffi.NULL))
        if not is_enough:
            check(result, "encode")
        return encoded

    @classmethod
    def decode(cls, encoded: bytearray, *, history: bool) -> "Emulator":
        source, out = ffi.from_buffer("uint8_t[]", encoded), _new("GhosttyTerminal")
        read = (
            lib.ghostty_snapshot_decoder_decode if history else lib.ghostty_snapshot_decoder_ready
        )
        with _owned("SnapshotDecoder", "snapshot_decoder", source, len(source)) as decoder:
            check(read(decoder[0], out), "decode")
        return cls(out[0])

    @property
    def size(self) -> Size:
        return Size(_get(self._handle, "COLS", "uint16_t"), _get(self._handle, "ROWS", "uint16_t"))

    @property
    def history_rows(self) -> int:
        return int(_get(self._handle, "SCROLLBACK_ROWS", "size_t"))

    @property
    def total_rows(self) -> int:
        return self.history_rows + self.size.rows

    @property
    def cursor(self) -> tuple[int, int]:
        """Column and row on the screen."""
        return tuple(_get(self._handle, key, "uint16_t") for key in ("CURSOR_X", "CURSOR_Y"))

    @property
    def wrap_pending(self) -> bool:
        lib.ghostty_terminal_get(self._handle, _WRAP_PENDING, self._flag)  # asked for once a line
        return bool(self._flag[0])

    @property
    def on_alternate_screen(self) -> bool:
        return bool(_get(self._handle, "ACTIVE_SCREEN", "int"))

    @property
    def kitty_keyboard(self) -> int:
        return int(_get(self._handle, "KITTY_KEYBOARD_FLAGS", "uint8_t"))

    @property
    def title(self) -> str:
        return _text(_get(self._handle, "TITLE", "GhosttyString"))

    @property
    def pen(self) -> bytes:
        style = _blank("GhosttyStyle")
        check(
            lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_CURSOR_STYLE, style),
            "pen",
        )
        return _sgr(ffi.buffer(style)[:])

    def mode(self, number: int, *, ansi: bool = False) -> bool:
        config = _new("GhosttyTerminalModeConfig", {"mode": number | ansi << 15})
        check(
            lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_MODE, config), "mode"
        )
        return bool(config.value)

    def cursor_shape(self) -> int:
        """As DECSCUSR numbers it."""
        with self._render_state() as state:
            shape = _new("int")
            lib.ghostty_render_state_get(
                state, lib.GHOSTTY_RENDER_STATE_DATA_CURSOR_VISUAL_STYLE, shape
            )
        steady = (6, 2, 4, 0)[shape[0]]  # bar, block, underline, never set
        return steady and steady - self.mode(12)

    def changed_colours(self) -> Iterator[tuple[str, Rgb]]:
        """Colours that the child has set, each with the OSC parameters that name it."""
        for name, osc in (("FOREGROUND", "10"), ("BACKGROUND", "11"), ("CURSOR", "12")):
            now, default = (self._colours(f"COLOR_{name}{end}", 1) for end in ("", "_DEFAULT"))
            if now != default:
                yield osc, now[0]
        now, default = (self._colours(f"COLOR_PALETTE{end}", 256) for end in ("", "_DEFAULT"))
        yield from ((f"4;{index}", rgb) for index, rgb in enumerate(now) if rgb != default[index])

    def _colours(self, key: str, count: int) -> list[Rgb]:
        out = ffi.new("GhosttyColorRgb[]", count)
        if lib.ghostty_terminal_get(
            self._handle, getattr(lib, f"GHOSTTY_TERMINAL_DATA_{key}"), out
        ):
            return []
        raw = ffi.buffer(out)[:]
        return list(zip(raw[::3], raw[1::3], raw[2::3], strict=True))

    def mouse_tracking(self) -> int | None:
        """The tracking mode in force. Mode flags cannot tell, as the last change wins."""
        press, release = lib.GHOSTTY_MOUSE_ACTION_PRESS, lib.GHOSTTY_MOUSE_ACTION_RELEASE
        motion = lib.GHOSTTY_MOUSE_ACTION_MOTION
        probes = {1003: (motion, False), 1002: (motion, True), 1000: (release, True)}
        probes[9] = (press, True)
        return next((mode for mode, probe in probes.items() if self._reports(*probe)), None)

    def _reports(self, action: int, button: bool) -> bool:
        with (
            _owned("MouseEncoder", "mouse_encoder") as encoder,
            _owned("MouseEvent", "mouse_event") as event,
        ):
            lib.ghostty_mouse_encoder_setopt_from_terminal(encoder[0], self._handle)
            lib.ghostty_mouse_event_set_action(event[0], action)
            if button:
                lib.ghostty_mouse_event_set_button(event[0], lib.GHOSTTY_MOUSE_BUTTON_LEFT)
            length = _new("size_t")
            lib.ghostty_mouse_encoder_encode(encoder[0], event[0], ffi.new("char[64]"), 64, length)
            return bool(length[0])

    def styled_rows(self, start: int, stop: int) -> bytes:
        """Rows as escape sequences, with CRLF between them. Blank rows at the end are left out."""
        return self._format(self._selection(start, stop, self.size.cols), _VT)

    def plain_rows(self, start: int, stop: int, *, unwrap: bool, trim: bool) -> str:
        selection = self._selection(start, stop, self.size.cols)
        return self._format(selection, _PLAIN, unwrap=unwrap, trim=trim).decode(errors="replace")

    def html_row(self, y: int) -> bytes:
        selection = self._selection(y, y + 1, self.size.cols)
        return self._format(selection, lib.GHOSTTY_FORMATTER_FORMAT_HTML)

    def extra(self, name: str) -> bytes:
        """The sequences for one of the formatter's extras, such as "tabstops"."""
        row = self.history_rows
        one_cell = self._selection(row, row + 1, 1)
        content = self._format(one_cell, _VT)
        formatted = self._format(one_cell, _VT, extra=name)
        if name == "tabstops":  # the one that comes before the content
            return formatted.removesuffix(content)
        return formatted.removeprefix(content)

    def _selection(self, start: int, stop: int, cols: int) -> Any:
        selection = _blank("GhosttySelection")
        selection.start = self._ref(0, start)[0]
        selection.end = self._ref(cols - 1, stop - 1)[0]
        return selection

    def _format(
        self,
        selection: Any,
        emit: int,
        *,
        unwrap: bool = False,
        trim: bool = False,
        extra: str = "",
    ) -> bytes:
        options = _blank("GhosttyFormatterTerminalOptions")
        options.emit = emit
        options.unwrap, options.trim, options.selection = unwrap, trim, selection
        if extra:
            holder = options.extra if hasattr(options.extra, extra) else options.extra.screen
            setattr(holder, extra, True)
        out = _new("GhosttyFormatter")
        check(lib.ghostty_formatter_terminal_new(ffi.NULL, out, self._handle, options[0]), "format")
        try:
            formatted = _allocated(lib.ghostty_formatter_format_alloc, out[0])
        finally:
            lib.ghostty_formatter_free(out[0])
        if formatted is None:
            raise RuntimeError("libghostty-vt failed to format")
        return formatted

    def rows(self, start: int) -> Generator[tuple[int, Callable[[], bytes]], None, None]:
        """Each packed row from `start` on, and a function that reads its cells until the next."""
        height, last_top = self.size.rows, self.history_rows
        raw, view = _new("GhosttyRow"), _new("GhosttyCellsView")
        advance, get = lib.ghostty_render_state_row_iterator_next, lib.ghostty_render_state_row_get
        row_key = lib.GHOSTTY_RENDER_STATE_ROW_DATA_RAW
        with (
            self._render_state() as state,
            _owned("RenderStateRowIterator", "render_state_row_iterator") as holder,
        ):
            iterator = holder[0]

            def cells() -> bytes:
                get(iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW, view)
                return bytes(ffi.buffer(view.ptr, view.len * 8))

            for first in range(start, last_top + height, height):
                top = min(first, last_top)
                _scroll(self._handle, (lib.GHOSTTY_SCROLL_VIEWPORT_ROW, top, 0))
                lib.ghostty_render_state_update(state, self._handle)
                lib.ghostty_render_state_get(
                    state, lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, holder
                )
                for _ in range(first - top):
                    advance(iterator)
                while advance(iterator):
                    get(iterator, row_key, raw)
                    yield raw[0], cells

    @contextlib.contextmanager
    def _render_state(self) -> Iterator[Any]:
        with _owned("RenderState", "render_state") as state:
            check(lib.ghostty_render_state_update(state[0], self._handle), "render state")
            yield state[0]

    def _ref(self, x: int, y: int) -> Any:
        ref = _new("GhosttyGridRef", (ffi.sizeof("GhosttyGridRef"),))
        check(_grid_ref(self._handle, (lib.GHOSTTY_POINT_TAG_SCREEN, (x, y, 0)), ref), "grid ref")
        return ref

    def cell_at(self, x: int, y: int) -> int:
        cell = _new("GhosttyCell")
        check(lib.ghostty_grid_ref_cell(self._ref(x, y), cell), "cell")
        return int(cell[0])

    def style_at(self, x: int, y: int) -> bytes:
        style = _new("GhosttyStyle", (ffi.sizeof("GhosttyStyle"),))
        check(lib.ghostty_grid_ref_style(self._ref(x, y), style), "style")
        return _sgr(ffi.buffer(style)[:])

    def text_at(self, x: int, y: int) -> bytes:
        codepoints = self._sized_read(lib.ghostty_grid_ref_graphemes, "uint32_t[]", x, y)
        return revealed("".join(map(chr, codepoints)).encode(errors="replace"))

    def link_at(self, x: int, y: int) -> bytes:
        address = self._sized_read(lib.ghostty_grid_ref_hyperlink_uri, "uint8_t[]", x, y)
        return revealed(bytes(address))

    def _sized_read(self, function: Any, ctype: str, x: int, y: int) -> list[int]:
        ref, length = self._ref(x, y), _new("size_t")
        function(ref, ffi.NULL, 0, length)
        out = ffi.new(ctype, length[0])
        function(ref, out, length[0], length)
        return list(out)


class Bookmark:
    """Follows a row through scrolling and rewrapping. Unset, or once that row is gone, it is 0."""

    def __init__(self, terminal: Emulator, handle: Any) -> None:
        self._terminal, self._handle = terminal, handle  # the terminal keeps the handle alive
        self._tracked = ffi.NULL

    @property
    def row(self) -> int:
        point = _new("GhosttyPointCoordinate")
        if self._tracked:
            lib.ghostty_tracked_grid_ref_point(self._tracked, lib.GHOSTTY_POINT_TAG_SCREEN, point)
        return int(point.y)

    @row.setter
    def row(self, row: int) -> None:
        out = _new("GhosttyTrackedGridRef")
        check(_track(self._handle, (lib.GHOSTTY_POINT_TAG_SCREEN, (0, row, 0)), out), "track")
        self._tracked = ffi.gc(out[0], lib.ghostty_tracked_grid_ref_free)


def _new(ctype: str, value: object = None) -> Any:
    return ffi.new(_POINTERS[ctype], value)


def _callback(ctype: str, function: Callable[..., object]) -> Any:
    return ffi.callback(_POINTERS[ctype].item, function)


_sized = functools.cache(init_sized)


def _blank(ctype: str) -> Any:
    """A new struct that states its own size, as the library asks."""
    return _new(ctype, _sized(ctype)[0])


def _get(handle: Any, key: str, ctype: str) -> Any:
    out = _new(ctype)
    check(lib.ghostty_terminal_get(handle, getattr(lib, f"GHOSTTY_TERMINAL_DATA_{key}"), out), key)
    return out[0]


def _text(string: Any) -> str:
    raw = ffi.buffer(string.ptr, string.len)[:] if string.len else b""
    return revealed(raw).decode(errors="replace")


@contextlib.contextmanager
def _owned(ctype: str, prefix: str, *buffer: object) -> Iterator[Any]:
    """A pointer to a new library object, which is freed afterwards."""
    out = _new(f"Ghostty{ctype}")
    create = getattr(lib, f"ghostty_{prefix}_new{'_buf' if buffer else ''}")
    check(create(ffi.NULL, out, *buffer), prefix)
    try:
        yield out
    finally:
        getattr(lib, f"ghostty_{prefix}_free")(out[0])


def _allocated(function: Any, subject: Any) -> bytes | None:
    pointer, length = ffi.new("uint8_t**"), _new("size_t")
    if function(subject, ffi.NULL, pointer, length):
        return None
    if not length[0]:
        return b""
    try:
        return revealed(bytes(ffi.buffer(pointer[0], length[0])))
    finally:
        lib.ghostty_free(ffi.NULL, pointer[0], length[0])


def _row_bit(key: int) -> int:
    """The bit of a packed row that holds one of its flags."""
    flag = _new("bool")
    bits = (1 << shift for shift in range(64))
    return next(bit for bit in bits if not lib.ghostty_row_get(bit, key, flag) and flag[0])


ROW_WRAPS = _row_bit(lib.GHOSTTY_ROW_DATA_WRAP)
ROW_HAS_LINK = _row_bit(lib.GHOSTTY_ROW_DATA_HYPERLINK)


@functools.lru_cache(maxsize=1024)
def _sgr(packed: bytes) -> bytes:
    style = ffi.from_buffer("GhosttyStyle[]", packed)[0]
    parts = ["0", *(str(code) for name, code in _SGR_FLAGS.items() if getattr(style, name))]
    if style.underline:
        parts.append("4" if style.underline == 1 else f"4:{style.underline}")
    for code, colour in ((38, style.fg_color), (48, style.bg_color), (58, style.underline_color)):
        if colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
            parts.append(f"{code};5;{colour.value.palette}")
        elif colour.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
            rgb = colour.value.rgb
            parts.append(f"{code};2;{rgb.r};{rgb.g};{rgb.b}")
    return f"\x1b[{';'.join(parts)}m".encode()
