"""One worktree, from making it to removing it."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import trio

from va.conversations.log import read_log
from va.core.errors import VaError
from va.core.files import private_directory, write_json
from va.launch import integrations
from va.sessions.worktrees.filling import check_out, copy_included, note_on_no_copies
from va.sessions.worktrees.git import Git, GitFailed
from va.sessions.worktrees.record import WorktreeRecord, read_record, record_file
from va.sessions.worktrees.risks import work_at_risk

_MOST_COMMITS = 50


@dataclass(frozen=True)
class StartingPoint:
    """The commit that a checkout has, and that worktrees start from."""

    git: Git
    record: WorktreeRecord
    uncommitted: list[str]  # entries of `git status`

    @classmethod
    async def at(cls, directory: Path, git: Git, users: str = "worktrees") -> "StartingPoint":
        try:
            top = await git.path(directory, "--show-toplevel")
        except GitFailed as error:
            raise VaError(f"{users} need a git repository at {directory}; {error}") from None
        if not (commit := await git.commit_of(top, "HEAD")):
            raise VaError(f"the repository at {directory} has no commit to start from")
        record = WorktreeRecord(
            common_dir=str(await git.path(top, "--git-common-dir")),
            checkout=str(top),
            subdirectory=await git.run(directory, "rev-parse", "--show-prefix"),
            commit=commit,
            into=await git.run(top, "branch", "--show-current") or None,
        )
        return cls(git, record, await git.changes(top))

    @property
    def name(self) -> str:
        common_dir = Path(self.record.common_dir)
        return common_dir.parent.name if common_dir.name == ".git" else common_dir.stem

    def worktree(self, path: Path, branch: str) -> "Worktree":
        """A worktree that is yet to be created. With no branch, its HEAD is detached."""
        changes = {"branch": branch, "stage": "making"}
        return Worktree(self.git, path, self.record.model_copy(update=changes))


@dataclass
class Worktree:
    """One task's checkout and branch."""

    git: Git
    path: Path
    record: WorktreeRecord

    @classmethod
    async def at(cls, path: Path, git: Git) -> "Worktree":
        record = await trio.to_thread.run_sync(read_record, path)
        if record is None or (record.stage == "ready" and await trio.Path(path).exists()):
            # Named outright, or git would take a repository further up, such as one of dotfiles.
            query = f"--git-dir={path / '.git'}", "rev-parse", "--path-format=absolute"
            common_dir = await git.run(path, *query, "--git-common-dir")
            record = record or await _record_from_git(path, git)
            record = record.model_copy(update={"common_dir": common_dir})  # it may have moved
        return cls(git, path, record)

    @property
    def branch(self) -> str:
        """The one that va made for it."""
        return self.record.branch

    @property
    def directory(self) -> Path:
        """The counterpart of the directory that it was started from."""
        return self.path / self.record.subdirectory

    @property
    def prompt_file(self) -> Path:
        """Beside the worktree, where it cannot be committed."""
        return self.path.with_name(f"{self.path.name}.md")

    async def in_repository(self, *args: str | Path) -> str:
        common_dir = Path(self.record.common_dir)
        return await self.git.run(common_dir, f"--git-dir={common_dir}", *args)

    async def note(self, **changes: object) -> None:
        record = self.record.model_copy(update=changes)
        await trio.to_thread.run_sync(write_json, record_file(self.path), record.model_dump())
        self.record = record

    async def create(self) -> list[str]:
        """Returns notes for the user. If it fails, `remove` clears what it left."""
        git, source = self.git, Path(self.record.checkout)
        await self.note(stage="making")
        head = ("--no-track", "-b", self.branch) if self.branch else ("--detach",)
        # Run in the checkout, since git copies the sparse patterns of the one that it runs in.
        add = "worktree", "add", "--quiet", "--no-checkout", *head, self.path, self.record.commit
        await git.run(source, *add)
        notes = await check_out(git, source, self.path)
        try:
            copied = await copy_included(git, source, self.path)
        except OSError as error:
            raise VaError(f"cannot copy what .worktreeinclude names: {error}") from None
        await trio.to_thread.run_sync(private_directory, self.directory)  # it may hold no file yet
        await self.note(stage="ready", copied=copied)
        return notes if copied else notes + await note_on_no_copies(source)

    async def current_branch(self) -> str:
        """May differ from `branch` if its agent has switched. Empty if HEAD is detached."""
        if not await self.is_whole():
            return self.branch
        return await self.git.run(self.path, "branch", "--show-current")

    async def is_whole(self) -> bool:
        return self.record.stage == "ready" and await trio.Path(self.path).exists()

    async def progress(self, branch: str) -> dict[str, list[str] | str]:
        """What git says of the work, whatever the agent claims."""
        options = "--no-show-signature", "--format=%h %s", f"--max-count={_MOST_COMMITS}"
        since = f"{self.record.commit}..refs/heads/{branch}"
        try:
            log = await self.in_repository("log", *options, since, "--") if branch else ""
            changes = await self.git.changes(self.path) if await self.is_whole() else []
        except GitFailed as error:
            return {"git_error": str(error)}
        return {"commits": log.splitlines(), "uncommitted": changes[:_MOST_COMMITS]}

    async def squashed_into(self, branch: str | None) -> list[str]:
        """The commits of this worktree that were squashed into `branch`, latest first."""
        if not (branch and self.record.squashed):
            return []
        with contextlib.suppress(GitFailed):
            since = f"{self.record.commit}..refs/heads/{branch}"
            trees = await self.in_repository("log", "--no-show-signature", "--format=%T", since)
            return list(filter(None, map(self.record.squashed.get, trees.split())))
        return []

    async def work_at_risk(self, *, ignored_too: bool = False) -> str | None:
        """Why it cannot be removed, if it cannot."""
        if not await self.is_whole():
            # Git may have filled it after va was killed, and someone may have used it since.
            if not (self.branch and await self._is_filled()):
                return None
            ignored_too = True  # which files were copied is not known
        await trio.to_thread.run_sync(integrations.remove, self.directory)
        source = Path(self.record.checkout or self.record.common_dir)
        try:
            return await work_at_risk(self.git, self.path, source, self.record.copied, ignored_too)
        except (GitFailed, OSError) as error:
            return str(error)

    async def _is_filled(self) -> bool:
        query = "rev-parse", "--path-format=absolute", "--git-path", "index"
        index = await self.git.ask(self.path, f"--git-dir={self.path / '.git'}", *query)
        return index is not None and await trio.Path(index).exists()

    async def remove(self, *, ignored_too: bool = False) -> str | None:
        """Remove it, and its branch if that is merged. If it must stay, returns why."""
        if reason := await self.work_at_risk(ignored_too=ignored_too):
            return reason
        with contextlib.suppress(VaError):  # a full disk must not stop the removal
            await self.note()  # so that it stays listed until the last step
        try:
            await trio.to_thread.run_sync(_delete_folder, self.path)
        except OSError as error:
            return f"cannot delete {error.filename}: {error.strerror}"
        with contextlib.suppress(GitFailed, OSError):  # git may never have known it
            await self.in_repository("worktree", "remove", "--force", "--force", self.path)
        with contextlib.suppress(GitFailed, OSError):  # git keeps a branch that is checked out
            if self.branch and self.record.commit and await self._is_merged():
                await self.in_repository("branch", "--quiet", "-D", "--", self.branch)
        with contextlib.suppress(OSError):
            for leftover in (self.prompt_file, record_file(self.path)):
                await trio.Path(leftover).unlink(missing_ok=True)
            await trio.Path(self.path.parent).rmdir()
        return None

    async def lost_its_branch(self) -> bool:
        with contextlib.suppress(GitFailed):
            ref = f"refs/heads/{self.branch}"
            return bool(self.branch) and not await self.in_repository("for-each-ref", ref)
        return False

    async def _is_merged(self) -> bool:
        ref, into = f"refs/heads/{self.branch}", self.record.into
        tip = await self.in_repository("rev-parse", "--verify", ref)
        if tip in await self.squashed_into(into):
            return True
        query = "for-each-ref", "--format=%(refname)", f"--contains={tip}"
        holders = await self.in_repository(*query, "refs/heads", "refs/remotes", "refs/tags")
        others = set(holders.splitlines()) - {ref}
        if tip == self.record.commit:  # the branch that it came from may have been deleted since
            return bool(others)
        target = f"refs/heads/{into}" if into else await self.in_repository("symbolic-ref", "HEAD")
        return target in others


