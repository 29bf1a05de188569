"""The daemon's watch on the files that va hides from git."""

import contextlib
import logging
import os
from collections.abc import Callable
from pathlib import Path

import trio
from watchdog import events
from watchdog.observers import Observer

from va.launch import integrations
from va.launch.integrations.project import state_directory

_SETTLE_SECONDS = 0.2  # a save takes several steps, and a checkout many
_RETRY_SECONDS = 1.0
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,  # names the folder, when the kernel's queue has overflowed
]

logger = logging.getLogger(__name__)


async def watch_projects() -> None:
    """Tidy the projects whenever something that an exclusion depends on changes."""
    token = trio.lowlevel.current_trio_token()
    changed, changes = trio.open_memory_channel[None](1)

    def notify() -> None:
        with contextlib.suppress(trio.WouldBlock):
            changed.send_nowait(None)

    watch = _Watch(lambda: token.run_sync_soon(notify, idempotent=True))
    try:
        while True:
            if await trio.to_thread.run_sync(watch.tidy):
                await changes.receive()
                await trio.sleep(_SETTLE_SECONDS)
            else:
                await trio.sleep(_RETRY_SECONDS)
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(watch.stop)


class _Watch(events.FileSystemEventHandler):
    """Reports changes to some paths and the folders above them. A `*` stands for any name."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._observer = Observer()
        self._observer.start()
        self._paths = {state_directory() / "*"}
        self._relevant: set[Path] = set()
        self._complaints: set[str] = set()

    def tidy(self) -> bool:
        """Returns whether every later change will be reported."""
        while True:
            complaints = self._renew()  # first, so that no change falls between the two
            is_complete = not complaints
            try:
                paths, warnings = integrations.tidy_all()
            except Exception as error:  # one odd project must not end the daemon
                paths, warnings, is_complete = self._paths, [repr(error)], False
            if warnings:  # a project that could not be read stays watched
                paths = paths | self._paths
            for complaint in {*complaints, *warnings} - self._complaints:
                logger.warning("%s", complaint)
            self._complaints = {*complaints, *warnings}
            known, self._paths = self._paths, paths | {state_directory() / "*"}
            if self._paths == known:
                return is_complete

    def stop(self) -> None:
        self._observer.stop()
        self._observer.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for name in filter(None, (event.src_path, event.dest_path)):
            path = Path(os.fsdecode(name))
            is_relevant = path in self._relevant or path.with_name("*") in self._relevant
            if is_relevant and path.name != ".lock":  # tidying itself takes the lock
                self._on_change()

    def _renew(self) -> list[str]:
        """Watch all the paths anew, since a folder that was replaced has lost its watch."""
        self._relevant = {each for path in self._paths for each in (path, *path.parents)}
        self._observer.unschedule_all()
        complaints, folders = [], self._nearest_folders()
        for folder in folders:
            try:
                self._observer.schedule(self, str(folder), event_filter=_CHANGES)
            except OSError as error:
                complaints.append(f"cannot watch {folder}, so it is checked each second: {error}")
        # A folder that was made meanwhile has sent no event, and has no watch.
        return complaints if self._nearest_folders() == folders else self._renew()

    def _nearest_folders(self) -> set[Path]:
        return {next(filter(os.path.isdir, path.parents)) for path in self._paths}
