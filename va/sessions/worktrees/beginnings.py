"""The commit that each session began at, which outlasts a restart. These functions block."""

import contextlib
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from va.core.checkout import find_checkout
from va.core.errors import VaError
from va.core.files import private_directory
from va.core.git import GitProgram
from va.core.paths import data_dir

NO_COMMIT = "none"  # the repository was still empty
_MOST_KEPT = 2000
_GIT_SECONDS = 2


def commit_at(directory: str, env: Mapping[str, str]) -> str | None:
    """The commit that `directory` has checked out. None outside a repository."""
    if find_checkout(directory):
        with contextlib.suppress(VaError, OSError, subprocess.TimeoutExpired):
            git = GitProgram(env, "git")
            command = git.command(Path(directory), "rev-parse", "--verify", "-q", "HEAD")
            asked = subprocess.run(command, env=git.env, capture_output=True, timeout=_GIT_SECONDS)
            return {0: asked.stdout.decode().strip(), 1: NO_COMMIT}.get(asked.returncode)
    return None


def note_beginning(session_id: str, commit: str) -> None:
    """A session that runs again keeps the commit of its first run."""
    folder = private_directory(data_dir() / "session-commits")
    if not (folder / session_id).exists():
        (folder / session_id).write_text(commit)
    if len(kept := list(folder.iterdir())) > _MOST_KEPT:
        for old in sorted(kept, key=os.path.getmtime)[: _MOST_KEPT // 4]:
            old.unlink(missing_ok=True)


def beginning_of(session_id: str) -> str | None:
    with contextlib.suppress(OSError):
        return (data_dir() / "session-commits" / session_id).read_text() or None
    return None
