"""All that differs in a checkout since a commit. It changes nothing, and runs only git."""

import contextlib
import os
import re
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import IO

import trio

from va.protocol.worktrees import ChangedFile
from va.sessions.worktrees.filling import stamp
from va.sessions.worktrees.git import Git, GitFailed, fields
from va.sessions.worktrees.patches import LARGEST_FILE, parse_patches, summarise, untracked_file

MOST_FILES = 3000
_MOST_TEXT = 8 * 1024 * 1024
# A partial clone would fetch what it lacks, through a program that its config names.
_ENV = {"VA_EMPTY": "", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_DIFF = (
    *("-c", f"core.bigFileThreshold={LARGEST_FILE}", "-c", "diff.suppressBlankEmpty=false"),
    *("diff-index", "--patch", "--find-renames", "--full-index", "--no-prefix", "--no-color"),
    *("--no-ext-diff", "--no-textconv", "--submodule=short", "--ignore-submodules=dirty"),
)
_INDEX_ENTRY = re.compile(
    r"\d+ (\w+) \d\t([^\0]*)\0.*\n +mtime: (\d+):(\d+)\n.*\n.*\n +size: (\d+)"
)


class ChangeReader:
    """Collects the changed files of a checkout and its submodules, up to the limits."""

    def __init__(self, git: Git) -> None:
        self.files: list[ChangedFile] = []
        self.left_out = 0
        self._git = git
        self._read = self._text = 0

    async def read(self, top: Path, base: str | None, prefix: str = "") -> None:
        """With no `base`, every file is new."""
        git, filters = self._git, await self._git.filters(top)
        unfiltered = [
            f"--config-env=filter.{name}.{key}=VA_EMPTY"
            for name in filters
            for key in ("clean", "smudge", "process", "required")
        ]
        base = base or await git.run(top, "hash-object", "-t", "tree", "--stdin")
        untracked: list[str] = []

        async def list_untracked() -> None:
            listing = "ls-files", "-z", "--others", "--exclude-standard"
            untracked.extend(fields(await git.run(top, *listing, env=_ENV)))

        with tempfile.TemporaryFile() as output:
            await _together(
                list_untracked,
                lambda: git.run(top, *unfiltered, *_DIFF, base, "--", env=_ENV, into=output),
            )
            found = await trio.to_thread.run_sync(self._collect, top, output, untracked)
        if filters and found:
            found = await self._without_filtered_text(top, filters, found)
        for file, _ in found:
            file["path"] = prefix + file["path"]
            file["old_path"] = file["old_path"] and prefix + file["old_path"]
            self.files.append(file)
        for path in (await git.submodules(top)).values():
            pinned = await git.ask(top, "rev-parse", "--verify", "-q", f"{base}:{path}")
            with contextlib.suppress(GitFailed):  # it may lack that commit; its entry still shows
                await self.read(top / path, pinned or "HEAD", f"{prefix}{path}/")

    def _collect(
        self, top: Path, output: IO[bytes], untracked: list[str]
    ) -> list[tuple[ChangedFile, str]]:
        found = [each for each in parse_patches(output, top) if self._admit(each[0])]
        room = MOST_FILES - self._read
        self.left_out += len(untracked[room:])
        new = filter(None, (untracked_file(top, name) for name in untracked[:room]))
        return found + [(file, "") for file in new if self._admit(file)]

    def _admit(self, file: ChangedFile) -> bool:
        if self._read >= MOST_FILES:
            self.left_out += 1
            return False
        self._read += 1
        if self._text + len(file["hunks"]) > _MOST_TEXT:
            file.update({"hunks": "", "summary": "not shown, since the diff is too large"})
        self._text += len(file["hunks"])
        return True

    async def _without_filtered_text(
        self, top: Path, filters: set[str], found: list[tuple[ChangedFile, str]]
    ) -> list[tuple[ChangedFile, str]]:
        """va runs no filter, so a filtered file always seems changed. Its size and time decide."""
        query, paths = ("check-attr", "-z", "--stdin", "filter"), [f["path"] for f, _ in found]
        answers = fields(await self._git.run(top, *query, lines=paths, env=_ENV))
        used = zip(answers[::3], answers[2::3], strict=True)
        filtered = {path: name for path, name in used if name in filters}
        if not filtered:
            return found
        index = await self._git.run(top, "ls-files", "-z", "--stage", "--debug", env=_ENV)
        untouched = await trio.to_thread.run_sync(_untouched_blobs, top, index, filtered)
        kept = []
        for file, blob in found:
            if name := filtered.get(file["path"]):
                if file["kind"] == "modified" and untouched.get(file["path"]) == blob:
                    continue
                summarise(file, f"not shown, since git stores it through the filter {name}")
            kept.append((file, blob))
        return kept


def _untouched_blobs(top: Path, index: str, paths: dict[str, str]) -> dict[str, str]:
    """The blob of each of `paths` that has not been written since git last read it."""
    blobs = {}
    for blob, path, seconds, nanoseconds, size in _INDEX_ENTRY.findall(index):
        if path in paths and os.path.lexists(top / path):
            size_now, time_now = stamp(top / path)
            same_time = time_now == int(seconds) * 10**9 + int(nanoseconds)
            if same_time and size_now % 2**32 == int(size):
                blobs[path] = blob
    return blobs


async def _together(*steps: Callable[[], Awaitable[object]]) -> None:
    try:
        async with trio.open_nursery() as nursery:
            for step in steps:
                nursery.start_soon(step)
    except* GitFailed as failures:
        raise failures.exceptions[0] from None
