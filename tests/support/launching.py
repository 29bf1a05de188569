"""Stub agents and terminals, scratch projects, and running va-launch."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.daemon import eventually

VA_LAUNCH = Path(sys.executable).with_name("va-launch")

_RECORDER = """\
#!{python} -IS
import json, os, sys
seen = dict(argv=sys.argv[1:], cwd=os.getcwd(), env=dict(os.environ), pid=os.getpid())
with open({record!r} + ".part", "w") as file:
    json.dump(seen, file)
os.rename(file.name, {record!r})
{then}
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


class Recorder:
    """A program that records how it was started, then runs the Python in `then`."""

    def __init__(self, path, then=""):
        self.record = path.with_name(f"{path.name}.json")
        text = _RECORDER.format(python=sys.executable, record=str(self.record), then=then)
        self.path = program(path, text)

    def seen(self):
        eventually(self.record.exists, f"{self.path} to start")
        seen = json.loads(self.record.read_text())
        self.record.unlink()
        return seen


def va_launch(profile, *flags, **options):
    path = Path.home() / "profile.json"
    path.write_text(json.dumps(profile, default=str))
    return subprocess.run(
        [VA_LAUNCH, "--profile-path", path, *flags],
        capture_output=True,
        text=True,
        **{"stdin": subprocess.DEVNULL} | options,
    )


def git(directory, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", directory, *identity, *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def tree(root):
    """Every folder, link and file under `root`, with its content and mode."""
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            path.lstat().st_mode,
        )
        for path in root.rglob("*")
    }
