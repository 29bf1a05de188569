"""What the switcher's keys do: move the selection, and act on the selected session."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from va.cli.sessions.addressing import describe_jobs, jobs_of
from va.cli.switcher import drawing
from va.cli.switcher.calls import Calls
from va.cli.switcher.prompts import Dismissed, Prompts
from va.cli.switcher.starting import start_session
from va.client.session_feed import SessionFeed
from va.core.errors import VaError
from va.protocol.attention import needs_user
from va.protocol.models import ScreenText, SessionInfo

_PREVIEW_SECONDS = 0.25
_PREVIEW_PATIENCE_SECONDS = 2
_PAGE = 10


class Picker:
    """The switcher's state."""

    def __init__(self, call: Calls, feed: SessionFeed, attached: str | None, message: str) -> None:
        self.feed, self.attached, self.message = feed, attached, message
        self.prompts = Prompts()
        self.screens: dict[str, str] = {}
        self.is_busy = False
        self._call = call
        self._is_searching = False
        self._selected_id, self._index = attached, 0
        self._moved = asyncio.Event()

    @property
    def search(self) -> str:
        return self.prompts.buffer.text if self._is_searching else ""

    @property
    def sessions(self) -> list[SessionInfo]:
        listed = drawing.by_project(self.feed.sessions or [])
        return (
            [each for each in listed if drawing.matches(each, self.search)]
            if self.search
            else listed
        )

    @property
    def selected(self) -> SessionInfo | None:
        """It stays with its session as the list changes, or else at its place in the list."""
        if not (sessions := self.sessions):
            return None
        ids = [session["session_id"] for session in sessions]
        if self._selected_id in ids:
            self._index = ids.index(self._selected_id)
        else:
            self._index = 0 if self.search else min(self._index, len(ids) - 1)
        self._selected_id = ids[self._index]
        return sessions[self._index]

    async def follow_preview(self) -> None:
        while True:
            self._moved.clear()
            if session := self.selected:
                with contextlib.suppress(VaError):  # the list tells of a session that has gone
                    await self._fetch_screen(session["session_id"])
            # Not `wait_for`: in Python 3.11 it swallows a cancellation that comes with the event.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PREVIEW_SECONDS):
                    await self._moved.wait()

    async def _fetch_screen(self, session_id: str) -> None:
        path = f"/sessions/{session_id}/text?styled=1"
        screen = await self._call(ScreenText, "GET", path, timeout=_PREVIEW_PATIENCE_SECONDS)
        if self.screens.get(session_id) != screen["text"]:
            self.screens[session_id] = screen["text"]
            get_app().invalidate()

    def _select(self, session: SessionInfo) -> None:
        self._selected_id = session["session_id"]
        self._moved.set()

    def _move(self, step: int) -> None:
        if self.selected and (sessions := self.sessions):
            at = self._index + step
            self._select(
                sessions[
                    at % len(sessions) if abs(step) == 1 else max(0, min(at, len(sessions) - 1))
                ]
            )

    def _mark_next(self) -> bool:
        """Select the next session that needs the user."""
        selected, sessions = self.selected, self.sessions
        start = self._index + 1 if selected else 0
        for session in sessions[start:] + sessions[:start]:
            if needs_user(session):
                self._select(session)
                return True
        self.message = "No session needs you"
        return False

    async def _go_to_next(self) -> None:
        marked = self.selected
        is_next = marked and needs_user(marked) and marked["session_id"] != self.attached
        if is_next or self._mark_next():
            await self._open()

    async def _open(self) -> None:
        if session := self.selected:
            if session["session_id"] == self.attached:  # attaching tells the daemon of the others
                await self._call(SessionInfo, "POST", f"/sessions/{self.attached}/seen")
            _close(session)

    async def _start(self) -> None:
        _close(await start_session(self.prompts, self._call, self.selected))

    async def _rename(self) -> None:
        if session := self.selected:
            name = await self.prompts.ask("Name", session["name"] or "")
            path = f"/sessions/{session['session_id']}"
            await self._call(SessionInfo, "PATCH", path, {"name": name or None})

    async def _kill(self) -> None:
        if session := self.selected:
            name, jobs = drawing.name_of(session), jobs_of(session)
            also = f" and {describe_jobs(jobs)}" if jobs else ""
            await self.prompts.confirm(f"Kill {name}{also}?")
            await self._call(str, "DELETE", f"/sessions/{session['session_id']}")
            self.message = f"Killed {name}"

    async def _find(self) -> None:
        self.prompts.buffer.reset()
        self._is_searching = True
        try:
            await self.prompts.ask("Find")
            await self._open()
        finally:
            self._is_searching = False

    async def _leave(self) -> None:
        _close(None)

    def _act(self, action: Callable[[], Awaitable[None]]) -> Callable[[KeyPressEvent], None]:
        async def run() -> None:
            try:
                await action()
            except Dismissed:
                pass
            except (VaError, OSError) as error:
                self.message = str(error)
                self.prompts.typed_ahead.clear()  # meant for a session, they must not be commands
            self.is_busy = False
            self.prompts.replay_keys()

        def begin(event: KeyPressEvent) -> None:
            self.is_busy = True
            event.app.create_background_task(run())

        return begin

    def key_bindings(self) -> KeyBindings:
        keys = KeyBindings()
        browsing = Condition(lambda: not self.is_busy)
        searching = Condition(lambda: self._is_searching) & self.prompts.asks("text")
        waiting = Condition(lambda: self.is_busy and self.prompts.open is None)

        keys.add(Keys.Any, filter=browsing, eager=True)(lambda _: None)
        keys.add(Keys.Any, filter=waiting, eager=True)(
            lambda event: self.prompts.typed_ahead.extend(event.key_sequence)
        )
        keys.add("tab", filter=browsing, eager=True)(lambda _: self._mark_next())
        steps = {"down": 1, "c-n": 1, "up": -1, "c-p": -1, "pagedown": _PAGE, "pageup": -_PAGE}
        for key, step in (steps | {"j": 1, "k": -1}).items():
            when = browsing | searching if key in steps else browsing
            keys.add(key, filter=when, eager=True)(self._mover(step))
        actions = {
            "enter": self._open,
            "n": self._go_to_next,
            "s": self._start,
            "r": self._rename,
            "x": self._kill,
            "/": self._find,
        } | dict.fromkeys(("escape", "q", "c-c"), self._leave)
        for key, action in actions.items():
            keys.add(key, filter=browsing, eager=True)(self._act(action))
        return keys

    def _mover(self, step: int) -> Callable[[KeyPressEvent], None]:
        return lambda _: self._move(step)


def _close(picked: SessionInfo | None) -> None:
    if not (app := get_app()).is_done:  # Ctrl-] may have come first
        app.exit(result=picked)
