"""va's lines in a repository's `info/exclude`, which all of its worktrees share."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from va.core.files import write_atomic

_LINES = re.compile(rb"^# Added by va(?: for ([^\r\n]+))?\r?\n/([^\r\n]+)\r?\n", re.MULTILINE)
MAIN = ""  # in place of a worktree's name, for the main checkout


class Exclusion(NamedTuple):
    """One file that va hides from git."""

    worktree: str  # the worktree that needs it; git applies it to all
    name: str  # of the file, from the top of a checkout

    @property
    def lines(self) -> bytes:
        owner = f" for {self.worktree}" if self.worktree else ""
        escaped = re.sub(r"[\\*?\[ ]", r"\\\g<0>", self.name)
        return os.fsencode(f"# Added by va{owner}\n/" + re.sub("[\r\n]", "?", escaped) + "\n")


class ExcludeFile:
    """The exclusions of the repository at `git_dir`. What has to be created is noted in `made`."""

    def __init__(self, git_dir: Path, made: set[str], main: Path | None = None) -> None:
        self.git_dir = git_dir
        self._made = made
        self._main = main or (git_dir.parent if git_dir.name == ".git" else None)
        self._path = git_dir / "info" / "exclude"

    def checkouts(self) -> dict[str, Path]:
        """The top of each worktree. That of a bare repository or a submodule may be unknown."""
        tops = {MAIN: self._main} if self._main else {}
        for link in self.git_dir.glob("worktrees/*/gitdir"):
            with contextlib.suppress(OSError):
                target = link.parent / os.fsdecode(link.read_bytes().rstrip(b"\r\n"))
                tops[link.parent.name] = Path(os.path.realpath(target.parent))
        return tops

    def __iter__(self) -> Iterator[Exclusion]:
        for worktree, pattern in _LINES.findall(self._rules()):
            name = re.sub(r"\\(.)|\?", lambda found: found[1] or "\n", os.fsdecode(pattern))
            yield Exclusion(os.fsdecode(worktree), name)

    def add(self, exclusion: Exclusion) -> None:
        file = self._path
        self._made.update(str(new) for new in (file, file.parent) if not new.exists())
        file.parent.mkdir(exist_ok=True)
        rules = self._rules()
        if exclusion.lines not in rules:
            # At the top, so that the user's last line needs no line end and their rules win.
            write_atomic(file, exclusion.lines + rules, None if file.exists() else 0o644)

    def remove(self, exclusion: Exclusion) -> None:
        file, rules = self._path, self._rules()
        rest = rules.replace(exclusion.lines, b"")
        # An editor may have changed the line ends.
        rest = rest.replace(exclusion.lines.replace(b"\n", b"\r\n"), b"")
        if not rest and str(file) in self._made:
            file.unlink(missing_ok=True)
            if str(file.parent) in self._made:
                with contextlib.suppress(OSError):
                    file.parent.rmdir()
            self._made -= {str(file), str(file.parent)}
        elif rest != rules:
            write_atomic(file, rest)

    def _rules(self) -> bytes:
        return self._path.read_bytes() if self._path.is_file() else b""
