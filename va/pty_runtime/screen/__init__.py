"""The screen model: what a terminal that saw all of a session's output would show."""

from collections.abc import Callable, Generator
from typing import Literal, NamedTuple, Protocol

from va.protocol.terminal import Size
from va.pty_runtime.theme import Theme

# Yields escape sequences that redraw a terminal. A step may yield nothing, and is short unless
# LONG_STEP came before it. It touches nothing but the drawing, so any thread may take it.
Drawing = Generator[bytes, None, None]


class _Notice(bytes):
    """Draws nothing, and is told from other empty pieces by identity."""


LONG_STEP = _Notice()


class Signal(NamedTuple):
    """What a program says about itself. "unknown" takes back a report of working or idle."""

    kind: Literal["title", "attention", "working", "idle", "unknown", "report"]
    text: str = ""  # of a report, the whole status sequence


class Screen(Protocol):
    """What a session needs from a screen model."""

    signals: list[Signal]  # from the output so far; the caller empties it
    knows_cursor: bool

    def feed(self, data: bytes) -> bytes:
        """Returns the answers to the queries in this output."""

    def take(self, data: bytes) -> bytes | None:
        """As `feed`, if that is likely to be quick. Otherwise it does nothing, and returns None."""

    def restore(self, snapshot: bytes) -> None:
        """As `feed`, for a snapshot of a screen of this size."""

    def set_theme(self, theme: Theme) -> bytes:
        """Returns what the terminal reports to the child about it."""

    def resize(self, size: Size) -> bytes:
        """Returns what the terminal reports to the child about it."""

    def freeze(self, history_bytes: int, size: Size | None = None) -> Drawing:
        """Capture the state now, to be drawn later with as much history as fits.

        With `size`, it is rewrapped for a terminal of that size.
        """

    def text(self, *, history: bool, as_written: bool = False) -> str:
        """`as_written` joins wrapped lines and keeps trailing spaces."""

    def styled_text(self) -> str:
        """The screen's text with its colours, as SGR sequences."""

    def wants_application_keys(self) -> bool: ...

    def wants_bracketed_paste(self) -> bool: ...

    def is_full_screen(self) -> bool: ...

    @property
    def is_behind(self) -> bool:
        """Whether it has deferred output or is shelved, so that a look at it may take long."""

    def catch_up(self) -> None: ...

    def compress_some(self) -> bool:
        """One short step towards using less memory. Returns whether more remain."""

    @property
    def is_shelved(self) -> bool: ...

    def shelve(self, snapshot: Callable[[], bytes]) -> None:
        """Free its memory. The next use starts anew from `snapshot`, which holds all of it."""

    def close(self) -> None: ...


ScreenFactory = Callable[[Size, Theme, int], Screen]
