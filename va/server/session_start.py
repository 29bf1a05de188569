"""Starts a session from a request. Its bridge key and overlay files last as long as it does."""

import os
import time
from dataclasses import replace

import trio

from va import launch_log
from va.pty_runtime.session import Session
from va.registry import find_agent
from va.server.bookkeeping import keep_books
from va.server.services import Services
from va.server.session_plan import PlannedSession, SessionRequest, plan_session
from va.wire import DIRECT, SHELL_TOOL


async def start_session(
    services: Services,
    wanted: SessionRequest,
    *,
    awaits_viewer: bool = False,
    is_subagent: bool = False,
) -> Session:
    services.sessions.check_room(wanted.name)
    login_env = await services.login_environment.variables()
    spec = await trio.to_thread.run_sync(
        plan_session, wanted, services.settings.current, login_env, services.port, is_subagent
    )
    session, started = None, time.time()
    try:
        session = await services.sessions.create(replace(spec, awaits_viewer=awaits_viewer))
        if spec.tool != SHELL_TOOL:
            await keep_books(_log_start, session.id, spec, started)
        return session
    finally:
        if spec.tool != SHELL_TOOL:
            services.nursery.start_soon(_clean_up_after, session, spec)


def _log_start(session_id: str, spec: PlannedSession, started: float) -> None:
    launch = launch_log.Launch(
        id=session_id,
        agent=spec.tool,
        workspace=os.path.realpath(spec.command.cwd),
        profile_id=spec.profile_id or DIRECT,
        started=started,
        in_daemon=True,
        homes=launch_log.homes_in(spec.command.env, find_agent(spec.tool)),
        session_id=spec.conversation_id,
    )
    launch_log.record_start(launch)


async def _clean_up_after(session: Session | None, spec: PlannedSession) -> None:
    try:
        if session is not None:
            await session.gone.wait()
    finally:  # the daemon's stop ends the session too
        if spec.prep is not None:
            await keep_books(spec.prep.release)
        if session is not None:
            await keep_books(lambda: launch_log.record(session.id, ended=time.time()))
