"""The screen model on Windows, which has no emulator: the last of the output, replayed.

ConPTY passes the child's queries through. This model does not know where the cursor is, so its
answer counts only when no live viewer gives one.
"""

import re
from collections.abc import Callable

from va.protocol.escapes import (
    ATTRIBUTES_QUERIES,
    CURSOR_QUERY,
    QUERY,
    SEQUENCE,
    plain_text,
    split_unfinished,
)
from va.protocol.terminal import SNAPSHOT_RESET, Size
from va.pty_runtime.screen import Drawing, Signal
from va.pty_runtime.theme import Theme

TAIL_BYTES = 1024 * 1024
_SCREEN_BYTES = 64 * 1024
# ConPTY itself asks these of its terminal as it starts, and waits for the answers.
_ANSWERS = {CURSOR_QUERY: b"\x1b[1;1R"} | dict.fromkeys(ATTRIBUTES_QUERIES, b"\x1b[?62;22c")
_ASKED = re.compile(b"|".join(map(re.escape, _ANSWERS)))
_SEQUENCE_OR_BELL = re.compile(SEQUENCE.pattern + rb"|\x07")
_SAFE_START = re.compile(rb"[\n\x1b]")


class ByteTailScreen:
    """A screen model that keeps only the most recent output."""

    knows_cursor = is_behind = is_shelved = False

    def __init__(self, size: Size, theme: Theme, history_lines: int) -> None:
        self.signals: list[Signal] = []
        self._rows = size.rows
        self._tail = bytearray()

    def feed(self, data: bytes) -> bytes:
        old = len(self._tail)
        self._tail += data
        asked = _ASKED.finditer(self._tail, max(0, old - 3))
        answers = b"".join([_ANSWERS[bytes(query[0])] for query in asked if query.end() > old])
        if b"\x07" in data:
            self.signals += filter(
                None,
                map(
                    _signal, _SEQUENCE_OR_BELL.findall(self._tail, _sequence_start(self._tail, old))
                ),
            )
        del self._tail[: -TAIL_BYTES - 1]
        return answers

    def take(self, data: bytes) -> bytes:
        return self.feed(data)

    def restore(self, snapshot: bytes) -> None:
        self.feed(snapshot)

    def resize(self, size: Size) -> bytes:
        self._rows = size.rows
        return b""

    def set_theme(self, theme: Theme) -> bytes:
        return b""

    def freeze(self, history_bytes: int, size: Size | None = None) -> Drawing:
        tail = self._last(min(TAIL_BYTES, history_bytes + _SCREEN_BYTES))
        return (SNAPSHOT_RESET + _SEQUENCE_OR_BELL.sub(_unless_event, data) for data in [tail])

    def _last(self, limit: int) -> bytes:
        if len(self._tail) <= limit:
            return bytes(self._tail)
        start = _SAFE_START.search(self._tail, len(self._tail) - limit)
        return bytes(self._tail[start.start() if start else -limit :])

    def text(self, *, history: bool, as_written: bool = False) -> str:
        lines = plain_text(self._last(TAIL_BYTES)).rstrip("\n").split("\n")
        return "\n".join(lines if history else lines[-self._rows :])

    def styled_text(self) -> str:
        return self.text(history=False)

    def wants_application_keys(self) -> bool:
        return False  # ConPTY translates keys for the child

    def wants_bracketed_paste(self) -> bool:
        return False  # it keeps no modes

    def is_full_screen(self) -> bool:
        return False

    def catch_up(self) -> None:
        pass

    def compress_some(self) -> bool:
        return False

    def shelve(self, snapshot: Callable[[], bytes]) -> None:
        pass

    def close(self) -> None:
        self._tail.clear()


def _sequence_start(tail: bytearray, end: int) -> int:
    return end - len(split_unfinished(bytes(tail[max(0, end - 4096) : end]))[1])


def _signal(sequence: bytes) -> Signal | None:
    if sequence.startswith((b"\x1b]0;", b"\x1b]2;")):
        return Signal("title", sequence[4:-1].decode(errors="replace"))
    return Signal("attention") if sequence == b"\x07" else None


def _unless_event(match: re.Match[bytes]) -> bytes:
    sequence = match[0]
    is_event = sequence == b"\x07" or sequence.startswith((b"\x1b]52;", b"\x1b]9;", b"\x1b]777;"))
    return b"" if is_event or QUERY.fullmatch(sequence) else sequence
