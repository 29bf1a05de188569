"""Merges a worktree's work into a branch. Everything is checked before anything is changed."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import Literal

import trio

from va.core.errors import Conflict, VaError
from va.core.schema import Schema, Text
from va.protocol.worktrees import MergeOutcome, MergeReply
from va.sessions.worktrees.git import GitFailed, fields, named, paths_of
from va.sessions.worktrees.worktree import StartingPoint, Worktree

# Each script undoes its first half if a hook refuses the second.
_COMMIT = 'git add --all && git commit --quiet -m "$1" || { git read-tree "$2"; exit 1; }'
_MERGE = (
    "git merge --quiet --commit --no-squash --no-edit --no-autostash --no-overwrite-ignore"
    ' -m "$1" "$2" || { git merge --abort 2>/dev/null; exit 1; }'
)
_SQUASH = (
    'git update-index -q --refresh; git read-tree -m -u HEAD "$2" || exit 1; '
    'git commit --quiet -m "$1" || { git read-tree -m -u "$2" HEAD; exit 1; }'
)
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_FOR_A_TRIAL = "-c", "user.name=va", "-c", "user.email=va@localhost"


class MergeRequest(Schema):
    """The body of a request to merge."""

    squash: bool = False
    uncommitted: Literal["refuse", "commit", "leave"] = "refuse"
    message: Text | None = None
    into: Text | None = None


class Merge:
    """One merge of a worktree's HEAD."""

    def __init__(self, worktree: Worktree, wanted: MergeRequest) -> None:
        self._worktree, self._wanted = worktree, wanted
        self._git, self._path = worktree.git, worktree.path
        self._into = wanted.into or worktree.record.into or ""
        self._name = worktree.path.name

    async def run(self) -> MergeReply:
        git, path, into = self._git, self._path, self._into
        target = await self._target()
        await self._refuse_if_under_way(path)
        # What a submodule has not committed itself cannot be committed here.
        uncommitted = paths_of(await git.changes(path))
        if uncommitted and self._wanted.uncommitted == "refuse":
            why = f"{self._name} has uncommitted changes to {named(uncommitted)}"
            return self._reply("uncommitted", why, uncommitted)
        commits_first = bool(uncommitted) and self._wanted.uncommitted == "commit"
        tip = await git.run(path, "rev-parse", "HEAD")
        trial = await self._trial_commit_of_everything(tip) if commits_first else tip

        tree, conflicts = await self._merged_tree(target, trial)
        if conflicts:
            why = f"{self._name} conflicts with {into} in {named(conflicts)}"
            return self._reply("conflict", why, conflicts)
        touched = fields(await git.run(path, "diff-tree", "-z", "-r", "--name-only", target, tree))
        if await git.is_ancestor(path, trial, target) or (self._wanted.squash and not touched):
            return self._reply("nothing_new", f"{into} already has all commits of {self._name}")
        checkout = await self._checkout_of_target()
        if checkout and (blocking := await self._in_the_way(checkout, target, tree, touched)):
            why = f"the changes to {named(blocking)} in {checkout} are in the way"
            return self._reply("in_the_way", why, blocking)

        if commits_first and trial != tip:
            staged = await git.run(path, "write-tree")
            await self._step(path, _COMMIT, self._wanted.message or self._name, staged)
            tip = await git.run(path, "rev-parse", "HEAD")
            tree, conflicts = await self._merged_tree(target, tip)  # a hook may have edited
            if conflicts:
                raise Conflict(f"the new commit conflicts with {into} in {named(conflicts)}")
        if checkout:
            await self._hand_over_submodules(path, checkout)
            await self._merge_in(checkout, target, tip, tree)
        else:
            await self._merge_aside(target, tip, tree)
        await self._worktree.note(into=into)
        said = f"{'Squashed' if self._wanted.squash else 'Merged'} {self._name} into {into}"
        if left := paths_of(await git.changes(path)):
            said += f". The uncommitted changes to {named(left)} stay in the worktree"
        if checkout and set(touched) & set((await git.submodules(checkout)).values()):
            said += f". Run `git submodule update` in {checkout}"
        return self._reply("merged", said, touched)

    def _reply(
        self, outcome: MergeOutcome, said: str, files: list[str] | None = None
    ) -> MergeReply:
        return {"outcome": outcome, "message": said, "into": self._into, "files": files or []}

    async def _target(self) -> str:
        if not self._into:
            raise VaError(f"{self._name} came from no known branch; name the one to merge into")
        ref = f"refs/heads/{self._into}"
        if not (target := await self._git.ask(self._path, "show-ref", "--verify", "--hash", ref)):
            raise VaError(f"there is no branch {self._into!r}; name the one to merge into")
        if self._into == await self._worktree.current_branch():
            raise VaError(f"{self._name} is itself on {self._into}")
        return target

    async def _refuse_if_under_way(self, checkout: Path) -> None:
        git_dir = await self._git.path(checkout, "--git-dir")
        for name in _UNDER_WAY:
            if await trio.Path(git_dir, name).exists():
                raise Conflict(
                    f"a merge, rebase or the like is under way in {checkout}; "
                    "finish or abort it first"
                )

    async def _trial_commit(self, tree: str, *parents: str) -> str:
        """Make a commit that is on no branch, to try a merge with."""
        options = "--no-gpg-sign", "-m", "trial", *(w for each in parents for w in ("-p", each))
        return await self._git.run(self._path, *_FOR_A_TRIAL, "commit-tree", *options, tree)

    async def _trial_commit_of_everything(self, tip: str) -> str:
        git, path = self._git, self._path
        index = await git.path(path, "--git-path", "index")
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": await trio.to_thread.run_sync(shutil.copy2, index, folder)}
            await git.run(path, "add", "--all", env=env)
            tree = await git.run(path, "write-tree", env=env)
        is_same = tree == await git.run(path, "rev-parse", f"{tip}^{{tree}}")
        return tip if is_same else await self._trial_commit(tree, tip)

    async def _merged_tree(self, target: str, tip: str) -> tuple[str, list[str]]:
        """The result, and the files that conflict."""
        squashed = await self._worktree.squashed_into(self._into) if self._wanted.squash else []
        if squashed:  # git does not know that the target holds these
            target = await self._trial_commit(f"{target}^{{tree}}", target, squashed[0])
        trial = "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", target, tip
        try:
            tree, *conflicts = fields(await self._git.run(self._path, *trial, also_fine=1))
        except GitFailed as error:
            if str(error).startswith("usage:"):
                raise VaError("merging needs git 2.38 or later") from None
            raise
        return tree, conflicts

    async def _checkout_of_target(self) -> Path | None:
        listing = await self._git.run(self._path, "worktree", "list", "--porcelain", "-z")
        for entry in listing.split("\0\0"):
            if f"branch refs/heads/{self._into}" in (lines := entry.split("\0")):
                place = Path(lines[0].removeprefix("worktree "))
                if await trio.Path(place, ".git").exists():
                    return place
                # Git lists a submodule by its git directory, and at times a bare repository too.
                top = f"--git-dir={place}", "rev-parse", "--show-toplevel"
                if found := await self._git.ask(place, *top):
                    return Path(found)
        return None

    async def _in_the_way(
        self, checkout: Path, target: str, tree: str, touched: list[str]
    ) -> list[str]:
        await self._refuse_if_under_way(checkout)
        git, wanted = self._git, set(touched)
        status = await git.changes(checkout, "--untracked-files=no", "--ignore-submodules=dirty")
        # Whatever is staged would become part of the merge's commit.
        edited = [entry[3:] for entry in status if entry[0] != " " or entry[3:] in wanted]
        query = "diff-tree", "-z", "-r", "--name-only", "--diff-filter=A", target, tree
        added = fields(await git.run(checkout, *query))
        return edited + await trio.to_thread.run_sync(_untracked_at, checkout, added, wanted)

    async def _hand_over_submodules(self, top: Path, checkout: Path) -> None:
        """The merged branch may point to commits that only the worktree's submodules have."""
        git = self._git
        theirs = (await git.submodules(checkout)).values()
        for path in set((await git.submodules(top)).values()).intersection(theirs):
            head = await git.run(top / path, "rev-parse", "HEAD")
            if not await git.commit_of(checkout / path, head):
                ref = f"HEAD:refs/heads/va/{self._name}-{head[:8]}"
                await self._fetch(checkout / path, top / path, ref)
            await self._hand_over_submodules(top / path, checkout / path)

    async def _fetch(self, into: Path, source: Path, refspec: str) -> None:
        options = "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"
        env = {"GIT_ALLOW_PROTOCOL": "file"}
        await self._git.run(into, "fetch", *options, source, refspec, env=env)

    async def _merge_in(self, checkout: Path, target: str, tip: str, tree: str) -> None:
        message = self._wanted.message
        if await self._git.commit_of(checkout, "HEAD") != target:
            raise Conflict(f"{self._into} moved during the merge; try again")
        if self._wanted.squash:
            message = message or await self._squash_message(target, tip)
            await self._worktree.note(squashed={**self._worktree.record.squashed, tree: tip})
            await self._step(checkout, _SQUASH, message, tree)
        else:
            branch = await self._worktree.current_branch() or self._name
            await self._step(checkout, _MERGE, message or f"Merge branch '{branch}'", tip)

    async def _merge_aside(self, target: str, tip: str, tree: str) -> None:
        """Merge in a temporary worktree: no checkout has the target branch, and hooks need one."""
        start = self._worktree.record.model_copy(
            update={"commit": target, "checkout": str(self._path), "squashed": {}}
        )
        place = self._path.with_name(f"merging-{secrets.token_hex(4)}")
        aside = StartingPoint(self._git, start, []).worktree(place, "")
        try:
            await aside.create()
            await aside.note(stage="making")  # so that `remove` deletes it, whatever it holds
            await self._merge_in(place, target, tip, tree)
            await self._fetch(place, place, f"HEAD:refs/heads/{self._into}")
        finally:
            await aside.remove()

    async def _squash_message(self, target: str, tip: str) -> str:
        known = target, *await self._worktree.squashed_into(self._into)
        log = "log", "-z", "--no-show-signature", "--no-merges", "--reverse", "--format=%B"
        messages = fields(await self._git.run(self._path, *log, tip, "--not", *known))
        subjects = "".join(
            f"\n* {each.strip().splitlines()[0]}" for each in messages if each.strip()
        )
        return messages[0] if len(messages) == 1 else f"{self._name}\n{subjects}"

    async def _step(self, checkout: Path, script: str, *args: str) -> None:
        try:
            await self._git.run_as_user(checkout, script, *args)
        except GitFailed as error:
            raise Conflict(
                f"nothing was merged, since git stopped in {checkout}:\n{error}"
            ) from None


def _untracked_at(checkout: Path, added: list[str], touched: set[str]) -> list[str]:
    """The files, ignored ones too, that stand where the merge would put a file or its folder."""
    found = []
    for name in added:
        folders = (each.as_posix() for each in Path(name).parents)
        found += [each for each in folders if each not in touched and (checkout / each).is_file()]
        place = checkout / name
        is_folder = place.is_dir() and not place.is_symlink()
        inside = (each for each in place.rglob("*") if not each.is_dir()) if is_folder else ()
        found += {each.relative_to(checkout).as_posix() for each in inside} - touched
        if os.path.lexists(place) and not is_folder:
            found.append(name)
    return sorted(set(found))
