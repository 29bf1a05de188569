"""Remembers what is open, so that the daemon's next run can reopen it."""

from collections.abc import Callable
from typing import Self, cast
from weakref import WeakKeyDictionary

import trio
from pydantic import model_validator

from va.conversations import log as launch_log
from va.conversations.writers import OpenInSession
from va.core.errors import Conflict, NotFound, VaError
from va.core.schema import Schema
from va.daemon.logged_work import run_logged_in_thread
from va.protocol.models import SHELL_TOOL
from va.protocol.questions import Question
from va.protocol.restore import ClosedSession, RestoredSession, RestoreReply, UnstartedSession
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions import saved as saved_sessions
from va.sessions.by_hand import HandStarted, hand_started, is_shell
from va.sessions.describe import describe_session
from va.sessions.places import place_of
from va.sessions.plan import PlannedSession
from va.sessions.request import SessionRequest
from va.sessions.saved import SavedSession
from va.sessions.start import SessionStarter

_BATCH_SECONDS = 0.1
# As the machine shuts down, HUP, KILL or TERM may reach the children before the daemon.
_ENDED_FROM_OUTSIDE = (129, 137, 143)


class RestoreRequest(Schema):
    """Which closed sessions to reopen, and what the user gives them again."""

    ids: list[str] | None = None  # by default, those of the last run
    run: bool = False  # also those that would be left unstarted
    env: dict[str, str] = {}
    args: list[str] = []

    @model_validator(mode="after")
    def _for_named_sessions(self) -> Self:
        if self.ids is None and (self.run or self.env or self.args):
            raise ValueError("run, env and args need ids")
        return self


