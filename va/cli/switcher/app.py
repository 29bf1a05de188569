"""Runs the switcher. It is fed the keys through a pipe, since `Keyboard` reads the terminal."""

import contextlib
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Size
from prompt_toolkit.input import PipeInput, create_pipe_input
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyPress, merge_key_bindings
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output

from va.cli.attach.console import window_size
from va.cli.attach.hotkeys import Hotkey
from va.cli.attach.keyboard import Keyboard
from va.cli.switcher.calls import Calls
from va.cli.switcher.layout import View
from va.cli.switcher.picker import Picker
from va.client.endpoint import Endpoint
from va.client.session_feed import SessionFeed
from va.client.threads import Threads
from va.protocol.models import SessionInfo
from va.protocol.terminal import DEFAULT_SIZE

_ESCAPE_SECONDS = 0.03
_FIRST_LIST_SECONDS = 1
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
# Key releases and focus reports that the session had asked for may still be on their way.
_LATE_REPORT = re.compile(rb"\x1b\[(?:[IO]|[\d:;]*u|[\d;]*:3[A-Z~])")


class Switcher:
    """One opening of the switcher, on the terminal's alternate screen."""

    def __init__(
        self, endpoint: Endpoint, feed: SessionFeed, attached: str | None, message: str
    ) -> None:
        self._picker = Picker(Calls(endpoint), feed, attached, message)
        self._app: Application[SessionInfo | None] | None = None
        self._alerts: deque[bytes] = deque(maxlen=8)

    def refresh(self, alert: bytes = b"") -> None:
        if alert:
            self._alerts.append(alert)
        if (app := self._app) and (loop := app.loop):
            with contextlib.suppress(RuntimeError):  # the switcher has just closed
                loop.call_soon_threadsafe(app.invalidate)

    def run(self, keyboard: Keyboard, is_called_off: Callable[[], bool]) -> SessionInfo | None:
        """The session that the user picks."""
        self._picker.feed.has_news.wait(_FIRST_LIST_SECONDS)
        is_shut, passing = False, Threads[bytes]()
        with create_pipe_input() as pipe:
            app = self._app = self._build(pipe)
            keys = keyboard.until(lambda: is_shut or is_called_off())
            passing.start(lambda: _pass_keys(keys, pipe))
            try:
                picked = self._show(app)
            finally:
                is_shut = True
                keyboard.wake()
            unused = get_typeahead(pipe)
            while not pipe.closed:
                unused += pipe.read_keys()
            half_a_paste = passing.next_outcome()  # also keeps both from closing the pipe
            unused += [*pipe.read_keys(), *pipe.flush_keys()]
        typed = b"".join(map(_as_typed, unused)) + half_a_paste
        if typed and (picked or self._picker.attached):
            keyboard.put_back(typed)
        return picked

    def _build(self, pipe: PipeInput) -> Application[SessionInfo | None]:
        picker, view = self._picker, View(self._picker)
        is_true_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
        depth = ColorDepth.DEPTH_24_BIT if is_true_colour else ColorDepth.DEPTH_8_BIT
        app = Application[SessionInfo | None](
            layout=view.layout(),
            key_bindings=merge_key_bindings([picker.prompts.key_bindings(), picker.key_bindings()]),
            full_screen=True,
            color_depth=ColorDepth.from_env() or depth,
            refresh_interval=1,  # for the ages
            before_render=view.prepare,
            after_render=self._ring,
            input=pipe,
            output=Vt100_Output(sys.stdout, _size, enable_cpr=False),
        )
        app.ttimeoutlen = _ESCAPE_SECONDS
        app.key_processor.before_key_press += self._clear_message
        return app

    def _clear_message(self, _: object) -> None:
        self._picker.message = ""

    def _ring(self, app: Application[SessionInfo | None]) -> None:
        while self._alerts:
            app.output.write_raw(self._alerts.popleft().decode())
            app.output.flush()

    def _show(self, app: Application[SessionInfo | None]) -> SessionInfo | None:
        def begin() -> None:
            app.create_background_task(self._picker.follow_preview())

        try:
            return app.run(begin, set_exception_handler=False, handle_sigint=False)
        except EOFError:
            return None
        except OSError as error:  # the terminal has been closed
            raise BrokenPipeError from error


def _pass_keys(typed: Iterator[bytes | Hotkey], pipe: PipeInput) -> bytes:
    """The end of the input closes the switcher: on its own key, on Ctrl-], or if called off.

    Returns a paste that has not ended. Without its start, the rest would reach a session as keys.
    """
    held = bytearray()
    try:
        for keys in typed:
            if not isinstance(keys, bytes):
                break
            held += _LATE_REPORT.sub(b"", keys)
            start = held.rfind(_PASTE_START)
            whole = len(held) if start <= held.rfind(_PASTE_END) else start
            pipe.send_bytes(bytes(held[:whole]))
            del held[:whole]
    finally:
        pipe.close()
    return bytes(held)


def _as_typed(key: KeyPress) -> bytes:
    data = key.data.encode(errors="surrogateescape")
    return _PASTE_START + data + _PASTE_END if key.key == Keys.BracketedPaste else data


def _size() -> Size:
    cols, rows = window_size() or DEFAULT_SIZE
    return Size(rows=rows, columns=cols)
