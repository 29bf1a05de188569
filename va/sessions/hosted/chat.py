"""The terminal of a hosted session: a line-by-line chat that the daemon itself draws."""

import codecs
import re
from collections.abc import Callable
from typing import Literal

import trio

from va.core.text import printable_lines
from va.protocol.conversations import MAX_PROMPT_CHARS
from va.pty_runtime.wakeup import Wakeup

Kind = Literal["prompt", "text", "reasoning", "tool_call", "question", "note"]

_STYLES: dict[Kind, str] = {"prompt": "1", "reasoning": "2", "tool_call": "36", "question": "33"}
_MOST_UNREAD = 256 * 1024
_ERASE_ROW = "\r\x1b[K"
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[^\x1b\[]|\r\n|[^\x00-\x1f\x7f]+|.", re.DOTALL
)
_CUT_SEQUENCE = re.compile(r"\x1b\[[0-?]{0,20}\Z")


class Chat:
    """Shows what is said, and edits the line that is typed. The line shows only when it is due."""

    def __init__(
        self,
        cols: int,
        on_line: Callable[[str], bool],  # False leaves the line as it is
        on_interrupt: Callable[[], object],
    ) -> None:
        self.cols = cols
        self._is_paused = False
        self._on_line, self._on_interrupt = on_line, on_interrupt
        self._unread = bytearray(b"\x1b[?2004h")
        self._changed, self._room = Wakeup(), Wakeup()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._draft = self._cut = ""
        self._is_pasting = False
        self._lead: str | None = None  # what stands before the draft, while that shows
        self._streaming: Kind | None = None
        self._is_mid_row = False

    def stream(self, kind: Kind, text: str) -> None:
        """Goes on from the last piece, if that was of the same kind."""
        if not text:
            return
        if self._lead is not None:
            self._write(_ERASE_ROW)
        if kind != self._streaming:
            self.end_passage()
            text = f"> {text}" if kind == "prompt" else text
        shown = printable_lines(text).replace("\n", "\r\n")
        self._write(f"\x1b[{_STYLES[kind]}m{shown}\x1b[m" if kind in _STYLES else shown)
        self._streaming, self._is_mid_row = kind, not text.endswith("\n")
        if self._lead is not None:
            self._draw()

    def say(self, kind: Kind, text: str) -> None:
        self._streaming = None
        self.stream(kind, f"{text}\n")
        self._streaming = None

    def end_passage(self) -> None:
        self._write("\r\n" * self._is_mid_row)
        self._streaming, self._is_mid_row = None, False

    def invite(self, lead: str | None) -> None:
        """Shows the typed line after `lead`, or with None hides it."""
        if self._lead is not None:
            self._write(_ERASE_ROW)
        self._lead = lead
        self._draw()

    def _draw(self) -> None:
        if self._lead is not None:
            self._write("\r\n" * self._is_mid_row)
            self._is_mid_row = False
            room = max(self.cols - len(self._lead) - 1, 1)
            tail = printable_lines(self._draft[-room:].replace("\n", "↵").replace("\t", " "))
            # With wrapping off, so that it stays on the one row that is erased.
            self._write(f"{_ERASE_ROW}\x1b[?7l{self._lead}{tail}\x1b[?7h")

    async def type(self, data: bytes) -> None:
        await self.wait_for_room()
        keys = self._cut + self._decoder.decode(data)
        cut = _CUT_SEQUENCE.search(keys) or (self._is_pasting and re.search(r"\x1b\Z", keys))
        self._cut = cut[0] if cut else ""
        for key in _KEY.findall(keys.removesuffix(self._cut)):
            self._press(key)
        self._draw()

    def _press(self, key: str) -> None:
        is_enter = key in ("\r", "\n", "\r\n")
        if key in (_PASTE_START, _PASTE_END):
            self._is_pasting = key == _PASTE_START
        elif key == "\x1b\r" or (is_enter and self._is_pasting):
            self._add("\n")
        elif key == "\t" or (key[0] >= " " and key != "\x7f"):
            self._add(key)
        elif self._is_pasting:
            return
        elif is_enter:
            if self._draft.strip() and self._on_line(self._draft.strip()):
                self._draft = ""
        elif key in ("\x7f", "\b"):
            self._draft = self._draft[:-1]
        elif key == "\x17":  # Ctrl-W
            self._draft = self._draft.rstrip().rpartition(" ")[0]
        elif key in ("\x15", "\x03"):  # Ctrl-U, Ctrl-C
            self._draft = ""
        if key in ("\x03", "\x1b"):
            self._on_interrupt()

    def _add(self, text: str) -> None:
        if len(self._draft) + len(text) <= MAX_PROMPT_CHARS:
            self._draft += text
        else:
            self._write("\a")

    def _write(self, text: str) -> None:
        self._unread += text.encode(errors="replace")
        self._changed.notify()

    def pause(self, is_paused: bool) -> None:
        self._is_paused = is_paused
        self._changed.notify()

    async def wait_for_room(self) -> None:
        while len(self._unread) > _MOST_UNREAD:
            await self._room.wait()

    async def receive(self, max_bytes: int) -> bytes:
        await trio.lowlevel.checkpoint()
        while self._is_paused or not self._unread:
            await self._changed.wait()
        return self.receive_nowait(max_bytes)

    def receive_nowait(self, max_bytes: int) -> bytes:
        data = b"" if self._is_paused else bytes(self._unread[:max_bytes])
        del self._unread[: len(data)]
        self._room.notify()
        return data