class RestoreList:
    """The sessions that are open now, and those that earlier runs of the daemon left open."""

    def __init__(
        self, sessions: SessionManager, starter: SessionStarter, login: LoginEnvironment
    ) -> None:
        self._sessions = sessions
        self._starter = starter
        self._login = login
        self._open: list[SavedSession] = []
        self._as_started: WeakKeyDictionary[Session, tuple[HandStarted | None, SavedSession]]
        self._as_started = WeakKeyDictionary()
        self._closed: list[SavedSession] = []
        self._written: tuple[list[SavedSession], list[SavedSession]] | None = [], []
        self._finished: set[Session] = set()
        self._loaded = trio.Event()
        self._writing = trio.Lock()
        self._reopening = trio.Lock()

    def to_carry(self) -> list[SavedSession] | None:
        return self._closed if self._loaded.is_set() else None

    def carry_on(self, closed: list[SavedSession] | None) -> None:
        """After a restart the file is not read, since the sessions that it calls open still run."""
        if closed is not None:
            self._closed, self._written = closed, None
            self._loaded.set()

    async def load(self) -> None:
        if not self._loaded.is_set():
            self._closed = await run_logged_in_thread(saved_sessions.load_closed) or []
            self._written = [], list(self._closed)
            self._loaded.set()

    async def run(self) -> None:
        sessions = self._sessions
        await self.load()
        try:
            while True:
                seen = sessions.changes.value
                await trio.lowlevel.checkpoint_if_cancelled()
                self._finished = set(filter(_is_finished, sessions))
                await self._write()
                await trio.sleep(_BATCH_SECONDS)
                await sessions.changes.wait_value(seen.__ne__)
        finally:
            await self._write()

    async def _write(self) -> None:
        with trio.CancelScope(shield=True):
            async with self._writing:
                self._open = [
                    self._saved(session, session.spec)
                    for session in self._sessions
                    if isinstance(session.spec, PlannedSession) and session not in self._finished
                ]
                state = self._open, list(self._closed)
                if state != self._written:
                    await run_logged_in_thread(self._save, *state)

    def _save(self, open_now: list[SavedSession], closed: list[SavedSession]) -> None:
        saved_sessions.save(open_now, closed)
        self._written = open_now, closed  # after a failure, the next change tries again

    def _saved(self, session: Session, spec: PlannedSession) -> SavedSession:
        typed, known = hand_started(session), self._as_started.get(session)
        if known is None or known[0] != typed:
            as_started = saved_sessions.to_save(session.id, session.created_at, spec, typed)
            known = self._as_started[session] = typed, as_started
        now: dict[str, object] = {"name": session.name, "theme": session.theme.name}
        if spec.profile_label:  # its provider may have been switched
            now["profile_id"] = spec.profile_id
        if is_shell(session):
            if (directory := place_of(session).directory) != spec.command.cwd:
                now |= {"cwd": directory, "started_in": spec.command.cwd}
            else:
                chosen = session.name or spec.request.project_path or spec.request.env
                now["untouched"] = not (chosen or typed or session.activity.lines_entered)
        return known[1].model_copy(update=now)

    async def describe(self) -> list[ClosedSession]:
        """The closed sessions, as clients see them."""
        await self._loaded.wait()
        closed = list(self._closed)
        launches = (await trio.to_thread.run_sync(launch_log.read_log)).launches if closed else {}
        return [
            {
                **_unstarted(saved, saved.why_unstarted({})),
                "resume_session_id": launch.conversation_id
                if saved.tool != SHELL_TOOL
                and (launch := launches.get(saved.launch_id or saved.id))
                else None,
            }
            for saved in closed
        ]

    async def reopen(self, asked: RestoreRequest) -> RestoreReply:
        """A session that fails or is left unstarted stays on the list."""
        reply: RestoreReply = {"restored": [], "unstarted": [], "failed": []}
        env = await self._login.variables()
        async with self._reopening:  # two clicks open each session once
            for saved in await self._chosen(asked.ids, lambda saved: not saved.earlier):
                if not asked.run and (reason := saved.why_unstarted(asked.env)):
                    reply["unstarted"].append(_unstarted(saved, reason))
                    continue
                try:
                    wanted, note = await trio.to_thread.run_sync(
                        saved_sessions.to_reopen, saved, env, asked.env, asked.args
                    )
                    session, note = await self._start_or_find(saved, wanted, note)
                except VaError as error:
                    reply["failed"].append(
                        {"id": saved.id, "name": saved.name, "error": str(error)}
                    )
                else:
                    self._closed.remove(saved)
                    reply["restored"].append(
                        RestoredSession(
                            id=saved.id,
                            name=saved.name,
                            session=describe_session(session),
                            note=note,
                        )
                    )
            await self._write()
        return reply

    async def _start_or_find(
        self, saved: SavedSession, wanted: SessionRequest, note: str | None
    ) -> tuple[Session, str | None]:
        try:
            session = await self._starter.start(
                wanted.again(), session_id=saved.id, in_shell=saved.in_shell
            )
            return session, note
        except OpenInSession as question:
            session = self._sessions.get(question.session_id or "")
            return session, "as it is, since that conversation was open already"
        except Question as question:
            command = f"va session create {wanted.agent_name}{' --hosted' * wanted.hosted}"
            command += f" --resume {wanted.resume_session_id}" if wanted.resume_session_id else ""
            raise Conflict(f"{question.text}; to choose, run `{command}`") from None

    async def forget(self, ids: list[str] | None) -> int:
        """Fails if the list cannot be saved, since the sessions would return after a restart."""
        async with self._reopening, self._writing:
            chosen = {saved.id for saved in await self._chosen(ids, lambda _: True)}
            rest = [saved for saved in self._closed if saved.id not in chosen]
            await trio.to_thread.run_sync(self._save, self._open, rest)
            self._closed = list(rest)
        return len(chosen)

    async def _chosen(
        self, ids: list[str] | None, by_default: Callable[[SavedSession], bool]
    ) -> list[SavedSession]:
        await self._loaded.wait()
        closed = {saved.id: saved for saved in self._closed}
        if ids is None:
            return list(filter(by_default, closed.values()))
        if unknown := set(ids) - closed.keys():
            raise NotFound(f"no closed session has the id {min(unknown)!r}")
        return [closed[each] for each in dict.fromkeys(ids)]


def _is_finished(session: Session) -> bool:
    exit = session.exit.value
    return exit is not None and exit.code not in _ENDED_FROM_OUTSIDE


def _unstarted(saved: SavedSession, reason: str | None) -> UnstartedSession:
    return cast(
        UnstartedSession,
        saved.model_dump(include=set(UnstartedSession.__required_keys__))
        | {"why_unstarted": reason},
    )
