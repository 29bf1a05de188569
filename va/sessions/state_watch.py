"""The task that keeps each session's agent and state up to date. It looks only after output."""

import contextlib
import logging
import math
import time
from collections.abc import Callable

import psutil
import trio

from va.conversations.foreground import foreground_group
from va.protocol import caller
from va.protocol.models import SHELL_TOOL
from va.protocol.providers import BridgeCallInfo
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions.agent_state import SessionAgent, agent_of
from va.sessions.detection import agent_in_foreground

# From a limit and a launch's id to that launch's latest bridge calls.
RecentCalls = Callable[[int, str], list[BridgeCallInfo]]

# A look is followed by a pause of 100 times its cost, within these bounds, so a flood pays little.
_PAUSE_SECONDS = 0.08, 0.8
_PAUSE_FACTOR = 100
_ECHO_SECONDS = 0.01  # lets a key's echo reach the user before the screen is judged
# A search of a shell's processes waits twice as long each time that it finds no agent.
_SEARCH_SECONDS = 0.2, 30.0
_BROKEN_SECONDS = 1.0
_CALLS = 8

logger = logging.getLogger(__name__)


async def watch_agents(sessions: SessionManager, recent_calls: RecentCalls) -> None:
    watched: set[Session] = set()
    async with trio.open_nursery() as nursery:
        while True:
            seen = sessions.changes.value
            running = {session for session in sessions if session.exit.value is None}
            for session in running - watched:
                watch = _Watch(session, recent_calls)
                nursery.start_soon(watch.run, name=f"state of {session.id}")
            watched = running
            await sessions.changes.wait_value(seen.__ne__)


class _Watch:
    def __init__(self, session: Session, recent_calls: RecentCalls) -> None:
        self._session, self._recent_calls = session, recent_calls
        self._agent = agent_of(session)
        self._activity_mark: tuple[object, ...] = ()
        self._group: int | None = None  # the foreground group at the last search
        self._search_at, self._search_gap = -math.inf, _SEARCH_SECONDS[0]
        self._searched_output = -1
        self._redrawn_in: float | None = None  # when the state of the last redraw began

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._look_after_output)
            await self._session.exit.wait_value(lambda exit: exit is not None)
            nursery.cancel_scope.cancel()

    async def _look_after_output(self) -> None:
        session, agent = self._session, self._agent
        try:
            while True:
                due = (
                    await self._follow_foreground() if session.spec.tool == SHELL_TOOL else math.inf
                )
                began = time.monotonic()
                if agent.machine:
                    await session.output.catch_up()
                    if session.exit.value is not None:
                        return
                    agent.calls = self._calls(agent)
                    due = min(due, trio.current_time() + agent.look())
                looked_at = self._progress()
                pause = (time.monotonic() - began) * _PAUSE_FACTOR
                due = min(due, await self._mend_screen())
                await trio.sleep(min(max(pause, _PAUSE_SECONDS[0]), _PAUSE_SECONDS[1]))
                if self._progress() == looked_at:
                    await session.new_output.wait_and_then(_ECHO_SECONDS, due)
        except Exception:
            logger.exception("the state of session %s can no longer be read", session.id)
            agent.end()

    async def _mend_screen(self) -> float:
        """Has an unknown screen redrawn, once in each state. Returns when that is due.

        A row that is wider than a full-screen agent thinks, as with joined emoji, wraps and
        breaks up its screen. The agent goes on drawing only what it has changed.
        """
        status = self._agent.current
        if not status or status.state in ("starting", "blocked"):
            return math.inf
        if (left := self._agent.unknown_since + _BROKEN_SECONDS - time.time()) > 0:
            return trio.current_time() + left
        if status.since != self._redrawn_in and self._session.output.screen.is_full_screen():
            self._redrawn_in = status.since
            await self._session.ask_for_redraw()
        return math.inf

    def _progress(self) -> object:
        return self._session.output.published, self._session.output.size, self._agent.looks_asked

    def _calls(self, agent: SessionAgent) -> list[int]:
        """The statuses that its provider has answered with in this turn."""
        machine = agent.machine
        began = machine and (machine.entered_at or machine.turn_began)
        if not (agent.launch_id and began):
            return []
        return [
            call["status"]
            for call in self._recent_calls(_CALLS, agent.launch_id)
            if call["status"] and call["action"] == "generate" and call["started_at"] > began
        ]

    async def _follow_foreground(self) -> float:
        """Notice an agent that starts or ends in a shell. Returns when a search is due."""
        session, agent, now = self._session, self._agent, trio.current_time()
        group, output = foreground_group(session.pid), session.output.published
        if agent.pid and group == self._group and psutil.pid_exists(agent.pid):
            return math.inf
        mark = group, session.activity.lines_entered, session.activity.title
        if mark != self._activity_mark:
            self._activity_mark, self._search_gap = mark, _SEARCH_SECONDS[0]
            self._search_at = min(self._search_at, now + self._search_gap)
        if not agent.pid:
            if output == self._searched_output:
                return math.inf
            if now < self._search_at:
                return self._search_at
        self._group, self._searched_output = group, output
        self._search_at = now + self._search_gap
        self._search_gap = min(2 * self._search_gap, _SEARCH_SECONDS[1])
        found = await trio.to_thread.run_sync(agent_in_foreground, session.pid)
        if agent.pid and (found is None or found.pid != agent.pid):
            agent.end()
        if found and not agent.pid and session.exit.value is None:
            agent.begin(found.agent.id, found.pid, found.argv, _launch_id(found.pid))
        # Output that came during the search has woken nobody.
        return math.inf if output == session.output.published else self._search_at


def _launch_id(pid: int) -> str | None:
    with contextlib.suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(caller.VARIABLES["launch_id"])
    return None
