"""Starts a session from a request. Its bridge key and overlay files last as long as it does."""

import logging

import trio

from va.errors import VaError
from va.launch.prep import Prep
from va.pty_runtime.session import Session
from va.server.services import Services
from va.server.session_plan import SessionRequest, plan_session

logger = logging.getLogger(__name__)


async def start_session(services: Services, wanted: SessionRequest) -> Session:
    services.sessions.check_room(wanted.name)
    login_env = await services.login_environment.variables()
    spec = await trio.to_thread.run_sync(
        plan_session, wanted, services.settings.current, login_env, services.port
    )
    session = None
    try:
        session = await services.sessions.create(spec)
        return session
    finally:
        if spec.prep is not None:
            services.nursery.start_soon(_release_after, session, spec.prep)


async def _release_after(session: Session | None, prep: Prep) -> None:
    try:
        if session is not None:
            await session.gone.wait()
    finally:  # the daemon's stop ends the session too
        with trio.CancelScope(shield=True):
            try:
                await trio.to_thread.run_sync(prep.release)
            except VaError as error:
                logger.warning("%s", error)
