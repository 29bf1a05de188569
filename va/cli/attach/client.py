"""`va session attach` and bare `va`: gives the user's terminal to sessions and the switcher."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from va.cli.attach import console
from va.cli.attach.alerts import alert
from va.cli.attach.attachment import DETACHED, Attachment, Ending
from va.cli.attach.keyboard import Keyboard
from va.cli.attach.nesting import enclosing_session
from va.cli.attach.preferences import load_preferences
from va.cli.sessions.addressing import label as label_of
from va.client.endpoint import Endpoint
from va.client.session_feed import SessionFeed
from va.client.threads import Threads
from va.core.errors import VaError
from va.core.text import printable
from va.protocol.attention import News
from va.protocol.models import SessionInfo
from va.protocol.terminal import SESSION_VARIABLE

if TYPE_CHECKING:
    from va.cli.switcher.app import Switcher

_LAST_WRITE_SECONDS = 2.0
_LAST_KEYS_SECONDS = 0.5
_FIRST_SCREEN_SECONDS = 0.05  # the session's screen does not wait behind the list of the others


def attach_here(endpoint: Endpoint, session_id: str | None, label: str | None) -> int:
    """Returns the child's exit code, or 0 after a detach. Without a session, opens the switcher."""
    terminal = _Terminal(endpoint, session_id, label)
    with console.signals() as signals, contextlib.ExitStack() as raw:
        raw.enter_context(console.raw_mode())
        (code, ending), label = terminal.run(signals, raw.close)
    if label is not None:
        try:
            print(f"[{printable(label)}: {ending}]", file=sys.stderr)
        except OSError:  # the terminal has been closed
            os._exit(code)  # a normal exit would try to flush again, and change the code
    return code


class _Terminal:
    def __init__(self, endpoint: Endpoint, session_id: str | None, label: str | None) -> None:
        self._endpoint, self._session_id, self._label = endpoint, session_id, label
        self._is_interactive = console.is_interactive()
        self._preferences = load_preferences()
        self._keyboard = Keyboard(
            self._preferences.switcher_character if self._is_interactive else None
        )
        self._feed = SessionFeed(endpoint)
        self._attachment: Attachment | None = None
        self._switcher: Switcher | None = None
        self._threads = Threads[Ending]()
        self._screen = threading.Lock()  # held from the first drawing until its modes are undone
        self._ending = threading.Event()

    def run(self, signals: Iterator[int], restore: Callable[[], None]) -> tuple[Ending, str | None]:
        """How it ended, and the label of the session that was attached then."""
        self._threads.start(
            self._visit_sessions, self._read_keys, lambda: self._follow_signals(signals, restore)
        )
        if self._is_interactive:
            self._threads.start(self._follow_others)
        try:
            return self._threads.next_outcome(), self._label
        finally:
            self._ending.set()
            self._keyboard.wake()
            if attachment := self._attachment:
                attachment.detach()
            self._screen.acquire()  # for good, so that a thread which lingers draws nothing

    def _visit_sessions(self) -> Ending:
        """The session that the command named ends it. One from the switcher leads back there."""
        outcome = self._attach(self._session_id) if self._session_id else self._choose()
        while isinstance(outcome, dict):
            self._session_id, self._label = outcome["session_id"], label_of(outcome)
            try:
                outcome = self._attach(self._session_id)
            except VaError as error:
                outcome = 2, str(error)
            if isinstance(outcome, tuple) and outcome != DETACHED:
                message, self._session_id, self._label = f"{self._label}: {outcome[1]}", None, None
                outcome = self._choose(message)
        return outcome

    def _attach(self, session_id: str) -> Ending | SessionInfo:
        inside = enclosing_session(self._endpoint, session_id)
        attachment = self._attachment = Attachment(self._endpoint, session_id, inside)
        try:
            with self._screen:
                if self._ending.is_set():
                    return DETACHED
                outcome = attachment.run(self._keyboard, self._switch)
        finally:
            self._attachment = None
        if not self._ending.is_set():  # a signal is no sign that anybody looked
            attachment.mark_seen()
        return outcome

    def _choose(self, message: str = "") -> Ending | SessionInfo:
        with self._screen:
            return self._switch(self._ending.is_set, message) or DETACHED

    def _switch(self, is_called_off: Callable[[], bool], message: str = "") -> SessionInfo | None:
        """The session that the user picks, unless it is the one that is attached."""
        from va.cli.switcher.app import Switcher

        if is_called_off():
            return None
        self._switcher = Switcher(self._endpoint, self._feed, self._session_id, message)
        try:
            picked = self._switcher.run(self._keyboard, is_called_off)
        finally:
            self._switcher = None
        return None if picked and picked["session_id"] == self._session_id else picked

    def _read_keys(self) -> Ending | None:
        """Ctrl-] ends the command even if the last keys cannot be sent."""
        if not self._keyboard.read():
            return None
        time.sleep(_LAST_KEYS_SECONDS)
        return DETACHED

    def _follow_signals(self, signals: Iterator[int], restore: Callable[[], None]) -> Ending | None:
        for number in signals:
            if number != console.RESIZED:
                _exit_if_stuck(128 + number, restore)
                return 128 + number, "detached by a signal"
            if switcher := self._switcher:
                switcher.refresh()
            elif attachment := self._attachment:
                attachment.note_resize()
        return None

    def _follow_others(self) -> None:
        time.sleep(_FIRST_SCREEN_SECONDS if self._session_id else 0)
        news = News()
        for _ in self._feed.changes():
            switcher, attachment = self._switcher, self._attachment
            in_view = os.environ.get(SESSION_VARIABLE), None if switcher else self._session_id
            fresh = [] if self._feed.sessions is None else news.among(self._feed.sessions)
            calling = [session for session in fresh if session["session_id"] not in in_view]
            ring = alert(calling, os.environ) if calling and self._preferences.notifies else b""
            if switcher:
                switcher.refresh(ring)
            elif attachment and ring:
                attachment.interject(ring)


def _exit_if_stuck(code: int, restore: Callable[[], None]) -> None:
    """Exit after a moment anyway, since a terminal that takes no output blocks the clean-up."""

    def leave() -> None:
        restore()
        os._exit(code)

    timer = threading.Timer(_LAST_WRITE_SECONDS, leave)
    timer.daemon = True
    timer.start()
