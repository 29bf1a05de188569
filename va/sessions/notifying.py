"""Runs the setting `notify.command` when a session that nobody is looking at needs its user."""

import contextlib
import json
import logging
import subprocess
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import trio

from va.core.errors import VaError
from va.core.programs import find_program
from va.core.settings import LiveSettings, Notify
from va.core.text import printable
from va.protocol.address import local_url
from va.protocol.attention import (
    News,
    Occasion,
    headline,
    occasion,
    place_words,
    reason_of,
    state_of,
)
from va.protocol.models import SessionInfo
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.process.sweeper import Sweeper, start_in_own_session
from va.pty_runtime.session import Session
from va.pty_runtime.wakeup import Wakeup
from va.sessions.agent_state import is_watched
from va.sessions.describe import describe_session

_BATCH_SECONDS = 0.2
_MINUTE = 60
_LONGEST_COMPLAINT = 500

logger = logging.getLogger(__name__)


async def watch_news(
    sessions: SessionManager, news: News, hear: Callable[[SessionInfo], object]
) -> None:
    while True:
        seen = sessions.changes.value
        for info in news.among([describe_session(session) for session in sessions]):
            hear(info)
        await sessions.changes.wait_value(seen.__ne__)
        await trio.sleep(_BATCH_SECONDS)


def still_calling(
    sessions: SessionManager, news: SessionInfo, key: Occasion = occasion
) -> Session | None:
    """The session of `news`, if it still needs its user for the same reason."""
    session = sessions.find(news["session_id"])
    return session if session and key(describe_session(session)) == key(news) else None


def is_unseen(sessions: SessionManager, news: SessionInfo) -> bool:
    session = still_calling(sessions, news)
    return session is not None and not is_watched(session)


class Notifier:
    """Runs one command at a time. News that has to wait is dropped once it no longer holds."""

    def __init__(
        self, sessions: SessionManager, settings: LiveSettings, login: LoginEnvironment, port: int
    ) -> None:
        self._sessions, self._settings, self._login, self._port = sessions, settings, login, port
        self._waiting: dict[str, SessionInfo] = {}  # the latest news of each session
        self._wakeup = Wakeup()
        self._runs: deque[float] = deque()  # when each of the last minute's began
        self._started_at = time.time()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch_news, self._sessions, News(), self._hear)
            nursery.start_soon(self._deliver)

    def _hear(self, info: SessionInfo) -> None:
        # A state that is older than this daemon was already notified by the previous one.
        is_new = (info["agent_state_since"] or self._started_at) >= self._started_at
        if is_new and self._settings.current.notify.command and is_unseen(self._sessions, info):
            self._waiting[info["session_id"]] = info
            self._wakeup.notify()

    async def _deliver(self) -> None:
        while True:
            while not self._waiting:
                await self._wakeup.wait()
            while len(self._runs) >= self._settings.current.notify.max_per_minute:
                await trio.sleep_until(self._runs.popleft() + _MINUTE)
            news = self._waiting.pop(next(iter(self._waiting)))
            notify = self._settings.current.notify
            if notify.command and is_unseen(self._sessions, news):
                self._runs.append(trio.current_time())
                try:
                    await self._run_command(notify, self._facts(news))
                except (VaError, OSError, ValueError) as error:
                    logger.warning("notify.command: %s", error)

    def _facts(self, session: SessionInfo) -> dict[str, str | None]:
        address = (self._settings.current.public_url or local_url(self._port)).strip().rstrip("/")
        return {
            "title": printable(headline(session)),
            "message": printable(reason_of(session) or place_words(session)),
            "url": f"{address}/#/s/{session['session_id']}",
            "session_id": session["session_id"],
            "name": session["name"],
            "agent": session["agent"],
            "state": state_of(session),
            "reason": reason_of(session),
            "project": session["project"],
            "branch": session["branch"],
            "directory": session["directory"],
        }

    async def _run_command(self, notify: Notify, facts: dict[str, str | None]) -> None:
        env = dict(await self._login.variables())
        env |= {f"VA_{name.upper()}": value or "" for name, value in facts.items()}
        name, *args = notify.command
        program = await trio.to_thread.run_sync(
            find_program, name, Path.home(), env.get("PATH", ""), "its program"
        )
        process = await start_in_own_session(
            [str(program), *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=Path.home(),
            env=env,
        )
        complaint = await _run_to_end(process, json.dumps(facts).encode() + b"\n", notify)
        if process.returncode:
            raise VaError(f"{name} exited with {process.returncode}: {printable(complaint)}")


async def _run_to_end(process: trio.Process, facts: bytes, notify: Notify) -> str:
    """Feed it `facts`, and return the end of its standard error. It leaves no process behind."""
    stdin, stderr, complaint = process.stdin, process.stderr, bytearray()
    assert stdin is not None and stderr is not None

    async def listen() -> None:
        async for chunk in stderr:
            complaint[:] = (complaint + chunk)[-_LONGEST_COMPLAINT:]

    try:
        with trio.move_on_after(notify.timeout_seconds):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(listen)
                with contextlib.suppress(trio.BrokenResourceError):  # it need not read the facts
                    async with stdin:
                        await stdin.send_all(facts)
                await process.wait()
        if process.poll() is None:
            raise VaError(f"it was ended after {notify.timeout_seconds:g} s")
    finally:
        with trio.CancelScope(shield=True):
            await Sweeper().end_session(process.pid)
            process.kill()
            await process.wait()
            await stdin.aclose()
            await stderr.aclose()
    return complaint.decode(errors="replace").strip()
