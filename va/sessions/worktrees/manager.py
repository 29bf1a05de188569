"""The daemon's worktrees: starting a session in one, and finding, merging and removing them."""

import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import trio

from va.core.errors import Conflict, NotFound, VaError
from va.core.registry import find_agent
from va.core.settings import LiveSettings
from va.core.text import first_free
from va.daemon.tasks import TaskOwner
from va.protocol.questions import TRUST
from va.protocol.worktrees import ChangesReply, MergeReply, WorktreeInfo
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions.hosted.trust import require_trust
from va.sessions.places import current_directory
from va.sessions.plan import starting_directory
from va.sessions.request import SessionRequest
from va.sessions.start import SessionStarter
from va.sessions.worktrees.git import Git, named, paths_of
from va.sessions.worktrees.merging import Merge, MergeRequest
from va.sessions.worktrees.naming import new_branch, slug
from va.sessions.worktrees.record import worktree_around, worktree_paths, worktrees_root
from va.sessions.worktrees.review import changes_in_worktree, changes_of_session
from va.sessions.worktrees.tally import recount
from va.sessions.worktrees.worktree import StartingPoint, Worktree

T = TypeVar("T")


class Worktrees(TaskOwner):
    """Every worktree that va has made, whichever run of the daemon made it."""

    def __init__(
        self,
        sessions: SessionManager,
        settings: LiveSettings,
        login: LoginEnvironment,
        starter: SessionStarter,
    ) -> None:
        self.starting: set[Path] = set()  # made, or being made, for a session that is to come
        self._sessions = sessions
        self._settings = settings
        self._login = login
        self._starter = starter
        self._locks: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)  # by repository

    async def git(self) -> Git:
        return await trio.to_thread.run_sync(Git, await self._login.variables())

    async def _run_to_end(self, name: str, work: Callable[[], Awaitable[T]]) -> T:
        """Run `work` in a task of its own, so that a caller that gives up cannot cut it short."""
        results: list[T] = []
        failure: Exception = Conflict("va is stopping")
        ended = trio.Event()

        async def task() -> None:
            nonlocal failure
            try:
                results.append(await work())
            except Exception as error:
                failure = error
            finally:
                ended.set()

        if self._start_soon(name, task):
            await ended.wait()
        if not results:
            raise failure
        return results[0]

    async def create(self, worktree: Worktree) -> list[str]:
        """Returns notes for the user."""
        async with self._locks[worktree.record.common_dir]:
            return await worktree.create()

    async def start_session(
        self, wanted: SessionRequest, awaits_viewer: bool
    ) -> tuple[Session, list[str]]:
        """Start it in a new worktree. Also returns notes for the user."""
        return await self._run_to_end("new worktree", lambda: self._start(wanted, awaits_viewer))

    async def _start(
        self, wanted: SessionRequest, awaits_viewer: bool
    ) -> tuple[Session, list[str]]:
        self._sessions.check_room(wanted.name)
        directory = await trio.to_thread.run_sync(
            lambda: starting_directory(wanted.project_path, self._settings.current, for_agent=True)
        )
        origin = await StartingPoint.at(directory, await self.git())
        if wanted.hosted:  # a worktree is trusted as the folder that it comes from is
            env = {**await self._login.variables(), **(wanted.env or {})}
            agent = find_agent(wanted.agent_name or "")
            await trio.to_thread.run_sync(require_trust, agent, directory, env, wanted.answers)
            wanted = wanted.model_copy(update={"answers": {**wanted.answers, "trust": TRUST}})
        asked = wanted.worktree if isinstance(wanted.worktree, str) else None
        folder = await trio.to_thread.run_sync(worktrees_root) / origin.name / secrets.token_hex(4)
        worktree = None
        try:
            async with self._locks[origin.record.common_dir]:
                paths = [*await trio.to_thread.run_sync(worktree_paths), *self.starting]
                taken = {each.name for each in paths}
                taken |= {each.name for each in self._sessions if each.name}
                label = slug(wanted.name or asked or wanted.agent_name or "task")
                name = first_free(label, taken.__contains__)
                branch = await new_branch(origin, asked, wanted.name or name)
                worktree = origin.worktree(folder / name, branch)
                self.starting.add(worktree.path)
                notes = await worktree.create()
            there = {"name": wanted.name or name, "project_path": str(worktree.directory)}
            request = wanted.model_copy(update={**there, "worktree": False})
            session = await self._starter.start(request, awaits_viewer=awaits_viewer)
        except Exception:
            if worktree:
                await worktree.remove()
            raise
        finally:
            if worktree:
                self.starting.discard(worktree.path)
        await recount(self._sessions, session, origin.git)
        return session, _notes_on(origin, worktree) + notes

    async def named(self, name: str) -> Worktree:
        first, *others = await _paths([name])
        if others:
            raise VaError(f"{name!r} stands for several worktrees; see `va session worktrees`")
        return await Worktree.at(first, await self.git())

    async def of_session(self, session: Session) -> Worktree | None:
        """The one that it was started in, or else the one that it has moved to."""
        path = await trio.to_thread.run_sync(
            lambda: (
                worktree_around(session.spec.command.cwd)
                or worktree_around(current_directory(session))
            )
        )
        if path and not await trio.Path(path).exists():
            raise NotFound(f"the worktree {path.name} has been removed")
        return await Worktree.at(path, await self.git()) if path else None

    async def changes_of(self, session: Session) -> ChangesReply:
        if worktree := await self.of_session(session):
            return await changes_in_worktree(worktree)
        return await changes_of_session(await self.git(), session)

    async def merge(self, worktree: Worktree, wanted: MergeRequest) -> MergeReply:
        async def work() -> MergeReply:
            async with self._locks[worktree.record.common_dir]:
                current = await Worktree.at(worktree.path, worktree.git)
                if not await current.is_whole():
                    raise Conflict(f"the worktree {current.path.name} is gone or half made")
                return await Merge(current, wanted).run()

        return await self._run_to_end(f"merge {worktree.path.name}", work)

    async def describe_all(self) -> list[WorktreeInfo]:
        return [(await self._inspect(path))[0] for path in await _paths(None)]

    async def remove_named(
        self, names: Sequence[str] | None, *, ignored_too: bool = False, end_sessions: bool = False
    ) -> list[WorktreeInfo]:
        """Remove these worktrees, or all. Any that holds work stays."""
        replies = []
        for path in await _paths(names):
            found, worktree = await self._inspect(path)
            reason = found.get("git_error")
            if worktree:
                reason = await self.remove(worktree, ignored_too, end_sessions)
                found["branch_removed"] = reason is None and await worktree.lost_its_branch()
            replies.append(cast(WorktreeInfo, found | removal(reason)))
        return replies

    async def remove(
        self, worktree: Worktree, ignored_too: bool = False, end_sessions: bool = False
    ) -> str | None:
        """If it must stay, returns why."""

        async def work() -> str | None:
            async with self._locks[worktree.record.common_dir]:
                if end_sessions:
                    if reason := await worktree.work_at_risk(ignored_too=ignored_too):
                        return reason
                    for session in await self._sessions_in(worktree.path):
                        await self._sessions.remove(session)
                in_use = await self._use_of(worktree.path)
                return in_use or await worktree.remove(ignored_too=ignored_too)

        if worktree.path in self.starting:
            return "its session is starting"
        return await self._run_to_end(f"remove {worktree.path.name}", work)

    async def _inspect(self, path: Path) -> tuple[WorktreeInfo, Worktree | None]:
        found: WorktreeInfo = {
            "name": path.name,
            "turn_id": path.parent.name,
            "worktree": str(path),
            "in_use": await self._use_of(path) is not None,
        }
        try:
            worktree = await Worktree.at(path, await self.git())
            branch = await worktree.current_branch()
        except VaError as error:
            return {**found, "git_error": str(error)}, None
        found["branch"], found["into"] = branch or None, worktree.record.into
        found["unfinished"] = not await worktree.is_whole()
        return cast(WorktreeInfo, found | await worktree.progress(branch)), worktree

    async def _sessions_in(self, worktree: Path) -> list[Session]:
        def is_inside(session: Session) -> bool:
            places = session.spec.command.cwd, current_directory(session)
            return worktree in map(worktree_around, places)

        sessions = list(self._sessions)
        return await trio.to_thread.run_sync(lambda: list(filter(is_inside, sessions)))

    async def _use_of(self, worktree: Path) -> str | None:
        if worktree in self.starting:
            return "its session is starting"
        for session in await self._sessions_in(worktree):
            if session.exit.value is None or session.jobs:
                return f"the session {session.name or session.id} still runs there"
        return None


def removal(kept_because: str | None) -> dict[str, Any]:
    return {"worktree_removed": kept_because is None, "kept_because": kept_because}


def _notes_on(origin: StartingPoint, worktree: Worktree) -> list[str]:
    record = origin.record
    start = record.into or f"the detached commit {record.commit[:7]}"
    notes = [
        f"Made the worktree {worktree.path.name} on the new branch {worktree.branch}, from {start}"
    ]
    if origin.uncommitted:
        files = named(paths_of(origin.uncommitted))
        notes.append(f"The uncommitted changes to {files} stay in {record.checkout}")
    return notes


async def _paths(names: Sequence[str] | None) -> list[Path]:
    """A name is a worktree's, or that of the folder above, which a turn's subagents share."""
    paths = await trio.to_thread.run_sync(worktree_paths)
    if names is None:
        return paths
    known = {part for path in paths for part in path.parts[-2:]}
    wanted = {name if name in known else slug(name) for name in names}
    if unknown := wanted - known:
        raise NotFound(f"no worktree is named {min(unknown)!r}; see `va session worktrees`")
    return [path for path in paths if wanted & set(path.parts[-2:])]
