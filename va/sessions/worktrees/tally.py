"""The lines that each worktree session has added and removed, for the lists."""

import logging
import math
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary, WeakSet

import trio

from va.core.errors import VaError
from va.protocol.models import SessionWorktree
from va.protocol.worktrees import ChangesReply
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.pty_runtime.wakeup import Wakeup
from va.sessions.worktrees.git import Git
from va.sessions.worktrees.record import worktree_around
from va.sessions.worktrees.review import changes_in_worktree
from va.sessions.worktrees.worktree import Worktree

_REST_PER_SECOND_OF_WORK = 10
_WHILE_WORKING_SECONDS = 10.0

logger = logging.getLogger(__name__)
_tallies: WeakKeyDictionary[Session, SessionWorktree | None] = WeakKeyDictionary()


def worktree_of(session: Session) -> SessionWorktree | None:
    return _tallies.get(session)


def note_changes(sessions: SessionManager, session: Session, changes: ChangesReply) -> None:
    if known := _tallies.get(session):
        _set(sessions, session, {**known, "added": changes["added"], "removed": changes["removed"]})


async def recount(sessions: SessionManager, session: Session, git: Git) -> None:
    path = None
    tally: SessionWorktree | None = None
    try:
        if path := await trio.to_thread.run_sync(worktree_around, session.spec.command.cwd):
            worktree = await Worktree.at(path, git)
            changes = await changes_in_worktree(worktree)
            tally = {
                "name": path.name,
                "into": worktree.record.into,
                "added": changes["added"],
                "removed": changes["removed"],
            }
    except (VaError, OSError):
        tally = _tallies.get(session) if path and await trio.Path(path).exists() else None
    _set(sessions, session, tally)


def _set(sessions: SessionManager, session: Session, tally: SessionWorktree | None) -> None:
    if tally != _tallies.get(session):
        _tallies[session] = tally
        sessions.changes.value += 1


async def follow_tallies(sessions: SessionManager, git: Callable[[], Awaitable[Git]]) -> None:
    """Counts when a session starts or stops working, and now and then while it works."""
    worked: WeakKeyDictionary[Session, bool] = WeakKeyDictionary()  # at the last look
    counted: WeakKeyDictionary[Session, tuple[float, int]] = WeakKeyDictionary()  # time, output
    elsewhere: WeakSet[Session] = WeakSet()
    due: WeakSet[Session] = WeakSet()
    wakeup = Wakeup()

    async def notice_changes() -> None:
        """A task of its own, since a short command could come and go while the counting rests."""
        while True:
            seen = sessions.changes.value
            for session in sessions:
                if session not in elsewhere and worked.get(session) != _works(session):
                    worked[session] = _works(session)
                    due.add(session)
                    wakeup.notify()
            await sessions.changes.wait_value(seen.__ne__)

    async def count(session: Session) -> None:
        if await trio.to_thread.run_sync(worktree_around, session.spec.command.cwd):
            counted[session] = trio.current_time(), session.output.published
            await recount(sessions, session, await git())
        else:
            elsewhere.add(session)

    async def count_those_due() -> None:
        for session, (time, output) in list(counted.items()):
            has_rested = trio.current_time() - time >= _WHILE_WORKING_SECONDS
            if _works(session) and has_rested and output != session.output.published:
                due.add(session)
        for session in [session for session in sessions if session in due]:
            due.discard(session)
            await count(session)
        due.intersection_update(sessions)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(notice_changes)
        while True:
            began = trio.current_time()
            try:
                await count_those_due()
            except Exception:  # the lists can do without the figures
                logger.exception("the changed lines were not counted")
            rest = (trio.current_time() - began) * _REST_PER_SECOND_OF_WORK
            await trio.sleep(min(rest, _WHILE_WORKING_SECONDS))
            if not due:
                next_look = trio.current_time() + _WHILE_WORKING_SECONDS
                await wakeup.wait(next_look if any(map(_works, counted)) else math.inf)


def _works(session: Session) -> bool:
    return bool(session.activity.state.value == "working")
