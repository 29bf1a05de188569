"""What the keeper holds for the daemon: its children, and bytes and descriptors by name."""

import contextlib
import os
import sys
import time

assert sys.platform != "win32"

from va.core.errors import VaError
from va.daemon import processes
from va.daemon.keeper import spawning
from va.daemon.keeper.wire import KeeperMessage, Wire

_SWEEP_PAUSE_SECONDS = 0.02


class _Child:
    def __init__(self, master: list[int]) -> None:
        self.master = master  # empty after the hang-up
        self.code: int | None = None
        self.is_released = False  # the daemon is done with it


class Holdings:
    """Everything that passes from one daemon to the next. The keeper looks into none of it."""

    def __init__(self) -> None:
        self._users_limit = spawning.raise_descriptor_limit()
        self._children: dict[int, _Child] = {}
        self._entries: dict[str, KeeperMessage] = {}
        self._helpers: set[int] = set()  # POSIX sessions that the daemon itself started

    def descriptors(self, name: str) -> list[int]:
        return self._entries[name].descriptors if name in self._entries else []

    def obey(self, message: KeeperMessage, daemon: Wire) -> None:
        fields = message.fields
        match message.kind:
            case "put":
                self._drop(fields["name"])
                self._entries[fields["name"]] = message
            case "drop":
                self._drop(fields["name"])
            case "spawn":
                try:
                    pid, master = spawning.spawn(fields, self._users_limit)
                except VaError as error:
                    daemon.send("spawned", error=str(error))
                else:
                    self._children[pid] = _Child([master])
                    daemon.send("spawned", b"", [master], pid=pid)
            case "hang_up":
                _close(self._children[fields["pid"]].master)
            case "release":
                child = self._children[fields["pid"]]
                child.is_released = True
                _close(child.master)
                self._reap(fields["pid"])
                daemon.send("released", pid=fields["pid"])
            case "helper_started":
                self._helpers.add(fields["pid"])
            case "helper_ended":
                self._helpers.discard(fields["pid"])

    def _drop(self, name: str) -> None:
        if entry := self._entries.pop(name, None):
            _close(entry.descriptors)

    def drop_all(self, prefix: str) -> None:
        for name in [name for name in self._entries if name.startswith(prefix)]:
            self._drop(name)

    def notice_exits(self, daemon: Wire | None) -> None:
        for pid, child in list(self._children.items()):
            if child.code is None:
                child.code = spawning.exit_code_of(pid)
                if child.code is not None and daemon:
                    daemon.send("exited", pid=pid, code=child.code)
                self._reap(pid)

    def _reap(self, pid: int) -> None:
        child = self._children[pid]
        if child.is_released and child.code is not None:
            del self._children[pid]
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)

    def pass_to(self, daemon: Wire) -> None:
        for name, entry in self._entries.items():
            daemon.send("entry", entry.data, entry.descriptors, name=name)
        for pid, child in self._children.items():
            if not child.is_released:
                daemon.send("child", b"", child.master, pid=pid, code=child.code)

    def end_helpers(self) -> None:
        """Kill the helper processes of a daemon that has ended."""
        helpers, self._helpers = self._helpers, set()
        processes.signal_all(_living(helpers), "SIGKILL")

    def end_children(self) -> None:
        """For a stop that no daemon has carried out."""
        for child in self._children.values():
            _close(child.master)
        sessions = {pid for pid, child in self._children.items() if not child.is_released}
        processes.hang_up_on(_living(sessions))
        kill_at = time.monotonic() + processes.GRACE_SECONDS
        while (left := _living(sessions)) and time.monotonic() < kill_at + processes.KILL_SECONDS:
            if time.monotonic() >= kill_at:
                processes.signal_all(left, "SIGKILL")
            time.sleep(_SWEEP_PAUSE_SECONDS)
        for pid in self._children:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


def _living(sessions: set[int]) -> list[int]:
    found = processes.members_of(sessions) if sessions else {}
    return [pid for members in found.values() for pid in members]


def _close(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())
