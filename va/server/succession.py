"""The daemon's side of `va restart`: it winds down its clients, saves everything and leaves."""

import functools
import logging
import sys

import trio
from trio_util import wait_any

from va import __version__
from va.daemon.carrier import Carrier
from va.daemon.keeper_link import KeeperLink
from va.pty_runtime.manager import SessionManager
from va.server.services import Services
from va.server.transport.listener import Connections
from va.sessions.carrying import SessionCarrier
from va.sessions.typist import wait_for_typists

if sys.platform == "win32":
    from va.pty_runtime.process.windows import open_windows_pty
    from va.pty_runtime.process.windows_job import JobObject
else:
    from va.pty_runtime.process.posix import PosixPtys

_TYPING_SECONDS = 5.0

logger = logging.getLogger(__name__)


class Succession:
    """What a daemon under a keeper does for the daemons before and after it."""

    def __init__(self, keeper: KeeperLink, sessions: SessionCarrier) -> None:
        self.sessions = sessions
        self._keeper = keeper

    async def run(self, services: Services, connections: Connections) -> None:
        keeper = self._keeper
        await self.sessions.go_on()
        # Only now, so that a checkpoint that crashes the daemon counts as a failed start.
        keeper.send("ready", port=services.port, version=__version__)
        await wait_any(keeper.lost.wait, keeper.asked_to_hand_over.wait)
        if not keeper.lost.is_set():
            logger.info("handing over to the next daemon")
            await connections.finish_requests()
            with trio.move_on_after(_TYPING_SECONDS):
                await wait_for_typists()
            self.sessions.pause()
            await connections.close_websockets()
            await services.bridge.store_usage()
            await self.sessions.save_all()
        if not keeper.lost.is_set():
            keeper.leave()
        logger.error("the keeper has been killed, so the daemon stops")
        services.stop()


def sessions_under(
    keeper: KeeperLink | None, carrier: Carrier
) -> tuple[SessionManager, Succession | None]:
    """This system's sessions. Windows has no keeper, and no succession."""
    succession = None
    if sys.platform == "win32":
        sessions = SessionManager(functools.partial(open_windows_pty, JobObject))
    else:
        assert keeper is not None
        ptys = PosixPtys(keeper, carrier.save)
        sessions = SessionManager(ptys.open)
        succession = Succession(keeper, SessionCarrier(sessions, ptys, carrier))
    return sessions, succession
