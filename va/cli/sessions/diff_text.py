"""A session's changes as text for a terminal."""

import os
import sys
from collections.abc import Iterator

from va.core.text import printable
from va.protocol.worktrees import ChangedFile, ChangesReply

_BOLD, _RED, _GREEN, _CYAN = 1, 31, 32, 36
_LINE_COLOURS = {"+": _GREEN, "-": _RED, "@": _CYAN}


def patch_text(changes: ChangesReply) -> str:
    return _painted(line for file in changes["files"] for line in _patch(file)) + _rest(changes)


def stat_text(changes: ChangesReply) -> str:
    files = changes["files"]
    names = [printable(" => ".join(filter(None, (f["old_path"], f["path"])))) for f in files]
    width = min(max(map(len, names), default=0), 60)
    lines = [
        f" {name:{width}} | {file['kind']:9} {printable(file['summary'] or _counts(file))}\n"
        for name, file in zip(names, files, strict=True)
    ]
    total = f" {len(files)} file{'' if len(files) == 1 else 's'} changed, {_counts(changes)}\n"
    return "".join(lines) + total + _rest(changes)


def _counts(counted: ChangedFile | ChangesReply) -> str:
    return f"+{counted['added']} -{counted['removed']}"


def _rest(changes: ChangesReply) -> str:
    return f"{changes['left_out']:,} more files are not shown\n" if changes["left_out"] else ""


def _patch(file: ChangedFile) -> Iterator[tuple[str, int | None]]:
    old, new = printable(file["old_path"] or file["path"]), printable(file["path"])
    yield f"diff --git a/{old} b/{new}", _BOLD
    if file["kind"] == "renamed":
        yield from ((f"rename from {old}", _BOLD), (f"rename to {new}", _BOLD))
    if file["summary"] or not (file["hunks"] or file["old_path"]):
        yield f"{file['kind']}: {printable(file['summary'] or 'empty')}", None
    if file["hunks"]:
        yield "--- /dev/null" if file["kind"] in ("added", "untracked") else f"--- a/{old}", _BOLD
        yield "+++ /dev/null" if file["kind"] == "deleted" else f"+++ b/{new}", _BOLD
        for line in file["hunks"].removesuffix("\n").split("\n"):
            shown = line if line.isprintable() else "\t".join(map(printable, line.split("\t")))
            yield shown, _LINE_COLOURS.get(line[:1])


def _painted(lines: Iterator[tuple[str, int | None]]) -> str:
    paints = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return "".join(
        f"\x1b[{colour}m{text}\x1b[m\n" if paints and colour else f"{text}\n"
        for text, colour in lines
    )
