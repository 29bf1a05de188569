"""Gives a new worktree what the checkout has and a bare `git worktree add` lacks."""

import contextlib
import os
import shutil
from pathlib import Path

import trio

from va.sessions.worktrees.git import Git, GitFailed, fields, is_inside, named

_INCLUDE_FILE = ".worktreeinclude"


async def check_out(git: Git, source: Path, worktree: Path) -> list[str]:
    """Fill a worktree that was added with `--no-checkout`. Returns notes for the user."""
    # A filter such as git-crypt keeps its keys under its name, in each checkout's git directory.
    theirs, ours = [await git.path(each, "--git-dir") for each in (source, worktree)]
    for name in await git.filters(source):
        if name.replace("-", "").isalnum() and await trio.Path(theirs, name).is_dir():
            with contextlib.suppress(OSError):  # if the filter needs it, the checkout says so
                await trio.Path(ours, name).symlink_to(await trio.Path(theirs, name).resolve())
    await git.run(worktree, "reset", "--quiet", "--hard", "--no-recurse-submodules")
    return await _clone_submodules(git, source, worktree)


async def _clone_submodules(git: Git, source: Path, worktree: Path) -> list[str]:
    """Clone the submodules from the user's checkout, which needs no network and no password."""
    notes = []
    for name, path in (await git.submodules(source)).items():
        theirs, ours = source / path, worktree / path
        env = {"VA_URL": str(theirs), "VA_TRUE": "true", "GIT_ALLOW_PROTOCOL": "file"}
        config = (
            f"--config-env=submodule.{name}.url=VA_URL",
            f"--config-env=submodule.{name}.active=VA_TRUE",
        )
        try:
            update = "--literal-pathspecs", "submodule", "update", "--checkout", "--", path
            await git.run(worktree, *config, *update, env=env)
            if not await trio.Path(ours, ".git").exists():
                raise GitFailed("git did not clone it")
            notes += await _clone_submodules(git, theirs, ours)
            if url := await git.ask(theirs, "config", "remote.origin.url"):
                await git.run(ours, "config", "--", "remote.origin.url", url)
        except GitFailed as error:
            notes.append(f"The submodule {named([path])} is not checked out: {error}")
    return notes


async def note_on_no_copies(source: Path) -> list[str]:
    """Git says nothing of patterns that it cannot read, such as those of a file in UTF-16."""
    if await trio.Path(source, _INCLUDE_FILE).is_file():
        return [f"Nothing was copied: {_INCLUDE_FILE} matches no file that git ignores"]
    return []


async def copy_included(git: Git, source: Path, worktree: Path) -> dict[str, tuple[int, int]]:
    """Copy the ignored files that `.worktreeinclude` names. Returns the stamp of each copy."""
    if not await trio.Path(source, _INCLUDE_FILE).is_file():
        return {}
    listing = "ls-files", "-z", "--others", "--ignored", f"--exclude-from={_INCLUDE_FILE}"
    listed = fields(await git.run(source, *listing))
    free = await trio.to_thread.run_sync(_with_room, worktree, listed)
    if not free:
        return {}
    # Copy only what the worktree ignores too, or `git add --all` there could commit a secret.
    query = "check-ignore", "-z", "--stdin"
    ignored = await git.run(worktree, *query, lines=[f"./{name}" for name in free], also_fine=1)
    names = [name.removeprefix("./") for name in fields(ignored)]
    return await trio.to_thread.run_sync(_copy, source, worktree, names)


def _with_room(worktree: Path, names: list[str]) -> list[str]:
    return [
        name
        for name in names
        if not name.endswith("/")  # a repository of its own
        and os.path.realpath(worktree / name) == str(worktree / name)
        and is_inside(worktree, worktree / name)
        and not os.path.lexists(worktree / name)
    ]


def _copy(source: Path, worktree: Path, names: list[str]) -> dict[str, tuple[int, int]]:
    for name in names:
        (worktree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / name, worktree / name, follow_symlinks=False)
    return {name: stamp(worktree / name) for name in names}


def stamp(path: Path) -> tuple[int, int]:
    """Differs once the file has been written to."""
    status = path.lstat()
    return status.st_size, status.st_mtime_ns
