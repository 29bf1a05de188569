"""Lists folders for the dashboard's directory picker."""

import contextlib
import heapq
import os
from collections.abc import Iterator
from pathlib import Path

import trio
from quart import Blueprint, request

from va.core.errors import VaError
from va.core.paths import existing_directory
from va.protocol.launch import FolderList

MAX_FOLDERS = 200
_MOST_THREADS = 32


def blueprint() -> Blueprint:
    routes = Blueprint("directories", __name__)
    # A thread that hangs on a dead network mount keeps its token, so it must not take a shared one.
    threads = trio.CapacityLimiter(_MOST_THREADS)

    @routes.get("/directories")
    async def complete() -> FolderList:
        typed = request.args.get("path", "")
        return await trio.to_thread.run_sync(
            _complete, typed, abandon_on_cancel=True, limiter=threads
        )

    return routes


def _complete(typed: str) -> FolderList:
    """The folders in the directory of `typed` whose names start like its last part."""
    if "\0" in typed:
        raise VaError("a path cannot hold a NUL character")
    head, start = os.path.split("~/" if typed in ("", "~") else typed)
    directory = existing_directory(Path.home() / os.path.expanduser(head))
    try:
        names = heapq.nsmallest(MAX_FOLDERS + 1, _folders(directory, start), key=str.casefold)
    except OSError as error:
        raise VaError(f"cannot list {directory}: {error.strerror}") from None
    return {
        "parent": None if directory == directory.parent else os.path.join(directory.parent, ""),
        "folders": [
            {"name": name, "path": os.path.join(directory, name, "")}
            for name in names[:MAX_FOLDERS]
        ],
        "more": len(names) > MAX_FOLDERS,
    }


def _folders(directory: Path, start: str) -> Iterator[str]:
    with os.scandir(directory) as entries:
        for entry in entries:
            is_hidden = entry.name.startswith(".") and not start
            if entry.name.casefold().startswith(start.casefold()) and not is_hidden:
                with contextlib.suppress(OSError):  # a link that cannot be followed
                    if entry.is_dir():
                        yield entry.name