def _delete_folder(path: Path) -> None:
    """Renames it first, so that no session can start in a half-deleted folder."""
    doomed = path.with_name(f".{path.name}.removed")
    if path.exists():
        path.rename(doomed)
    if doomed.exists():
        shutil.rmtree(doomed)


async def _record_from_git(path: Path, git: Git) -> WorktreeRecord:
    """For a subagent's worktree from va 0.2.0, which kept no records."""
    branch, commit = await git.run(path, "branch", "--show-current"), ""
    if branch.endswith(f"/{path.parent.name}/{path.name}"):  # va deletes only its own
        options = "--no-show-signature", "--format=%gs%n%H"
        log = await git.run(path, "reflog", "show", *options, f"refs/heads/{branch}")
        oldest = log.splitlines()[-2:]  # gone once it expires, or the branch is made anew
        if oldest and oldest[0] == f"branch: Created from {oldest[1]}":
            commit = oldest[1]
    subdirectory = await trio.to_thread.run_sync(_subdirectory, path)
    return WorktreeRecord(common_dir="", branch=branch, commit=commit, subdirectory=subdirectory)


def _subdirectory(path: Path) -> str:
    """Where the subagent ran, and so where va's MCP entry and skills are."""
    inside = os.path.join(path, "")
    places = (os.path.join(launch.workspace, "") for launch in read_log().launches.values())
    return next((place.removeprefix(inside) for place in places if place.startswith(inside)), "")
