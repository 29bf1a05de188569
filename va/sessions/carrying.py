"""Hands the sessions to the next daemon, and takes them over from the previous one."""

import dataclasses
import functools
import logging
import sys
import typing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import trio

from va.daemon.carrier import Carrier, convert
from va.daemon.keeper.control import SCREEN_PREFIX
from va.daemon.tasks import TaskOwner
from va.pty_runtime import checkpoints
from va.pty_runtime.checkpoints import Checkpoint, Checkpoints, Exactness
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.process.pty import Exit
from va.pty_runtime.session import Session
from va.pty_runtime.theme import THEMES
from va.sessions.agent_state import agent_of
from va.sessions.hosted.host import Host, host_of
from va.sessions.places import Place, place_of, remember_place
from va.sessions.plan import PlannedSession

if TYPE_CHECKING and sys.platform != "win32":
    from va.pty_runtime.process.posix import PosixPty, PosixPtys
else:  # Windows imports this module, and never uses it
    PosixPty: typing.TypeAlias = Any
    PosixPtys: typing.TypeAlias = Any

_LIST, _SPEC = "sessions", "session/"
_ONLY_FOR_STARTING = ("prep", "agent_command")
_RETURN_SECONDS = 3.0
_INPUT_SECONDS = 0.2

logger = logging.getLogger(__name__)


@dataclass
class _Listed:
    """The changing facts of a listed session. The keeper holds its spec and screen separately."""

    key: str
    id: str
    name: str | None
    theme: str
    created_at: int
    pid: int
    exit: Exit | None
    activity: dict[str, Any]
    agent: dict[str, Any]
    place: Place | None = None


@dataclass
class _Followed:
    key: str
    checkpoints: Checkpoints
    scope: trio.CancelScope
    spec: object = None  # the one that the keeper has


