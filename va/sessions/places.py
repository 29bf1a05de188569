"""Keeps each session's current directory, project and branch up to date."""

import contextlib
import functools
import os
from typing import NamedTuple
from weakref import WeakKeyDictionary

import psutil
import trio

from va.core.checkout import find_checkout
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session

_LOOK_SECONDS = 0.5
_PATIENCE_SECONDS = 0.25
# A thread that hangs on a dead network mount keeps its token, so it must not take a shared one.
_one_look = trio.CapacityLimiter(1)


class Place(NamedTuple):
    """Where a session is working."""

    directory: str
    project: str  # the directory's repository, or else where the session started
    branch: str | None = None


_places: WeakKeyDictionary[Session, Place] = WeakKeyDictionary()


def place_of(session: Session) -> Place:
    return _places.get(session) or Place(session.spec.command.cwd, session.spec.command.cwd)


def remember_place(session: Session, place: Place) -> None:
    """Keep what the previous daemon saw: an exited session's place cannot be looked up again."""
    _places[session] = place


async def follow_places(sessions: SessionManager) -> None:
    """Looks at all sessions while any is active, since they may share a checkout."""
    while True:
        before = sessions.changes.value, _output_so_far(sessions)
        await trio.sleep(_LOOK_SECONDS)
        await _update(sessions)
        if before[1] == _output_so_far(sessions):
            await sessions.changes.wait_value(before[0].__ne__)


async def refresh_places(sessions: SessionManager) -> None:
    """Look now, so that a reply shows a branch that was switched outside va."""
    with trio.move_on_after(_PATIENCE_SECONDS):  # a stuck disk must not hold up the list
        await _update(sessions)


def _output_so_far(sessions: SessionManager) -> int:
    return sum(session.output.published for session in sessions)


async def _update(sessions: SessionManager) -> None:
    if wanted := [each for each in sessions if each.exit.value is None or each not in _places]:
        places = await trio.to_thread.run_sync(
            _locate, wanted, abandon_on_cancel=True, limiter=_one_look
        )
        for session, place in zip(wanted, places, strict=True):
            if place != _places.get(session):
                _places[session] = place
                sessions.changes.value += 1


def _locate(sessions: list[Session]) -> list[Place]:
    checkout_of = functools.cache(find_checkout)
    places = []
    for session in sessions:
        directory = current_directory(session)
        project, branch = checkout_of(directory) or (session.spec.command.cwd, None)
        places.append(Place(directory, project, branch))
    return places


def current_directory(session: Session) -> str:
    """Where the child has moved to, if that can be known; otherwise where it started."""
    if session.exit.value is None:
        with contextlib.suppress(psutil.Error, OSError):
            if os.path.isdir(path := psutil.Process(session.pid).cwd()):
                return path
    return session.spec.command.cwd
