"""Turns git's patches, and untracked files, into changed files. These functions block."""

import codecs
import mmap
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from va.protocol.worktrees import ChangedFile, ChangeKind

LARGEST_FILE = 1024 * 1024
_BINARY_PROBE = 8000  # as in git
_START = b"diff --git "
_KINDS: dict[bytes, ChangeKind] = {
    b"\nnew file": "added",
    b"\ndeleted file": "deleted",
    b"\nrename to ": "renamed",
}


def parse_patches(output: IO[bytes], top: Path) -> Iterator[tuple[ChangedFile, str]]:
    """Each file in the output of `git diff-index -p --full-index`, and its blob before."""
    if not os.fstat(output.fileno()).st_size:
        return
    with mmap.mmap(output.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data.find(_START)
        while 0 <= start < len(data):
            end = data.find(b"\n" + _START, start) + 1 or len(data)
            yield _parse(data[start : min(end, start + 2 * LARGEST_FILE)], top)
            start = end


def _parse(patch: bytes, top: Path) -> tuple[ChangedFile, str]:
    header, marker, rest = patch.partition(b"\n@@")
    hunks = marker + rest

    def said(label: bytes) -> bytes:
        found = re.search(b"^" + label + b" (.*)", header, re.MULTILINE)
        return found[1] if found else b""

    names = said(b"diff --git")  # one name twice, unless the file was renamed
    path = _unquoted(said(b"rename to") or names[len(names) // 2 + 1 :])
    kind: ChangeKind = next((kind for sign, kind in _KINDS.items() if sign in header), "modified")
    file = _changed(path, kind, hunks[1:], hunks.count(b"\n+"), hunks.count(b"\n-"))
    if kind == "renamed":
        file["old_path"] = _unquoted(said(b"rename from"))
    if new_mode := said(b"new mode"):
        file["summary"] = f"mode {said(b'old mode').decode()} to {new_mode.decode()}"
    if said(b"Binary files") or len(hunks) > LARGEST_FILE:
        summarise(file, _not_text(top / path))
    return file, said(b"index").partition(b"..")[0].decode()


def _unquoted(name: bytes) -> str:
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)


def untracked_file(top: Path, name: str) -> ChangedFile | None:
    """None if it has gone since git listed it."""
    path, file = top / name, _changed(name, "untracked")
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(path))
        elif not stat.S_ISREG(status.st_mode):
            return summarise(file, "a repository of its own")
        elif (
            status.st_size > LARGEST_FILE or b"\0" in (content := path.read_bytes())[:_BINARY_PROBE]
        ):
            return summarise(file, _not_text(path))
    except FileNotFoundError:
        return None
    except OSError as error:
        return summarise(file, f"cannot be read: {error.strerror}")
    if not content:
        return file
    body = b"+" + content.removesuffix(b"\n").replace(b"\n", b"\n+") + b"\n"
    count = body.count(b"\n")
    ending = b"" if content.endswith(b"\n") else b"\\ No newline at end of file\n"
    return _changed(name, "untracked", b"@@ -0,0 +1,%d @@\n" % count + body + ending, count)


def _changed(
    path: str, kind: ChangeKind, hunks: bytes = b"", added: int = 0, removed: int = 0
) -> ChangedFile:
    return {
        "path": path,
        "old_path": None,
        "kind": kind,
        "added": added,
        "removed": removed,
        "summary": None,
        "hunks": hunks.decode(errors="replace"),
    }


def summarise(file: ChangedFile, summary: str) -> ChangedFile:
    file.update({"summary": summary, "hunks": "", "added": 0, "removed": 0})
    return file


def _not_text(path: Path) -> str:
    try:
        size = path.lstat().st_size
    except OSError:
        size = 0
    if size > LARGEST_FILE:
        return f"too large to show, {size / 1e6:,.1f} MB"
    return f"binary, {size / 1e3:,.1f} kB" if size else "binary or too large to show"
