"""The daemon's sessions: starting, finding and removing them."""

import logging
import uuid
from collections.abc import Iterator

import trio
from trio_util import AsyncValue

from va.core.errors import Conflict, LimitReached, NotFound, VaError
from va.daemon.tasks import TaskOwner
from va.pty_runtime.output.broadcast import Broadcast
from va.pty_runtime.output.floods import FloodScheduler
from va.pty_runtime.process.pty import OpenPty
from va.pty_runtime.screen import ScreenFactory
from va.pty_runtime.screen.loading import load_screen_factory
from va.pty_runtime.session import Session, SessionSpec
from va.pty_runtime.theme import Theme

MAX_SESSIONS = 1000
_TITLE_SECONDS = 0.5

logger = logging.getLogger(__name__)


class SessionManager(TaskOwner):
    """The terminal sessions, in the order of the user's list. Each is a task of its own."""

    def __init__(
        self,
        open_pty: OpenPty,
        screen_factory: ScreenFactory | None = None,
        limit: int = MAX_SESSIONS,
    ) -> None:
        self.changes: AsyncValue[int] = AsyncValue(0)
        self.open_pty = open_pty
        self._screen_factory = screen_factory
        self._limit = limit
        self._sessions: dict[str, Session] = {}
        self._starting: list[SessionSpec] = []
        self._floods = FloodScheduler()
        self._has_new_title = self._is_telling_titles = False

    def __iter__(self) -> Iterator[Session]:
        return iter(self._sessions.values())

    def find(self, session_id: str | None) -> Session | None:
        return self._sessions.get(session_id or "")

    def get(self, session_id: str) -> Session:
        try:
            return self._sessions[session_id]
        except KeyError:
            raise NotFound("Session not found") from None

    async def load_screen_model(self) -> ScreenFactory:
        if self._screen_factory is None:
            self._screen_factory = await trio.to_thread.run_sync(load_screen_factory)
        return self._screen_factory

    def check_room(self, name: str | None) -> None:
        if len(self._sessions) + len(self._starting) >= self._limit:
            raise LimitReached(f"there are already {self._limit} sessions; kill some first")
        self._check_name(name)

    def _check_name(self, name: str | None) -> None:
        taken = [session.name for session in self] + [spec.name for spec in self._starting]
        if name is not None and name in taken:
            raise Conflict(f"a session named {name!r} already exists")

    async def create(self, spec: SessionSpec, open_pty: OpenPty | None = None) -> Session:
        """A session with the id of one that has exited takes its place and its name.

        `open_pty` is for a child that runs already, or for what stands in for one.
        """
        self.check_room(spec.name)
        if (old := self.find(spec.session_id)) and old.exit.value is None:
            raise Conflict("that session is running already")
        self._starting.append(spec)
        try:
            new_screen = await self.load_screen_model()
            screen = new_screen(spec.size, spec.theme, spec.history_lines)
            output = Broadcast(screen, spec.size)
            session = Session(spec, output, self._floods, self._changed, self._retitled)
            try:
                await trio.lowlevel.checkpoint_if_cancelled()  # a stop closes the nursery
                task_name = f"session {session.id}"
                given = session, open_pty or self.open_pty
                if refusal := await self._nursery.start(self._run, *given, name=task_name):
                    raise refusal
            except BaseException:  # also when the caller has left, which ends the child
                self._forget(session)
                raise
        finally:
            self._starting.remove(spec)
        return session

    async def _run(
        self, session: Session, open_pty: OpenPty, task_status: trio.TaskStatus[VaError | None]
    ) -> None:
        async with trio.open_nursery() as nursery:
            try:
                await nursery.start(session.run, open_pty)
            except VaError as error:
                task_status.started(error)  # raised here, it would reach the caller in a group
                return
            self._list(session)
            how = "started" if open_pty is self.open_pty else "runs"
            logger.info("session %s %s %s", session.id, how, session.spec.command.program)
            task_status.started(None)
            exit = await session.exit.wait_value(lambda exit: exit is not None)
            logger.info("session %s exited with %s", session.id, exit.signal or exit.code)
            await session.output.compress()

    def _list(self, session: Session) -> None:
        old = self._sessions.get(session.id)
        self._sessions[session.id] = session
        if old is not None:
            session.name, old.name = old.name, None
            if old.jobs:  # it stays listed, since nobody asked to end them
                old.id = str(uuid.uuid4())
                self._sessions[old.id] = old
            else:
                old.output.close()
        self._changed()

    async def remove(self, session: Session) -> None:
        """Kill the session and its jobs. Returns when its processes are gone."""
        session.kill()
        with trio.CancelScope(shield=True):
            await session.swept.wait()
        self._forget(session)

    def _forget(self, session: Session) -> None:
        if self._sessions.get(session.id) is session:
            del self._sessions[session.id]
            session.output.close()
            self._changed()

    def rename(self, session: Session, name: str | None) -> None:
        if name != session.name:
            self._check_name(name)
            session.name = name
            self._changed()

    def redescribe(self, session: Session, spec: SessionSpec) -> None:
        """For what changes while it runs, such as its provider."""
        session.spec = spec
        self._changed()

    def set_theme(self, session: Session, theme: Theme) -> None:
        session.set_theme(theme)
        self._changed()

    def move(self, session: Session, position: int) -> None:
        order = [other for other in self if other is not session]
        order.insert(min(position, len(order)), session)
        self._sessions = {each.id: each for each in order}
        self._changed()

    def would_loop(self, session: Session, inside: str | None) -> bool:
        """Whether showing `session` in the session `inside` would feed it its own output."""
        reached, frontier = set(), [inside]
        while frontier:
            host = self.find(frontier.pop())
            if host is not None and host not in reached:
                reached.add(host)
                frontier += [viewer.inside for viewer in host.output.viewers]
        return session in reached

    def _changed(self) -> None:
        self.changes.value += 1

    def _retitled(self) -> None:
        """Agents animate their titles, and each change has every list worked out and drawn anew."""
        self._has_new_title = True
        if not self._is_telling_titles:
            self._is_telling_titles = self._start_soon("titles", self._tell_titles)

    async def _tell_titles(self) -> None:
        while self._has_new_title:
            self._has_new_title = False
            self._changed()
            await trio.sleep(_TITLE_SECONDS)
        self._is_telling_titles = False
