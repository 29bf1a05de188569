"""What a session or a worktree has changed since it began."""

import hashlib
from pathlib import Path

import trio

from va.core.errors import Conflict, VaError
from va.protocol.worktrees import ChangedFile, ChangesReply
from va.pty_runtime.session import Session
from va.sessions.places import current_directory
from va.sessions.worktrees.beginnings import NO_COMMIT, beginning_of
from va.sessions.worktrees.changes import ChangeReader
from va.sessions.worktrees.git import Git, GitFailed
from va.sessions.worktrees.worktree import Worktree


async def changes_in_worktree(worktree: Worktree) -> ChangesReply:
    """Leaves out what its source branch already holds, such as the work of an earlier merge."""
    git, path, record = worktree.git, worktree.path, worktree.record
    if not await worktree.is_whole():
        raise Conflict(f"the worktree {path.name} is gone or half made")
    held = [f"refs/heads/{record.into}"] if record.into else []
    held += (await worktree.squashed_into(record.into))[:1]
    began = record.commit or "HEAD"
    base = await git.ask(path, "merge-base", "HEAD", began, *held)
    return await _changes(git, path, base or began)


async def changes_of_session(git: Git, session: Session) -> ChangesReply:
    """For a session in a checkout of the user's."""
    directory = Path(await trio.to_thread.run_sync(current_directory, session))
    try:
        top = await git.path(directory, "--show-toplevel")
    except GitFailed as error:
        raise VaError(f"{directory} is not in a git repository; {error}") from None
    began = await trio.to_thread.run_sync(beginning_of, session.id)
    started_in = await trio.Path(session.spec.command.cwd).resolve()
    if began == NO_COMMIT and started_in.is_relative_to(top):
        return await _changes(git, top, None)
    # A shell may have come here from another repository.
    base = await git.commit_of(top, began) if began and began != NO_COMMIT else None
    return await _changes(git, top, base or await git.commit_of(top, "HEAD"))


async def _changes(git: Git, top: Path, base: str | None) -> ChangesReply:
    reader = ChangeReader(git)
    await reader.read(top, base)
    files = sorted(reader.files, key=lambda file: file["path"])
    return {
        "base": base,
        "added": sum(file["added"] for file in files),
        "removed": sum(file["removed"] for file in files),
        "left_out": reader.left_out,
        "version": await trio.to_thread.run_sync(_digest, files, reader.left_out),
        "files": files,
    }


def _digest(files: list[ChangedFile], left_out: int) -> str:
    digest = hashlib.sha256(b"%d" % left_out)
    for file in files:
        digest.update(repr(file).encode())
    return digest.hexdigest()[:16]