class SessionCarrier(TaskOwner):
    """Keeps each session's facts and screen in the keeper, and takes them over at a start."""

    def __init__(self, sessions: SessionManager, ptys: PosixPtys, carrier: Carrier) -> None:
        self._sessions, self._ptys, self._carrier = sessions, ptys, carrier
        self._followed: dict[Session, _Followed] = {}
        self._turn = trio.CapacityLimiter(2)
        self._taken_over: list[tuple[Session, PosixPty | Host, bool]] = []

    def _to_carry(self) -> list[_Listed]:
        for session in self._followed.keys() - set(self._sessions):
            gone = self._followed.pop(session)
            gone.scope.cancel()
            for name in (_SPEC + gone.key, *checkpoints.names_of(gone.key)):
                self._carrier.drop(name)
        return [self._listed(session) for session in self._sessions]

    def _listed(self, session: Session) -> _Listed:
        followed = self._followed.get(session) or self._follow(
            session, f"{session.id}.{session.pid}"
        )
        if followed.spec is not session.spec:
            followed.spec = spec = session.spec
            names = (field.name for field in dataclasses.fields(spec))
            fields = {name: getattr(spec, name) for name in names if name not in _ONLY_FOR_STARTING}
            self._carrier.put(_SPEC + followed.key, fields)
        return _Listed(
            followed.key,
            session.id,
            session.name,
            session.theme.name,
            session.created_at,
            session.pid,
            session.exit.value,
            session.activity.save(),
            agent_of(session).save(),
            place_of(session),
        )

    def _follow(self, session: Session, key: str) -> _Followed:
        saver = Checkpoints(self._carrier, key, session.output, self._turn, self._count_busy)
        followed = self._followed[session] = _Followed(key, saver, trio.CancelScope())
        self._start_soon("checkpoints", self._keep_checkpoints, followed)
        return followed

    def _count_busy(self) -> int:
        return sum(not each.checkpoints.is_exact for each in self._followed.values())

    async def _keep_checkpoints(self, followed: _Followed) -> None:
        try:
            with followed.scope:
                await followed.checkpoints.run()
        except Exception:
            logger.exception("the screen of session %s is no longer saved", followed.key)

    async def take_over(self) -> None:
        """List the previous daemon's sessions. They stay paused until `go_on`.

        Raises if they cannot be read, since a daemon that went on without them would end them.
        """
        carrier = self._carrier
        listed = carrier.take(_LIST, list[_Listed]) if carrier.has(_LIST) else []
        listed = [each for each in listed if carrier.has(_SPEC + each.key)]  # else removed
        # Running sessions claim their children first: an exited one's pid may have been reused.
        by_claim = sorted(listed, key=lambda each: each.exit is not None)
        specs = {
            each.key: _spec_from(carrier.take(_SPEC + each.key, dict[str, Any])) for each in listed
        }
        # A hosted agent's process is left unclaimed, and so is ended.
        hosts = {
            each.key: Host(specs[each.key], self._ptys.open, each.pid)
            for each in listed
            if specs[each.key].hosted and each.exit is None
        }
        ptys = hosts | {
            each.key: self._ptys.take_over(each.pid, each.exit)
            for each in by_claim
            if each.key not in hosts
        }
        taken = [
            (each, await self._take_over(each, specs[each.key], ptys[each.key])) for each in listed
        ]
        for each, session in taken:
            if each.exit is not None:
                await session.gone.wait()
            session.activity.load(each.activity)
            agent_of(session).load(each.agent)
            if each.place:
                remember_place(session, each.place)
            if host := hosts.get(each.key):
                host.serve(session)
        for name in (*carrier.untaken(_SPEC), *carrier.untaken(SCREEN_PREFIX)):
            carrier.drop(name)
        if missing := [s.name or s.id[:8] for s, _, is_exact in self._taken_over if not is_exact]:
            carrier.warnings.append(f"output may be missing in the sessions {', '.join(missing)}")
        carrier.keep(_LIST, self._to_carry)

    async def _take_over(
        self, listed: _Listed, spec: PlannedSession, pty: "PosixPty | Host"
    ) -> Session:
        carrier, (screen_name, exact_name) = self._carrier, checkpoints.names_of(listed.key)
        checkpoint = Checkpoint(spec.size, spec.size)
        if kept := carrier.take_shared(screen_name):
            checkpoint = Checkpoint.from_bytes(kept)
        exactness = carrier.take(exact_name, Exactness) if carrier.has(exact_name) else None
        theme, is_exact = THEMES[listed.theme], bool(exactness and kept)
        size = (None if isinstance(pty, Host) else pty.size()) or checkpoint.size
        session = await self._sessions.create(
            replace(spec, session_id=listed.id, name=None, theme=theme, size=checkpoint.largest),
            pty.open if isinstance(pty, Host) else lambda *_: self._ptys.owning(pty),
        )
        session.spec, session.name, session.created_at = spec, listed.name, listed.created_at
        load = functools.partial(
            checkpoints.load_into, checkpoint=checkpoint, size=size, is_exact=is_exact
        )
        session.output.carry_on(size, checkpoint.published + (not is_exact), load)
        session.hold_grid(_RETURN_SECONDS)
        followed = self._follow(session, listed.key)
        followed.spec = spec
        if exactness:
            session.output.returning.value = exactness.returning_viewers
            session.input.answer(exactness.unsent_input)
            followed.checkpoints.mark_exact(Exactness())  # or a crash would repeat that input
        if is_exact and size == checkpoint.size:
            session.output.saved = checkpoint.snapshot
        self._taken_over.append((session, pty, is_exact))
        return session

    async def go_on(self) -> None:
        """Let the sessions run. Returns once their screens are loaded."""
        taken_over, self._taken_over = self._taken_over, []
        self._start_soon("unlisted children", self._ptys.end_unclaimed)
        for each in taken_over:
            self._start_soon("resume", self._resume, *each)
        for session, _, _ in taken_over:
            await trio.lowlevel.checkpoint()
            await session.output.compress()

    async def _resume(self, session: Session, pty: "PosixPty | Host", is_exact: bool) -> None:
        with trio.move_on_after(_RETURN_SECONDS):
            await session.output.returning.wait_value(0)
        session.output.returning.value = 0
        pty.resume()
        if not (is_exact or isinstance(pty, Host)):
            await session.ask_for_redraw()

    def pause(self) -> None:
        """From here on, output waits in the kernel for the next daemon."""
        self._ptys.pause()
        for session in self._sessions:
            session.output.pause()
            if host := host_of(session):
                host.pause()

    async def save_all(self) -> None:
        """Send the keeper everything. The caller must then exit without awaiting anything more."""
        with trio.move_on_after(_INPUT_SECONDS):
            for session in list(self._sessions):
                await session.input.wait_until_delivered()
        while True:
            self._carrier.save()
            stale = [each for each in self._followed.values() if not each.checkpoints.is_exact]
            if not stale:
                break
            async with trio.open_nursery() as nursery:
                for each in stale:
                    nursery.start_soon(each.checkpoints.save)
        for session, followed in self._followed.items():
            unsent = b""
            if session.exit.value is None:
                unsent = self._ptys.unsent_to(session.pid) + session.input.take_queued()
            followed.checkpoints.mark_exact(Exactness(session.output.returning.value, unsent))


def _spec_from(fields: dict[str, Any]) -> PlannedSession:
    kinds = _field_types()
    known = {name: convert(value, kinds[name]) for name, value in fields.items() if name in kinds}
    spec = PlannedSession(**known)
    return replace(spec, theme=THEMES[spec.theme.name], awaits_viewer=False)


@functools.cache
def _field_types() -> dict[str, Any]:
    return typing.get_type_hints(PlannedSession)
