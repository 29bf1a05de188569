"""The daemon's subagents, in turns: those that one call started together."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import trio

from va.caller import Caller
from va.errors import LimitReached, NotFound, VaError
from va.paths import data_dir
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.subagents.subagent import Assignment, StartSession, Subagent
from va.subagents.worktrees import Git, GitFailed, Origin, Worktree

MAX_DEPTH = 2
MOST_SUBAGENTS = 16
_MOST_TURNS = 100
_LEFT = "A restart ends every turn, but keeps its work: see `git worktree list`"

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Turn:
    id: str
    caller: Caller
    parent: Subagent | None
    depth: int
    origin: Origin
    subagents: list[Subagent]
    started: trio.Event = field(default_factory=trio.Event)

    @property
    def unfinished(self) -> list[Subagent]:
        return [subagent for subagent in self.subagents if not subagent.finished.is_set()]


class Supervisor:
    def __init__(
        self,
        nursery: trio.Nursery,
        sessions: SessionManager,
        login: LoginEnvironment,
        start_session: StartSession,
    ) -> None:
        self._nursery = nursery
        self._sessions = sessions
        self._login = login
        self._start_session = start_session
        self._turns: list[Turn] = []

    async def start(
        self, caller: Caller, directory: Path, assignments: Sequence[Assignment], prefix: str
    ) -> Turn:
        above, parent = self._enclosing(caller, directory) or (None, None)
        depth = above.depth + 1 if above else 1
        if depth > MAX_DEPTH:
            raise LimitReached(f"subagents nest only {MAX_DEPTH} deep; do this task yourself")
        git = await trio.to_thread.run_sync(Git, await self._login.variables())
        try:
            await git.run(directory, "check-ref-format", f"refs/heads/{prefix}/x")
        except GitFailed:
            raise VaError(f"branch_prefix: {prefix!r} cannot begin a branch's name") from None
        origin = await Origin.at(directory, git)
        root = await trio.to_thread.run_sync((data_dir() / "worktrees").resolve)

        self._make_room(len(assignments))  # with no checkpoint until the turn is counted
        id = secrets.token_hex(4)
        folder = root / origin.name / id
        subagents = [Subagent(each, origin, folder, f"{prefix}/{id}") for each in assignments]
        turn = Turn(id, caller, parent, depth, origin, subagents)
        self._turns.append(turn)
        # Not in this task: a caller that gives up must not leave half a worktree.
        self._nursery.start_soon(self._run, turn)
        await turn.started.wait()
        if not any(subagent.session for subagent in subagents):
            self._forget([turn])
            errors = (f"{each.assignment.name}: {each.start_error}" for each in subagents)
            raise VaError(f"no subagent started. {'; '.join(errors)}")
        return turn

    async def _run(self, turn: Turn) -> None:
        try:
            async with trio.open_nursery() as nursery:
                for subagent in turn.subagents:  # one at a time, since git locks the repository
                    await subagent.start(self._start_session)
                    if subagent.session is not None:
                        nursery.start_soon(subagent.watch, subagent.session)
                turn.started.set()
        except Exception:
            logger.exception("the subagents of turn %s are no longer watched", turn.id)
        finally:
            turn.started.set()

    def turn(self, caller: Caller, turn_id: str | None) -> Turn:
        """The turn with that id, or the caller's only one."""
        own = [turn for turn in self._turns if turn.caller == caller]
        found = [turn for turn in self._turns if turn.id == turn_id] if turn_id else own
        if len(found) == 1:
            return found[0]
        if found:
            raise VaError(f"give turn_id, one of {', '.join(turn.id for turn in found)}")
        raise NotFound(
            f"there is no turn {turn_id!r}; it was closed, or the daemon has restarted. {_LEFT}"
            if turn_id
            else f"va knows of no subagents of yours; give turn_id. {_LEFT}"
        )

    def subagent(self, caller: Caller, subagent_id: str | None) -> Subagent:
        """The subagent that is calling."""
        if found := self._enclosing(caller):
            return found[1]
        for _, subagent in self._all():
            if subagent.id == subagent_id:
                return subagent
        raise NotFound(
            "va does not know you as a subagent: subagent_id is wrong, or the daemon has restarted "
            "and no agent waits for you. If so, commit your work and give your report to the user"
        )

    def with_descendants(self, turn: Turn) -> list[Turn]:
        below = (each for each in self._turns if each.parent in turn.subagents)
        return [*(found for each in below for found in self.with_descendants(each)), turn]

    async def close(self, turns: list[Turn]) -> dict[Subagent, str | None]:
        """End the sessions and remove the worktrees. Returns why each one was kept, if it was."""
        for turn in turns:
            await turn.started.wait()
        subagents = [each for turn in turns for each in turn.subagents if each.session]
        async with trio.open_nursery() as nursery:
            for session in filter(None, (subagent.session for subagent in subagents)):
                nursery.start_soon(self._sessions.remove, session)
        kept = {subagent: await self._remove(subagent.worktree) for subagent in subagents}
        self._forget(turns)
        return kept

    async def _remove(self, worktree: Worktree) -> str | None:
        # Such as the subagent itself, if the user has restarted it.
        for session in self._sessions:
            inside = Path(session.spec.command.cwd).is_relative_to(worktree.path)
            if inside and session.exit.value is None:
                return f"the session {session.name or session.id} still runs there"
        return await worktree.remove()

    def _all(self) -> Iterator[tuple[Turn, Subagent]]:
        return ((turn, subagent) for turn in self._turns for subagent in turn.subagents)

    def _enclosing(self, caller: Caller, *directories: Path) -> tuple[Turn, Subagent] | None:
        """By directory first, since not every agent passes its variables on to its MCP servers."""
        for place in (Path(caller.cwd or ""), *directories):
            for turn, subagent in self._all():
                if place.is_relative_to(subagent.worktree.path):
                    return turn, subagent
        for turn, subagent in self._all():
            if subagent.session and subagent.session.id == caller.terminal_session_id:
                return turn, subagent
        return None

    def _make_room(self, wanted: int) -> None:
        listed = set(self._sessions)
        open_turns = [
            turn
            for turn, each in self._all()
            if each.session in listed or each.status == "starting"
        ]
        if len(open_turns) + wanted > MOST_SUBAGENTS:
            raise LimitReached(
                f"{len(open_turns)} subagents are open, and the limit is {MOST_SUBAGENTS}; "
                "call close_subagents for the turns that you have finished with"
            )
        self._forget([turn for turn in self._turns[:-_MOST_TURNS] if turn not in open_turns])

    def _forget(self, turns: list[Turn]) -> None:
        self._turns = [turn for turn in self._turns if turn not in turns]
