"""The daemon's subagents, in turns: those that one call started together."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import trio

from va.core.errors import LimitReached, NotFound, VaError
from va.daemon.tasks import TaskOwner
from va.protocol.caller import Caller
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.sessions.start import SessionStarter
from va.sessions.worktrees.git import DeferredGit, GitFailed, named, paths_of
from va.sessions.worktrees.manager import Worktrees
from va.sessions.worktrees.record import WorktreeRecord, worktrees_root
from va.sessions.worktrees.worktree import StartingPoint
from va.subagents.subagent import Assignment, CarriedSubagent, Subagent

MAX_DEPTH = 2
MOST_SUBAGENTS = 16
_MOST_TURNS = 100
_LEFT = "A stop ends every turn, but keeps its work: see `va session worktrees`"

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Turn:
    """The subagents that one tool call started together."""

    id: str
    caller: Caller
    parent: Subagent | None
    depth: int
    origin: StartingPoint
    subagents: list[Subagent]
    started: trio.Event = field(default_factory=trio.Event)

    @property
    def warnings(self) -> list[str]:
        untracked = paths_of(self.origin.uncommitted)
        lacking = [f"the subagents lack the untracked {named(untracked)}"] if untracked else []
        return lacking + list(dict.fromkeys(note for each in self.subagents for note in each.notes))

    @property
    def unfinished(self) -> list[Subagent]:
        return [subagent for subagent in self.subagents if not subagent.finished.is_set()]


@dataclass
class _CarriedTurn:
    id: str
    caller: Caller
    parent_id: str | None
    depth: int
    record: WorktreeRecord
    uncommitted: list[str]
    subagents: list[CarriedSubagent]


class Supervisor(TaskOwner):
    """Starts, finds and closes subagents. Each turn is a task of its own."""

    def __init__(
        self,
        sessions: SessionManager,
        login: LoginEnvironment,
        starter: SessionStarter,
        worktrees: Worktrees,
    ) -> None:
        self.worktrees = worktrees
        self._sessions = sessions
        self._login = login
        self._starter = starter
        self._turns: list[Turn] = []

    def to_carry(self) -> list[_CarriedTurn]:
        return [
            _CarriedTurn(
                turn.id,
                turn.caller,
                turn.parent.id if turn.parent else None,
                turn.depth,
                turn.origin.record,
                turn.origin.uncommitted,
                [subagent.to_carry() for subagent in turn.subagents],
            )
            for turn in self._turns
        ]

    def carry_on(self, turns: list[_CarriedTurn]) -> None:
        git = DeferredGit(self.worktrees.git)
        for state in turns:
            origin = StartingPoint(git, state.record, state.uncommitted)
            parent = next((each for _, each in self._all() if each.id == state.parent_id), None)
            subagents = [
                Subagent.carried(each, origin, self._sessions.find(each.session_id))
                for each in state.subagents
            ]
            turn = Turn(state.id, state.caller, parent, state.depth, origin, subagents)
            self._turns.append(turn)
            self._start_soon(f"turn {turn.id}", self._run, turn)

    async def start(
        self, caller: Caller, directory: Path, assignments: Sequence[Assignment], prefix: str
    ) -> Turn:
        above, parent = self._enclosing(caller, directory) or (None, None)
        depth = above.depth + 1 if above else 1
        if depth > MAX_DEPTH:
            raise LimitReached(f"subagents nest only {MAX_DEPTH} deep; do this task yourself")
        git = await self.worktrees.git()
        try:
            await git.run(directory, "check-ref-format", f"refs/heads/{prefix}/x")
        except GitFailed:
            raise VaError(f"branch_prefix: {prefix!r} cannot begin a branch's name") from None
        origin = await StartingPoint.at(directory, git, "subagents")
        if edited := [entry for entry in origin.uncommitted if not entry.startswith("??")]:
            raise VaError(
                "subagents start from the last commit, and would miss the uncommitted changes to "
                f"{named(paths_of(edited))}; commit them first"
            )
        root = await trio.to_thread.run_sync(worktrees_root)
        parents_env = await trio.to_thread.run_sync(_environment_of, caller)

        self._make_room(len(assignments))  # with no checkpoint until the turn is counted
        id = secrets.token_hex(4)
        folder = root / origin.name / id
        subagents = [Subagent(each, origin, folder, f"{prefix}/{id}") for each in assignments]
        turn = Turn(id, caller, parent, depth, origin, subagents)
        self._turns.append(turn)
        if parents_env is not None:
            self._login.continue_from(parents_env)
        # Not in this task: a caller that gives up must not leave half a worktree.
        self._start_soon(f"turn {id}", self._run, turn)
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
                    if subagent.status == "starting":  # else the previous daemon saw to that
                        await subagent.start(self._starter, self.worktrees)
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
            f"there is no turn {turn_id!r}; it was closed, or va has been stopped. {_LEFT}"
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
            "va does not know you as a subagent: subagent_id is wrong, or va has been stopped "
            "and no agent waits for you. If so, commit your work and give your report to the user"
        )

    def with_descendants(self, turn: Turn) -> list[Turn]:
        parents = [each for each in turn.subagents if not each.has_more_work]
        below = (each for each in self._turns if each.parent in parents)
        return [*(found for each in below for found in self.with_descendants(each)), turn]

    async def close(self, turns: list[Turn]) -> dict[Subagent, str | None]:
        """End the sessions and remove the worktrees. Returns why each one was kept, if it was."""
        for turn in turns:
            await turn.started.wait()
        subagents = [each for turn in turns for each in turn.subagents if each.session_id]
        async with trio.open_nursery() as nursery:
            for subagent in subagents:
                if subagent.session and not subagent.has_more_work:
                    nursery.start_soon(self._sessions.remove, subagent.session)
        kept = {subagent: await self.worktrees.remove(subagent.worktree) for subagent in subagents}
        self._forget(turns)
        return kept

    def is_open(self, turn_id: str) -> bool:
        return any(turn.id == turn_id for turn in self._turns)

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


def _environment_of(caller: Caller) -> dict[str, str] | None:
    try:
        return psutil.Process(int(caller.pid or "")).environ()
    except (ValueError, OverflowError, OSError, psutil.Error):
        return None
