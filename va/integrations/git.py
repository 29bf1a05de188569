"""Asking git about a project's files, and hiding va's own through `info/exclude`."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from va.errors import VaError
from va.executables import find_program
from va.files import write_atomic

_TIMEOUT = 5
# A downloaded project can carry a repository whose config names programs to run.
_DISTRUST = ("-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit")


class Repository:
    def __init__(self, top: Path, made: set[str]) -> None:
        self._top = top
        self._made = made
        own = common = top / ".git"
        if not own.is_dir():  # a worktree or a submodule
            own, common = (
                top / os.fsdecode(self._git("rev-parse", option).stdout.removesuffix(b"\n"))
                for option in ("--git-dir", "--git-common-dir")
            )
        self._exclude_file = common / "info" / "exclude"
        # Worktrees share the file, so each marks the lines that are its own.
        self._mark = b"# Added by va" + (b"" if own == common else b" for " + os.fsencode(own.name))

    def tracks(self, path: Path) -> bool:
        return bool(self._git("ls-files", "--", f":(literal,icase){self._name(path)}").stdout)

    def ignores(self, path: Path) -> bool:
        return self._git("check-ignore", "-q", "--", f"./{self._name(path)}").returncode == 0

    def exclude(self, path: Path) -> None:
        file, lines = self._exclude_file, self._lines(path)
        self._made.update(str(new) for new in (file, file.parent) if not new.exists())
        file.parent.mkdir(exist_ok=True)
        rules = self._rules()
        if lines not in rules:
            # At the top, so that the user's last line needs no line end and their rules win.
            write_atomic(file, lines + rules, None if file.exists() else 0o644)

    def include(self, path: Path) -> None:
        file, lines, rules = self._exclude_file, self._lines(path), self._rules()
        if rules == lines and str(file) in self._made:
            file.unlink()
            if str(file.parent) in self._made:
                with contextlib.suppress(OSError):
                    file.parent.rmdir()
            self._made -= {str(file), str(file.parent)}
        elif lines in rules:
            write_atomic(file, rules.replace(lines, b""))

    def _rules(self) -> bytes:
        return self._exclude_file.read_bytes() if self._exclude_file.is_file() else b""

    def _lines(self, path: Path) -> bytes:
        escaped = re.sub(r"[\\*?\[ ]", r"\\\g<0>", self._name(path))
        return b"%s\n/%s\n" % (self._mark, os.fsencode(re.sub("[\r\n]", "?", escaped)))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._top).as_posix()

    def _git(self, *args: str) -> "subprocess.CompletedProcess[bytes]":
        question = f"cannot ask git about {self._top}"
        git = find_program("git", self._top, os.environ.get("PATH", os.defpath), question)
        # A git hook that runs va passes on variables that describe another repository.
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
        }
        try:
            result = subprocess.run(
                [git, *_DISTRUST, *args],
                cwd=self._top,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise VaError(f"{question}: {error}") from None
        if result.returncode not in (0, 1):
            reason = result.stderr.decode(errors="replace").partition("\n")[0]
            raise VaError(f"{question}: {reason}")
        return result


def find_repository(path: Path, made: set[str]) -> Repository | None:
    """The innermost repository around `path`. What it has to create is noted in `made`."""
    for folder in path.parents:
        if os.path.isfile(folder / ".git") or os.path.exists(folder / ".git" / "HEAD"):
            return Repository(folder, made)
    return None
