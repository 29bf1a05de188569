"""A daemon session's bridge key and overlay files last as long as the session does."""

import logging

import trio

from va.errors import VaError
from va.launch.prep import Prep
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.server.session_plan import PlannedSession

logger = logging.getLogger(__name__)


async def release_after_sessions(sessions: SessionManager) -> None:
    watched: set[str] = set()
    async with trio.open_nursery() as nursery:
        async for _ in sessions.changes.eventual_values():
            for session in sessions:
                spec = session.spec
                if session.id not in watched and isinstance(spec, PlannedSession) and spec.prep:
                    nursery.start_soon(_release_after, session, spec.prep)
            watched = {session.id for session in sessions}


async def _release_after(session: Session, prep: Prep) -> None:
    try:
        await session.gone.wait()
    finally:  # the daemon's stop ends the session too
        with trio.CancelScope(shield=True):
            try:
                await trio.to_thread.run_sync(prep.release)
            except VaError as error:
                logger.warning("%s", error)
