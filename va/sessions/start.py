"""Starts a session from a request. Its bridge key and overlay files last as long as it does."""

import contextlib
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import trio

from va.conversations import log as launch_log
from va.conversations.handover import Handover
from va.conversations.writers import OpenInSession, Writer
from va.core.errors import Conflict
from va.core.registry import find_agent
from va.core.settings import LiveSettings
from va.daemon.logged_work import run_logged_in_thread
from va.daemon.tasks import TaskOwner
from va.launch.prep import Lease
from va.protocol.models import DIRECT, SHELL_TOOL
from va.protocol.questions import Answers
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions import by_hand
from va.sessions.continuing import to_restart
from va.sessions.hosted.host import Host
from va.sessions.pickup import PickupRequest
from va.sessions.plan import PlannedSession, plan_session
from va.sessions.request import SessionRequest
from va.sessions.resuming import alone_in
from va.sessions.worktrees.beginnings import commit_at, note_beginning

_ENDING_SECONDS = 5


class SessionStarter(TaskOwner):
    """Starts every session: a new one, a restart or a pickup. Its tasks clean up after agents."""

    def __init__(
        self, sessions: SessionManager, settings: LiveSettings, login: LoginEnvironment, port: int
    ) -> None:
        self._sessions = sessions
        self._settings = settings
        self._login = login
        self._port = port
        self._restarting: set[str] = set()
        self._cleaned_up: dict[Session, trio.Event] = {}
        self._leases: dict[Session, Lease | None] = {}  # of each agent until its clean-up

    def to_carry(self) -> dict[str, Lease | None]:
        return {session.id: lease for session, lease in self._leases.items()}

    def carry_on(self, leases: dict[str, Lease | None]) -> None:
        for session_id, lease in leases.items():
            if session := self._sessions.find(session_id):
                self._cleaned_up[session], self._leases[session] = trio.Event(), lease
            self._start_soon("clean up", self._clean_up_after, session, lease)

    async def start(
        self,
        wanted: SessionRequest,
        *,
        session_id: str | None = None,
        awaits_viewer: bool = False,
        is_subagent: bool = False,
        in_shell: bool = False,  # as if the user had typed the agent's command there
        known_writers: Iterable[Writer] = (),
    ) -> Session:
        self._sessions.check_room(wanted.name)
        login_env = await self._login.variables()
        given = wanted, self._settings.current, login_env, self._port
        spec = await trio.to_thread.run_sync(
            lambda: by_hand.plan_in_shell(*given) if in_shell else plan_session(*given, is_subagent)
        )
        session, lease = None, spec.prep.lease if spec.prep else None
        try:
            async with contextlib.AsyncExitStack() as held:
                if spec.resumes and spec.conversation_id:
                    agent = find_agent(wanted.agent_name or "").id
                    conversation = spec.command.env, agent, spec.conversation_id
                    if_open = wanted.answers.get("if_open")
                    await held.enter_async_context(alone_in(*conversation, if_open, known_writers))
                commit = await trio.to_thread.run_sync(commit_at, spec.command.cwd, login_env)
                started = time.time()
                spec = replace(spec, session_id=session_id, awaits_viewer=awaits_viewer)
                host = Host(spec, self._sessions.open_pty) if spec.hosted else None
                session = await self._sessions.create(spec, host.open if host else None)
                if host:
                    host.serve(session)
                if spec.tool != SHELL_TOOL:
                    self._cleaned_up[session], self._leases[session] = trio.Event(), lease
                    await run_logged_in_thread(_log_start, session, spec, started)
                elif in_shell:
                    await run_logged_in_thread(by_hand.log_restored, session, wanted, started)
                    self._sessions.changes.value += 1
                if commit:
                    await run_logged_in_thread(note_beginning, session.id, commit)
            return session
        finally:
            if spec.tool != SHELL_TOOL and not self._start_soon(
                f"clean up after {spec.tool}", self._clean_up_after, session, lease
            ):
                await self._clean_up_after(session, lease)  # the daemon is stopping

    async def _clean_up_after(self, session: Session | None, lease: Lease | None) -> None:
        try:
            if session is not None:
                await session.gone.wait()
        finally:  # the daemon's stop ends the session too
            if lease is not None:
                await run_logged_in_thread(lease.release)
            if session is not None:
                # An agent saves its conversation as it ends, and that must count as this launch's.
                with trio.move_on_after(_ENDING_SECONDS, shield=True):
                    await session.gone.wait()
                await run_logged_in_thread(launch_log.record_end, session.id)
                del self._leases[session]
                self._cleaned_up.pop(session).set()

    async def start_or_find(
        self, wanted: SessionRequest, carried: Sequence[str] = (), **options: Any
    ) -> Session:
        """Gives the session that has the conversation open, if `wanted` asks for nothing more."""
        try:
            args = [*wanted.args, *carried]
            return await self.start(wanted.model_copy(update={"args": args}), **options)
        except OpenInSession as question:
            session = self._sessions.find(question.session_id)
            if session is None or not _serves(session, wanted):
                raise
            return session

    async def restart(self, old: Session, answers: Answers) -> Session:
        """Runs it again under its id. Its last screen stays until the new run has started."""
        if old.exit.value is None or not isinstance(old.spec, PlannedSession):
            raise Conflict("only a session that has exited can be restarted")
        session_id, env = old.id, old.spec.command.env
        if session_id in self._restarting:
            raise Conflict("that session is already being restarted")
        size = old.output.size._asdict()
        same = {"name": None, "theme": old.theme.name, "answers": answers, **size}
        self._login.continue_from(env)
        self._restarting.add(session_id)
        try:
            if old in self._cleaned_up:  # or the old run's end would be logged for the new one
                await self._cleaned_up[old].wait()
            wanted = await trio.to_thread.run_sync(to_restart, session_id, old.spec.request, env)
            return await self.start(wanted.model_copy(update=same), session_id=session_id)
        finally:
            self._restarting.remove(session_id)

    async def pick_up(
        self, handover: Handover, asked: PickupRequest
    ) -> tuple[str | None, list[str], Session | None]:
        """The provider profile and options to go on with, and the session if `asked` wants one."""
        env = {**await self._login.variables(), **handover.env}
        profile_id = await trio.to_thread.run_sync(asked.provider_for, handover, env)
        carried = await trio.to_thread.run_sync(asked.options_for, handover, self._settings.current)
        if asked.open:
            wanted = asked.session_request(handover, profile_id)
            session = await self.start_or_find(wanted, carried, known_writers=handover.writers)
            return profile_id, carried, session
        conversation = env, handover.agent_id, handover.conversation_id
        async with alone_in(*conversation, asked.answers.get("if_open"), handover.writers):
            return profile_id, carried, None  # the caller launches the agent itself


def _serves(session: Session, wanted: SessionRequest) -> bool:
    """Whether the running `session` is already all that `wanted` asks for."""
    provider = wanted.answers.get("provider", wanted.profile_id)
    directory = os.path.realpath(session.spec.command.cwd)
    return (
        not wanted.args  # which may hold a prompt
        and wanted.hosted == session.spec.hosted
        and provider in (None, session.spec.profile_id or DIRECT)
        and wanted.name in (None, session.name)
        and os.path.realpath(wanted.project_path or directory) == directory
        and (wanted.env or {}).items() <= session.spec.command.env.items()
    )


def _log_start(session: Session, spec: PlannedSession, started: float) -> None:
    launch = launch_log.LaunchRecord(
        id=session.id,
        agent=spec.tool,
        workspace=os.path.realpath(spec.command.cwd),
        profile_id=spec.profile_id or DIRECT,
        started=started,
        in_daemon=True,
        homes=launch_log.homes_in(spec.command.env, find_agent(spec.tool)),
        conversation_id=spec.conversation_id,
    )
    launch_log.record_start(launch)
    launch_log.record_process(session.id, session.pid)
